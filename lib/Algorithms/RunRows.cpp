#include "Algorithms/RunRows.h"

#include "Inference/Options.h"
#include "Tensor/Random/Philox.h"
#include "Tensor/Team.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::detail {

/// The calls between two looks at the stop token.
static constexpr int64_t batchSize = 32;

Data runRows(const Procedure &procedure, const Data &arguments, int64_t count,
             const RowOptions &options) {
  requireOption(options.threads >= 0, "threads", options.threads, "0 or more");
  if (count == 0)
    return {};
  std::vector<std::vector<double>> columns;
  for (const Layout::Entry &entry : procedure.arguments())
    columns.push_back(arguments.given(entry.name).toVector());
  std::vector<std::vector<double>> results;
  for (const Layout::Entry &entry : procedure.results())
    results.emplace_back(entry.size * count);

  auto runRow = [&](int64_t row, std::vector<double> &in, std::vector<double> &out) {
    for (auto column = columns.begin(); const Layout::Entry &entry : procedure.arguments())
      std::copy_n(column++->begin() + row * entry.size, entry.size, in.begin() + entry.offset);
    const uint64_t stream = (static_cast<uint64_t>(options.chain) << 40) + row;
    procedure(in, Philox(options.seed, stream)(), out);
    for (auto result = results.begin(); const Layout::Entry &entry : procedure.results())
      std::copy_n(out.begin() + entry.offset, entry.size, result++->begin() + row * entry.size);
  };
  const Team team(options.threads);
  int64_t done = 0;
  while (done < count && !options.stopToken.stop_requested()) {
    const int64_t end = std::min(count, done + batchSize * team.size());
    team.run((end - done + batchSize - 1) / batchSize, [&](int64_t batch) {
      std::vector<double> in(procedure.arguments().dimension());
      std::vector<double> out(procedure.results().dimension());
      const int64_t first = done + batch * batchSize;
      for (int64_t row = first; row < std::min(end, first + batchSize); ++row)
        runRow(row, in, out);
    });
    done = end;
    if (options.progress)
      options.progress({.chain = options.chain,
                        .done = done,
                        .phase = Progress::Phase::Sampling,
                        .total = count});
  }

  Data rows;
  for (size_t i = 0; const Layout::Entry &entry : procedure.results()) {
    const std::vector<double> numbers = std::move(results[i]);
    const Tensor reals =
        tensor(std::span(numbers).first(done * entry.size), Shape{done} + entry.shape);
    rows.set(entry.name, cast(reals, procedure.resultTypes()[i++]));
  }
  return rows;
}

} // namespace ppl::detail
