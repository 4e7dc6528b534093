#include "Dialect/PPL/Transforms/Rows/GridTrimmer.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Rows/GridFunction.h"
#include "Dialect/PPL/Transforms/Rows/RowRewriter.h"
#include "Dialect/PPL/Transforms/Rows/Rows.h"
#include "Dialect/PPL/Transforms/Rows/Terms.h"
#include "Dialect/PPL/Transforms/Work.h"
#include "Tensor/Failure.h"
#include "Tensor/Remarks.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

/// Each band is a loop of its own, which must be compiled, started, and its sums folded.
constexpr int64_t mostBands = 4;
constexpr double bandWork = 1000;
/// The cells that a row of a band wastes in its last vector, on average.
constexpr int64_t spareCells = 2;
/// A layout may cost at most this share of the whole grid, since costs are only estimates.
constexpr double margin = 0.8;

/// Sums of `where(condition, x, 0)` with one condition, on the same axes. They share their work.
struct MaskedSums {
  bool hasSameCells(const Tensor &sum) const {
    const Tensor &mine = operand(sums[0]), &other = operand(sum);
    return same(operand(mine), operand(other)) && sizesOf(mine) == sizesOf(other) &&
           keepsWhereTrue(mine) == keepsWhereTrue(other) &&
           rawNode(sum)->attributes == rawNode(sums[0])->attributes;
  }
  bool isSummed(int64_t axis) const {
    return std::ranges::binary_search(rawNode(sums[0])->attributes, axis);
  }
  static bool keepsWhereTrue(const Tensor &select) { return literalOf(operand(select, 2)) == 0; }

  std::vector<Tensor> sums;
};

/// The two axes along which the mask of a masked sum varies. Empty for any other tensor.
Integers gridOf(const Tensor &x) {
  if (!is(x, Op::Sum) || x.dtype() != DType::Real || !is(operand(x), Op::Where))
    return {};
  const Tensor &select = operand(x), &mask = operand(select);
  if (dependsOnLatent(mask) || peekCount(mask.shape()) < TermFinder::fewestRows ||
      (literalOf(operand(select, 1)) != 0 && literalOf(operand(select, 2)) != 0))
    return {};
  Integers axes;
  for (int64_t axis = 0; int64_t size : padded(sizesOf(mask), select.rank()))
    if (++axis; size > 1)
      axes.push_back(axis - 1);
  return axes.size() == 2 ? axes : Integers();
}

/// A vector along one axis of a tensor of some rank.
Tensor along(const Tensor &vector, int64_t axis, int64_t rank) {
  return reshape(vector, Shape(Integers(rank, 1)).with(axis, vector.size(0)));
}

/// The sums on one layout. Their columns are summed, and their rows may be.
class Trimmer {
public:
  Trimmer(const MaskedSums &group, GridAxes axes, Evidence &evidence)
      : group_(group), axes_(axes), evidence_(evidence) {
    const Tensor &select = operand(group.sums[0]);
    rank_ = select.rank();
    rows_ = select.size(axes.rows).peek();
    columns_ = select.size(axes.columns).peek();
    mask_ = MaskedSums::keepsWhereTrue(select) ? operand(select) : !operand(select);
    mask_ = axes.rows < axes.columns ? reshape(mask_, {rows_, columns_})
                                     : transpose(reshape(mask_, {columns_, rows_}));
  }

  /// `shared` has what the roots need apart from these sums. Returns the share of the work that is
  /// left by the best layout, which is 1 if there is none.
  double plan(const std::unordered_set<const Node *> &shared) {
    std::vector<Tensor> selects;
    for (const Tensor &sum : group_.sums)
      selects.push_back(operand(sum));
    function_ = GridFunction::of(selects, axes_);
    kept_ = evidence_.look(sum(mask_));
    if (!function_ && 3 * kept_ < rows_ * columns_)
      remark({}, fmt::format("all {} cells are computed although the mask keeps {}, since each has "
                             "a latent of its own or depends on other cells",
                             rows_ * columns_, kept_));
    if (!function_ || kept_ == 0)
      return 1;
    const double whole = function_->work(shared);
    const double cellWork = function_->work() / static_cast<double>(rows_ * columns_);
    const int64_t gathers = function_->gatheredByCell() + !group_.isSummed(axes_.rows);
    double best =
        static_cast<double>(kept_) * (cellWork + static_cast<double>(gathers) * workOf(Op::Gather));

    const Tensor starts = min(where(mask_, arange(columns_), columns_), 1);
    const Tensor ends = max(where(mask_, arange(columns_) + 1, 0), 1);
    order_ = argsort(where(ends > 0, starts + ends, 0));
    const std::vector<double> from = evidence_.valueOf(starts[order_]).toVector(),
                              to = evidence_.valueOf(ends[order_]).toVector();
    for (int64_t count = 1; count <= std::min(mostBands, rows_); ++count) {
      std::vector<Band> bands;
      double work = 0;
      for (int64_t i = 0; i < count; ++i) {
        Band &band = bands.emplace_back(rows_ * i / count, rows_ * (i + 1) / count, columns_, 1);
        for (int64_t row = band.top; row < band.bottom; ++row) {
          band.left = std::min(band.left, static_cast<int64_t>(from[row]));
          band.right = std::max(band.right, static_cast<int64_t>(to[row]));
        }
        band.left = std::min(band.left, band.right - 1);
        work += bandWork + cellWork * static_cast<double>((band.bottom - band.top) *
                                                          (band.right - band.left + spareCells));
      }
      if (work < best) {
        best = work;
        bands_ = std::move(bands);
      }
    }
    return best < whole ? best / whole : 1;
  }

  /// What each sum becomes, with its summed axes at size 1.
  std::vector<Tensor> build() { return bands_.empty() ? inList() : inBands(); }

  std::string description() const {
    return fmt::format("a grid of {} by {}: {}", rows_, columns_,
                       bands_.empty() ? fmt::format("the {} cells that count were listed", kept_)
                                      : fmt::format("trimmed to {} bands", bands_.size()));
  }

private:
  struct Band {
    int64_t top, bottom, left, right;
  };

  Tensor summed(const Tensor &x, bool keepsRows) const {
    Integers axes = rawNode(group_.sums[0])->attributes;
    if (keepsRows)
      std::erase(axes, axes_.rows);
    return sum(x, axes, {.keepDims = true});
  }

  std::vector<Tensor> inBands() {
    std::vector<std::vector<Tensor>> parts(group_.sums.size());
    Tensor covered = 0;
    for (const Band &band : bands_) {
      const Tensor rows = slice(order_, 0, band.top, band.bottom);
      auto pick = [&](Tensor x, GridAxes axes) {
        if (!isStaticOne(x.size(axes.columns)))
          x = slice(x, axes.columns, band.left, band.right);
        return isStaticOne(x.size(axes.rows))
                   ? x
                   : gather(x, axes.rows, along(rows, axes.rows, x.rank()));
      };
      covered += sum(pick(mask_, {0, 1}));
      const std::vector<Tensor> values =
          function_->onCells(band.bottom - band.top, band.right - band.left, pick);
      for (size_t i = 0; i < parts.size(); ++i)
        parts[i].push_back(summed(values[i], false));
    }
    evidence_.assume(covered == sum(mask_));

    std::vector<Tensor> totals;
    for (const std::vector<Tensor> &own : parts)
      totals.push_back(group_.isSummed(axes_.rows)
                           ? std::accumulate(own.begin(), own.end(), Tensor(0.0))
                           : gather(cat(own, axes_.rows), axes_.rows,
                                    along(argsort(order_), axes_.rows, rank_)));
    return totals;
  }

  std::vector<Tensor> inList() {
    const Tensor flat = flatten(mask_);
    const Tensor cells = positionsOf(flat, evidence_.assume(sum(flat)));
    const Tensor row = flatten(expand(unsqueeze(arange(rows_), 1), mask_.shape()))[cells];
    const Tensor column = cells - row * columns_;
    // The list lies along the axis of the rows.
    auto pick = [&](const Tensor &x, GridAxes axes) {
      auto at = [&](const Tensor &table, int64_t axis, const Tensor &index) {
        return gather(table, axis, along(index, axes.rows, x.rank()));
      };
      if (isStaticOne(x.size(axes.columns)))
        return at(x, axes.rows, row);
      if (isStaticOne(x.size(axes.rows)))
        return at(transpose(x, axes.rows, axes.columns), axes.rows, column);
      Integers order(x.rank());
      std::iota(order.begin(), order.end(), 0);
      std::erase(order, axes.columns);
      order.insert(std::ranges::find(order, axes.rows) + 1, axes.columns);
      const Shape merged = x.shape().with(axes.rows, rows_ * columns_).with(axes.columns, 1);
      return at(reshape(permute(x, order), merged), axes.rows, cells);
    };
    // The mask is true in every cell of the list.
    std::vector<Tensor> totals = function_->onCells(kept_, 1, pick);
    for (Tensor &total : totals) {
      const Shape shape = total.shape();
      total = operand(total, MaskedSums::keepsWhereTrue(total) ? 1 : 2);
      total = summed(expand(total, shape), !group_.isSummed(axes_.rows));
      if (!group_.isSummed(axes_.rows))
        total = scatterAdd(zeros(total.shape().with(axes_.rows, rows_)), axes_.rows,
                           along(row, axes_.rows, rank_), total);
    }
    return totals;
  }

  const MaskedSums &group_;
  GridAxes axes_;
  Evidence &evidence_;
  int64_t rank_, rows_, columns_, kept_ = 0;
  /// [rows, columns], true in the cells that count.
  Tensor mask_;
  std::optional<GridFunction> function_;
  /// The rows as the bands take them, and the bands. There are none if the cells are to be listed.
  Tensor order_;
  std::vector<Band> bands_;
};

bool isData(const Node &node) { return !(node.dependence & OnLatent); }

/// A sum that reads another one of its group cannot be rebuilt with it.
bool readsAnyOf(const Tensor &sum, const std::vector<Tensor> &others) {
  return std::ranges::any_of(topologicalOrder({&sum, 1}, isData), [&](const Tensor &x) {
    return std::ranges::any_of(others, [&](const Tensor &other) { return same(x, other); });
  });
}

/// The first masked sum that is not in `tried`, with those that have the same cells.
MaskedSums nextGroup(const std::vector<Tensor> &roots, const std::vector<Tensor> &tried) {
  MaskedSums group;
  for (const Tensor &x : topologicalOrder(roots, isData))
    if (!gridOf(x).empty() &&
        std::ranges::none_of(tried, [&](const Tensor &other) { return same(x, other); }) &&
        (group.sums.empty() || (group.hasSameCells(x) && !readsAnyOf(x, group.sums))))
      group.sums.push_back(x);
  return group;
}

std::unordered_set<const Node *> neededApartFrom(const MaskedSums &group,
                                                 const std::vector<Tensor> &roots) {
  std::unordered_set<const Node *> sums, needed;
  for (const Tensor &sum : group.sums)
    sums.insert(rawNode(sum));
  auto stops = [&](const Node &node) { return isData(node) || sums.contains(&node); };
  for (const Tensor &x : topologicalOrder(roots, stops))
    needed.insert(rawNode(x));
  return needed;
}

/// An index that is out of range is an error even in a cell that is left out.
bool assumeValidIndices(const MaskedSums &group, Evidence &evidence) {
  Tensor areValid = true;
  for (const Tensor &x : topologicalOrder(group.sums, isData))
    if (is(x, Op::Gather) && !dependsOnLatent(operand(x, 1)))
      areValid =
          areValid && all(isValidIndex(operand(x, 1), operand(x).size(rawNode(x)->attributes[0])));
  return evidence.look(areValid) && evidence.assume(areValid);
}

} // namespace

std::vector<Tensor> trimGrids(std::vector<Tensor> roots, Evidence &evidence,
                              std::vector<std::pair<Location, std::string>> &rewrites) {
  // Each round walks the whole graph, and a model that is written out may have many grids.
  constexpr int mostGroups = 16;
  std::vector<Tensor> tried;
  for (int round = 0; round < mostGroups; ++round) {
    const MaskedSums group = nextGroup(roots, tried);
    if (group.sums.empty())
      break;
    tried.insert(tried.end(), group.sums.begin(), group.sums.end());
    LocationScope scope(rawNode(operand(group.sums[0]))->location);
    const Integers grid = gridOf(group.sums[0]);
    const std::unordered_set<const Node *> shared = neededApartFrom(group, roots);

    std::vector<Tensor> totals;
    evidence.attempt([&] {
      std::optional<Trimmer> best;
      double least = margin;
      for (GridAxes axes : {GridAxes{grid[0], grid[1]}, GridAxes{grid[1], grid[0]}})
        if (Trimmer trimmer(group, axes, evidence); group.isSummed(axes.columns))
          if (const double share = trimmer.plan(shared); share < least) {
            least = share;
            best.emplace(std::move(trimmer));
          }
      if (!best || !assumeValidIndices(group, evidence))
        return false;
      totals = best->build();
      rewrites.emplace_back(LocationScope::current(), best->description());
      return true;
    });

    Substituter substitute;
    for (size_t i = 0; i < totals.size(); ++i) {
      substitute.replace(group.sums[i], reshape(totals[i], group.sums[i].shape()));
      // The bands of a sum are masked sums too.
      std::ranges::copy_if(topologicalOrder({&totals[i], 1}, isData), std::back_inserter(tried),
                           [&](const Tensor &x) { return !gridOf(x).empty(); });
    }
    for (Tensor &root : roots)
      root = totals.empty() ? root : substitute(root);
  }
  return roots;
}

} // namespace ppl::ir
