#include "Dialect/PPL/Transforms/Rows/Squares.h"

#include "Dialect/PPL/Transforms/Rows/AffineForm.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>

namespace ppl::ir {

using namespace ppl::detail;

namespace {

/// Residuals are squared before scaling, so data outside [1 / this, this] could over- or underflow.
constexpr double widestRange = 1e100;

/// The sets of rows that share their coefficients.
struct Groups {
  int64_t count = 1;
  Tensor ofRow;
  /// The key columns with one row for each group, at the same positions as in Rows::columns.
  std::vector<Tensor> columns;
  /// Which groups have any rows, or undefined if all do.
  Tensor occupied;
  /// The cost of fetching the coefficients of one group.
  double work = 0;
};

Groups findGroups(const RowFunction &function, const Rows &rows, RowFunction::Columns keys,
                  Evidence &evidence) {
  Groups groups{.ofRow = expand(0, {rows.count}),
                .columns = std::vector<Tensor>(rows.columns.size())};
  if (keys == 0)
    return groups;
  // With a single index as key, each entry of its table is a group, so no gather is needed.
  const size_t first = std::countr_zero(keys);
  if (const RowFunction::Column &key = function.columns()[first];
      std::has_single_bit(keys) && key.tableSize > 0 && key.tableSize <= rows.count) {
    groups.count = key.tableSize;
    groups.ofRow = rows.asIndex(first);
    groups.columns[first] = reshape(cast(arange(groups.count), key.placeholder.dtype()),
                                    Shape{groups.count} + key.placeholder.shape());
    if (const Tensor occupied = sumBy(groups.ofRow, groups.count, 1) > 0;
        !evidence.assume(all(occupied)))
      groups.occupied = occupied;
    return groups;
  }
  const RowGroups distinct = rows.groupedBy(keys);
  groups.count = evidence.assume(countOf(distinct));
  groups.ofRow = distinct.group;
  groups.work = function.work(keys);
  const Tensor representatives = firstRows(distinct, groups.count);
  for (size_t i = 0; i < rows.columns.size(); ++i)
    groups.columns[i] = rows.columns[i][representatives];
  return groups;
}

int64_t widthOf(std::span<const AffineForm::Product> products) {
  int64_t width = 0;
  for (const AffineForm::Product &product : products)
    width += product.data.size(0).peek();
  return width;
}

/// Multiplies matrices [..., rows, columns] by the concatenation of `parts`, each [..., length].
Tensor times(const Tensor &matrix, std::span<const Tensor> parts) {
  Tensor total = 0.0;
  int64_t start = 0;
  for (const Tensor &part : parts) {
    const int64_t end = start + part.size(-1).peek();
    total += sum(slice(matrix, -1, start, end) * unsqueeze(part, -2), -1);
    start = end;
  }
  return total;
}

} // namespace

std::optional<SumOfSquares> sumSquares(const RowFunction &function, const Rows &rows,
                                       Evidence &evidence) {
  std::optional<AffineForm> form = AffineForm::of(function.results()[0], function);
  if (!form || form->products.empty())
    return std::nullopt;

  // The columns are ones, then those whose coefficients differ by group, then the shared ones. The
  // groups can pool what is left once the first two kinds are projected out.
  std::vector<AffineForm::Product> &products = form->products;
  const auto shared = std::partition(products.begin(), products.end(), [&](const auto &product) {
    return dependsOnStep(product.coefficient) || dependsOnStep(form->outer);
  });
  const int64_t width = 1 + widthOf(products), leading = 1 + widthOf({products.begin(), shared});
  const Groups groups = findGroups(function, rows, form->keys, evidence);
  const auto n = static_cast<double>(rows.count), columns = static_cast<double>(width);
  const double work = static_cast<double>(groups.count) *
                          (groups.work + 2 * static_cast<double>(leading + 1) * columns) +
                      2 * std::pow(static_cast<double>(width - leading), 2);
  if (work > 0.5 * n * function.work() || !isWorthFactorising(rows.count, width))
    return std::nullopt;

  std::vector<Tensor> data{form->rowFactor}, coefficients{form->outer, form->intercept};
  for (const AffineForm::Product &product : products) {
    data.push_back(product.data);
    coefficients.push_back(product.coefficient);
  }
  data = function.batched(data, {rows.count}, rows.columns);
  coefficients = function.batched(coefficients, {groups.count}, groups.columns);
  const Tensor weight = reshape(
      expand(square(data[0]) * (rows.weights[0].defined() ? rows.weights[0] : 1.0), {rows.count}),
      {rows.count, 1});
  data.erase(data.begin());
  for (Tensor &part : data)
    part = expand(part, {rows.count, part.size(-1)});
  const Tensor matrix = cat(data, 1);
  const Tensor mass = sumBy(groups.ofRow, groups.count, weight);
  const Tensor means =
      where(mass > 0, sumBy(groups.ofRow, groups.count, weight * matrix) / mass, 0.0);
  const Tensor centred = cat({expand(1.0, {rows.count, 1}), matrix - means[groups.ofRow]}, 1);
  const Tensor factors =
      triangularFactors(sqrt(weight) * centred, groups.ofRow, groups.count, leading);
  const Tensor size = abs(factors);
  if (!evidence.assume(all(size < widestRange && (size > 1 / widestRange || size == 0))))
    return std::nullopt;

  // The first row of a group's factor holds the rounding error of its means, and corrects them.
  // Columns with a fixed coefficient, such as the response, also keep the digits that this loses.
  const int64_t ownRows = groups.count * leading;
  const Tensor own = reshape(slice(factors, 0, 0, ownRows), {groups.count, leading, width});
  const Tensor first = slice(own, 1, 0, 1), rough = unsqueeze(means, 1);
  const Tensor error =
      where(unsqueeze(mass, 1) > 0, slice(first, 2, 1) / slice(first, 2, 0, 1), 0.0);
  const Tensor mended = rough + error;
  const std::vector<Tensor> parts(coefficients.begin() + 2, coefficients.end());
  std::vector<Tensor> fixedParts;
  for (const Tensor &part : parts)
    fixedParts.push_back(dependsOnLatent(part) ? expand(0.0, part.shape()) : part);
  const Tensor atMeans = unsqueeze(coefficients[1], -1) + times(mended, parts) +
                         times(rough - mended + error, fixedParts);

  Tensor squares = sum(mass * square(atMeans), -1);
  if (leading > 1)
    squares += sum(square(times(slice(slice(own, 1, 1), 2, 1), parts)), -1);
  const bool scalesGroups = dependsOnStep(form->outer);
  const Tensor scale = square(coefficients[0]);
  squares = scalesGroups ? scale * squares : squares;
  Tensor total = sum(groups.occupied.defined() ? where(groups.occupied, squares, 0.0) : squares);
  if (leading < width) {
    const Tensor pooled = slice(slice(factors, 0, ownRows), 1, leading);
    total += sum(square(times(pooled, std::span(parts).last(products.end() - shared))));
  }
  total = scalesGroups ? total : scale * total;
  return SumOfSquares{total, groups.count == 1
                                 ? fmt::format("a quadratic form in {} numbers", width)
                                 : fmt::format("the statistics of {} groups", groups.count)};
}

} // namespace ppl::ir
