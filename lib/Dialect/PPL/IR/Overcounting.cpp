#include "Dialect/PPL/IR/Overcounting.h"

#include "Dialect/PPL/IR/SiteShapes.h"
#include "Tensor/Graph/Walks.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

namespace ppl::ir {

using namespace ppl::detail;

namespace {

bool variesAlong(const Shape &shape, int64_t dim) {
  return shape.rank() >= -dim && shape[dim].peek() != 1;
}

std::optional<std::string> findUndeclaredAxis(const Site &site, const PlateFrame &plate) {
  const Shape terms = termShape(site);
  for (int64_t dim = -terms.rank(); dim < 0; ++dim)
    if (variesAlong(terms, dim) &&
        std::ranges::count(site.plates, std::optional(dim), &PlateFrame::dim) == 0)
      return fmt::format("the site is in plate '{}' at dim {} and has the shape {}, whose dim {} "
                         "belongs to no plate, so each pair of elements would be scored; if a "
                         "column of shape [n, 1] has met a row of shape [n], squeeze() it, and "
                         "otherwise add a plate or use toEvent()",
                         plate.name, *plate.dim, terms.str(), dim);
  return std::nullopt;
}

bool hasNumber(const Tensor &tensor, int64_t number) {
  const Node &node = nodeOf(sourceOf(tensor));
  return node.hasValue() && node.count == 1 && node.asReal(0) == static_cast<double>(number);
}

/// Whether some terms are linear in a sum along an axis of this size. A mean is not: a plate that
/// repeats it gives the sum.
bool holdsSum(const Tensor &terms, int64_t size) {
  std::unordered_set<const Node *> seen;
  for (std::vector<const Node *> open{&nodeOf(terms)}; !open.empty();) {
    const Node &node = *open.back();
    open.pop_back();
    auto hasSize = [&](int64_t axis) { return node.operands[0].shape()[axis].peek() == size; };
    if ((node.op == Op::Sum && std::ranges::any_of(node.attributes, hasSize)) ||
        (node.op == Op::Matmul && hasSize(-1)))
      return true;
    size_t linear = 0;
    if (node.op == Op::Add || node.op == Op::Sub || node.op == Op::Mul || node.op == Op::Where)
      linear = node.operands.size();
    else if (node.op == Op::Neg || node.op == Op::Cast || node.op == Op::Reshape ||
             node.op == Op::Sum || (node.op == Op::Div && !hasNumber(node.operands[1], size)))
      linear = 1;
    for (const Tensor &operand : std::span(node.operands).first(linear))
      if (seen.insert(rawNode(operand)).second)
        open.push_back(rawNode(operand));
  }
  return false;
}

/// Whether a part that is added to the terms of each element along a dim is such a sum of data.
bool addsSum(const Tensor &terms, int64_t dim, int64_t size) {
  std::unordered_set<const Node *> seen;
  for (std::vector<Tensor> open{terms}; !open.empty();) {
    const Tensor part = std::move(open.back());
    open.pop_back();
    const Node &node = nodeOf(part);
    if (!variesAlong(node.shape, dim)) {
      if ((node.dependence & OnData) && holdsSum(part, size))
        return true;
    } else if (node.op == Op::Add || node.op == Op::Sub || node.op == Op::Neg ||
               node.op == Op::Broadcast) {
      for (const Tensor &operand :
           std::span(node.operands).first(node.op == Op::Broadcast ? 1 : node.operands.size()))
        if (seen.insert(rawNode(operand)).second)
          open.push_back(operand);
    }
  }
  return false;
}

std::optional<std::string> findRepeatedSum(const Site &site, const PlateFrame &plate) {
  const int64_t dim = plate.dim.value_or(-1), size = plate.size.peek();
  const bool isFactor = site.kind == Site::Kind::Factor;
  if (size <= 1 ||
      (!isFactor && (!site.observed || site.fn.eventRank() == 0 ||
                     variesAlong(site.given.shape().dropLast(site.fn.eventRank()), dim))))
    return std::nullopt;
  Tensor terms = isFactor ? site.own : site.fn.logDensity(site.given);
  while (nodeOf(terms).op == Op::Broadcast)
    terms = Tensor(nodeOf(terms).operands[0]);
  if (variesAlong(terms.shape(), dim) ? !isFactor || !addsSum(terms, dim, size)
                                      : !holdsSum(terms, size))
    return std::nullopt;
  return fmt::format("the site sums over {0} elements, and plate '{1}' would count that sum {0} "
                     "times; leave out {2}, or move the site out of the plate",
                     size, plate.name, isFactor ? "the sum()" : "toEvent()");
}

} // namespace

std::optional<std::string> findRepeats(const Site &site) {
  if (auto cause = findWidening(site))
    return cause;
  for (const PlateFrame &plate : site.plates) {
    if (!plate.dim)
      continue;
    if (auto cause = findUndeclaredAxis(site, plate))
      return cause;
    if (auto cause = findRepeatedSum(site, plate))
      return cause;
  }
  return std::nullopt;
}

} // namespace ppl::ir
