// Reverse-mode differentiation, for eager tensors and, on abstract ones, for the compiler.

#include "ppl/Tensor/Grad.h"

#include "Tensor/Derivatives/Adjoint.h"
#include "Tensor/Graph/Recording.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Tensor/Elementwise.h"
#include "ppl/Tensor/Shaping.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include <unordered_map>
#include <utility>

namespace ppl {

using namespace detail;

namespace {

/// What the users of a tensor have sent back to it so far.
class Accumulator {
public:
  void add(const Adjoint &adjoint) {
    total_ = total_ ? derivatives::add(*total_, adjoint) : adjoint;
  }

  /// Slices wait and are joined at the end, or a loop over the n elements of a vector would cost
  /// n².
  void addSlice(const Tensor &slice, const Adjoint &adjoint) {
    slices_[nodeOf(slice).attributes[0]].emplace_back(slice, adjoint);
  }

  std::optional<Adjoint> finish() {
    for (const auto &[axis, slices] : slices_)
      add(derivatives::joinSlices(slices));
    slices_.clear();
    return std::exchange(total_, std::nullopt);
  }

  /// See Pinning::derivative().
  bool isAbsorbed = false;

private:
  std::optional<Adjoint> total_;
  std::map<int64_t, std::vector<std::pair<Tensor, Adjoint>>> slices_;
};

bool passesGradient(const Node &node, size_t operand) {
  return node.dtype == DType::Real && primitive(node.op).isDifferentiable() &&
         operandRole(node.op, operand) == OperandRole::Elements;
}

/// Adds to the adjoint of each operand of a tensor that is active.
void sendBack(const Tensor &tensor, const Adjoint &adjoint,
              std::unordered_map<const Node *, Accumulator> &active, Pinning &pinning) {
  const Node &node = *rawNode(tensor);
  const bool isAbsorbed = active.at(&node).isAbsorbed;
  std::vector<std::optional<Adjoint>> ofLoop;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    auto operand = active.find(rawNode(node.operands[i]));
    if (operand == active.end() || !passesGradient(node, i))
      continue;
    operand->second.isAbsorbed |= isAbsorbed || Pinning::absorbs(node, i);
    if (node.op == Op::Slice) {
      operand->second.addSlice(tensor, adjoint);
      continue;
    }
    if (node.body && ofLoop.empty())
      ofLoop = derivatives::recurrence(tensor, adjoint, pinning, isAbsorbed);
    if (auto own = node.body ? ofLoop[i] : pinning.derivative(tensor, adjoint, i, isAbsorbed))
      operand->second.add(derivatives::sumTo(*own, node.operands[i].shape()));
  }
}

bool dependsOnData(const Tensor &x) { return nodeOf(x).dependence == OnData; }
bool isRecipe(const Tensor &x) { return rawNode(x)->op == Op::Recipe; }

class RecipeExpander : public GraphRewriter {
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    const Node &node = nodeOf(tensor);
    if (isRecipe(tensor))
      return (*this)((*node.recipe)());
    bool unchanged = std::ranges::equal(operands, node.operands, {}, rawNode, rawNode);
    return unchanged ? tensor : reapply(node, std::move(operands));
  }
};

std::vector<Tensor> gradThroughRecipes(const Tensor &y, std::vector<Tensor> xs) {
  RecipeExpander expand;
  for (Tensor &x : xs)
    x = expand(x);
  return grad(expand(y), xs);
}

void checkArguments(const Tensor &y, const std::vector<Tensor> &xs) {
  if (y.rank() != 0)
    throw Error(
        ErrorKind::ShapeMismatch,
        fmt::format("grad needs a scalar, but the shape is {}; sum it first", y.shape().str()));
  for (size_t i = 0; i < xs.size(); ++i)
    if (!xs[i].isTracked() || xs[i].dtype() != DType::Real)
      throw Error(
          ErrorKind::BadUsage,
          fmt::format("grad cannot differentiate by tensor {}, which is not a tracked real; "
                      "make it with variable() before it is used",
                      i));
}

} // namespace

Tensor variable(const Operand &x) {
  LocationScope scope(x);
  Tensor real = cast(x, DType::Real);
  // What depends on data or on a latent is tracked already, and must keep its origin.
  if (Recording::current() && (nodeOf(real).dependence & (OnData | OnLatent)))
    return apply(Op::Detach, {real});
  return makeVariable(real);
}

Tensor detach(const Operand &x) {
  LocationScope scope(x);
  return x.isTracked() && x.dtype() == DType::Real ? apply(Op::Detach, {x})
                                                   : static_cast<const Tensor &>(x);
}

std::vector<std::optional<Adjoint>> derivatives::pullBack(const Tensor &y, const Adjoint &adjoint,
                                                          const std::vector<Tensor> &xs,
                                                          const Surroundings &surroundings) {
  std::unordered_map<const Node *, std::optional<Adjoint>> wanted;
  std::unordered_map<const Node *, Accumulator> active;
  Pinning::Leaves leaves;
  for (size_t i = 0; i < xs.size(); ++i) {
    const Node *x = &nodeOf(xs[i]);
    wanted[x];
    active[x];
    leaves[x] = [&, i] { return surroundings.pins(i); };
  }
  Pinning pinning(std::move(leaves), [&](const Node &node) { return active.contains(&node); });
  std::vector<Tensor> order = topologicalOrder({&resolved(y), 1});
  for (const Tensor &tensor : order) {
    const Node &node = *rawNode(tensor);
    for (size_t i = 0; i < node.operands.size(); ++i)
      if (active.contains(rawNode(node.operands[i])) && passesGradient(node, i))
        active[&node];
  }

  if (auto root = active.find(&nodeOf(y)); root != active.end()) {
    root->second.add(adjoint);
    root->second.isAbsorbed = surroundings.isAbsorbed;
  }
  for (auto next = order.rbegin(); next != order.rend(); ++next) {
    const Node &node = *rawNode(*next);
    auto own = active.find(&node);
    if (own == active.end())
      continue;
    LocationScope scope(node.location);
    std::optional<Adjoint> total = own->second.finish();
    if (auto found = wanted.find(&node); found != wanted.end())
      found->second = total;
    if (total)
      sendBack(*next, *total, active, pinning);
  }

  std::vector<std::optional<Adjoint>> results;
  for (const Tensor &x : xs)
    results.push_back(wanted[&nodeOf(x)]);
  return results;
}

std::vector<Tensor> grad(const Operand &y, const std::vector<Tensor> &xs) {
  LocationScope scope(y);
  checkArguments(y, xs);
  if (std::ranges::any_of(xs, dependsOnData) &&
      std::ranges::any_of(topologicalOrder({&resolved(y), 1}), isRecipe))
    return gradThroughRecipes(y, xs);
  std::vector<Tensor> results;
  for (const std::optional<Adjoint> &adjoint : derivatives::pullBack(y, {1.0}, xs))
    results.push_back(adjoint ? adjoint->selected() : zeros(xs[results.size()].shape()));
  return results;
}

} // namespace ppl
