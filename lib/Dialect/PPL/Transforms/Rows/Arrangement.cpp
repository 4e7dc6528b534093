#include "Dialect/PPL/Transforms/Rows/Arrangement.h"

#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>

namespace ppl::ir {

using namespace ppl::detail;
using Columns = RowFunction::Columns;

namespace {

/// The cost of masking one place of the batch out of the sum, and of starting and ending a run.
constexpr double placeWork = 2;
constexpr double runWork = 8;
/// Columns are worth grouping by if this share of a row's work depends on them alone.
constexpr double leastShare = 0.1;
/// An arrangement may cost at most this share of the plain list, since costs are only estimates.
constexpr double margin = 0.85;

/// Puts each row at its place in a batch of two axes.
Arrangement place(const Rows &rows, const Tensor &places, const Shape &batch, bool isFull) {
  const Tensor numbered = reshape(sumBy(places, batch.numel(), arange(rows.count) + 1), batch);
  const Tensor source = where(numbered > 0, numbered - 1, 0);
  Arrangement result{batch, rows.columns, rows.weights, isFull ? Tensor() : numbered > 0};
  for (std::vector<Tensor> *list : {&result.columns, &result.weights})
    for (Tensor &x : *list)
      x = x.defined() ? x[source] : x;
  return result;
}

class Chooser {
public:
  Chooser(const RowFunction &function, const Rows &rows, Evidence &evidence)
      : function_(function), rows_(rows), evidence_(evidence), rowWork_(function.work()) {}

  Arrangement run() {
    const double asList = rowWork_ * static_cast<double>(rows_.count);
    best_ = margin * asList;
    const Columns indices = function_.indexColumns();
    for (size_t i = 0; i < rows_.columns.size(); ++i)
      considerRuns(Columns{1} << i);
    if (std::popcount(indices) > 1)
      considerRuns(indices);
    if (std::popcount(indices) == 2)
      considerGrid(std::countr_zero(indices), std::bit_width(indices) - 1);
    if (!build_)
      return {{rows_.count}, rows_.columns, rows_.weights, {}, asList};
    Arrangement result = build_();
    result.work = best_;
    return result;
  }

private:
  void offer(double work, std::function<Arrangement()> build) {
    if (work >= best_)
      return;
    best_ = work;
    build_ = std::move(build);
  }

  void considerRuns(Columns keys) {
    const double shared = function_.work(keys);
    if (shared < std::max(leastShare * rowWork_, runWork))
      return;
    const RowGroups groups = rows_.groupedBy(keys);
    const std::vector<double> sizes =
        evidence_.valueOf(sumBy(groups.group, evidence_.look(countOf(groups)), 1)).toVector();
    for (int64_t length : {2, 3, 4, 6, 8, 12, 16, 24, 32}) {
      double runs = 0;
      for (double size : sizes)
        runs += std::ceil(size / static_cast<double>(length));
      offer(runs *
                (shared + runWork + static_cast<double>(length) * (rowWork_ - shared + placeWork)),
            [=, this] { return inRuns(keys, groups, length); });
    }
  }

  Arrangement inRuns(Columns keys, const RowGroups &groups, int64_t length) {
    const Tensor sizes = sumBy(groups.group, evidence_.assume(countOf(groups)), 1);
    const Tensor runsOfGroup = cast(floor((sizes + length - 1) / length), DType::Int);
    const int64_t runs = evidence_.assume(sum(runsOfGroup));
    const Tensor start = (cumsum(runsOfGroup, 0) - runsOfGroup) * length;
    Arrangement result = place(rows_, start[groups.group] + groups.ordinal, {runs, length},
                               runs * length == rows_.count);
    // The first place of a run always holds a row.
    for (size_t i = 0; i < result.columns.size(); ++i)
      if (keys >> i & 1)
        result.columns[i] = slice(result.columns[i], 1, 0, 1);
    result.description = fmt::format("ordered by group, in {} runs of {}", runs, length);
    return result;
  }

  int64_t tableSize(size_t column) const { return function_.columns()[column].tableSize; }

  void considerGrid(size_t outer, size_t inner) {
    if (tableSize(outer) > tableSize(inner))
      std::swap(outer, inner);
    const double cells =
        static_cast<double>(tableSize(outer)) * static_cast<double>(tableSize(inner));
    const double work = cells * (rowWork_ - function_.work(Columns{1} << outer) -
                                 function_.work(Columns{1} << inner) + placeWork);
    if (tableSize(outer) < 2 || work >= best_)
      return;
    const Tensor places = rows_.asIndex(outer) * tableSize(inner) + rows_.asIndex(inner);
    const Tensor fits = max(sumBy(places, tableSize(outer) * tableSize(inner), 1)) == 1;
    if (evidence_.look(fits))
      offer(work, [=, this] {
        evidence_.assume(fits);
        return onGrid(outer, inner, places);
      });
  }

  Arrangement onGrid(size_t outer, size_t inner, const Tensor &places) {
    const Shape batch{tableSize(outer), tableSize(inner)};
    Arrangement result = place(rows_, places, batch, batch.numel().peek() == rows_.count);
    for (const auto &[column, shape] :
         {std::pair(outer, batch.with(1, 1)), {inner, batch.with(0, 1)}}) {
      const Tensor &like = function_.columns()[column].placeholder;
      result.columns[column] =
          reshape(cast(arange(tableSize(column)), like.dtype()), shape + like.shape());
    }
    result.description =
        fmt::format("laid on a grid of {} by {}", tableSize(outer), tableSize(inner));
    return result;
  }

  const RowFunction &function_;
  const Rows &rows_;
  Evidence &evidence_;
  double rowWork_;
  double best_ = 0;
  std::function<Arrangement()> build_;
};

} // namespace

Arrangement Arrangement::choose(const RowFunction &function, const Rows &rows, Evidence &evidence) {
  return Chooser(function, rows, evidence).run();
}

} // namespace ppl::ir
