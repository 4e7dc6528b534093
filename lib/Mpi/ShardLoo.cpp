#include "Mpi/ShardLoo.h"

#include "Algorithms/Prediction/ModelLoo.h"
#include "Inference/Comparison/LooTotals.h"
#include "Mpi/ShardPrediction.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <array>

namespace ppl::detail {

static void transfer(Packet &packet, ObservedRows &group) {
  auto &[site, terms, numbers, hasNumbers] = group;
  packet(site, terms, numbers, hasNumbers);
}

namespace {

/// The scores of one group of observations.
struct Scores {
  enum Column : uint8_t { IsScored, Pointwise, ParetoK, IsUnreliable, ColumnCount };

  /// In the shape of the rows, and then the columns.
  Tensor table;
  double pLoo = 0;
};

Scores scoresOf(const ObservedRows &group, const LooOptions &options, Loo &settings) {
  const auto [positions, terms] = group.scored();
  const Shape rows = group.terms.shape().last(group.terms.rank() - 2);
  std::vector<double> table(peekCount(rows) * Scores::ColumnCount);
  auto cell = [&](size_t i, Scores::Column column) -> double & {
    return table[positions[i] * Scores::ColumnCount + column];
  };
  if (positions.empty())
    return {tensor(table, rows + Shape{+Scores::ColumnCount})};
  settings = loo(terms, {.nameOf = [&](size_t i) { return group.nameOf(positions[i]); },
                         .reff = options.reff,
                         .threads = options.threads});
  for (size_t i = 0; i < positions.size(); ++i) {
    cell(i, Scores::IsScored) = 1;
    cell(i, Scores::Pointwise) = settings.pointwise[i];
    cell(i, Scores::ParetoK) = settings.paretoK[i];
  }
  for (size_t i : settings.unreliable)
    cell(i, Scores::IsUnreliable) = 1;
  return {tensor(table, rows + Shape{+Scores::ColumnCount}), settings.pLoo};
}

} // namespace

Loo looOfShards(const Shard &shard, const Draws &draws, LooOptions options) {
  const Draws fit = fitForShard(shard, draws, {});
  if (!options.reff && draws.size() > 0)
    options.reff = relativeEfficiency(draws);
  // In place of its terms, each group gets its table of scores.
  std::vector<ObservedRows> groups;
  Loo settings;
  double pLoo = 0;
  shard.withRows([&] {
    groups = observedRows(shard.program, fit, shard.data(), options);
    for (ObservedRows &group : groups) {
      const bool counts = rowAxisOf(shard, group.site) || shard.ranks.rank() == shard.firstHolder();
      const Scores scores = counts ? scoresOf(group, options, settings) : Scores();
      group.terms = scores.table;
      group.numbers.resize(counts ? group.numbers.size() : 0);
      pLoo += scores.pLoo;
    }
  });
  const auto shares = shard.ranks.gather(std::move(groups));
  Loo result{.reff = options.reff.value_or(1)};
  for (const auto &[own, count, threshold] : shard.ranks.gather(
           std::array{pLoo, static_cast<double>(settings.draws), settings.kThreshold})) {
    result.pLoo += own;
    result.draws = std::max(result.draws, static_cast<int64_t>(count));
    result.kThreshold = std::max(result.kThreshold, threshold);
  }
  if (shares.empty())
    return {};

  std::vector<ObservedRows> all;
  std::vector<std::string> names;
  for (size_t number = 0; number < shares[shard.firstHolder()].size(); ++number) {
    std::vector<Tensor> tables;
    for (const std::vector<ObservedRows> &share : shares)
      if (!share.empty() && share[number].terms.defined())
        tables.push_back(all.emplace_back(share[number]).terms);
    const Tensor table = cat(tables, rowAxisOf(shard, all.back().site).value_or(0));
    const ObservedRows whole{all.back().site, unsqueeze(table, 0)};
    const std::vector<double> cells = table.toVector();
    for (size_t row = 0; row * Scores::ColumnCount < cells.size(); ++row) {
      const double *own = &cells[row * Scores::ColumnCount];
      if (own[Scores::IsScored] == 0)
        continue;
      if (own[Scores::IsUnreliable] != 0)
        result.unreliable.push_back(names.size());
      names.push_back(whole.nameOf(static_cast<int64_t>(row)));
      result.pointwise.push_back(own[Scores::Pointwise]);
      result.paretoK.push_back(own[Scores::ParetoK]);
    }
  }
  requireObservations(names.size());
  addTotals(result, options.nameOf ? options.nameOf : [&](size_t i) { return names[i]; });
  result.observations = digestOfObservations(all);
  return result;
}

} // namespace ppl::detail
