// Differentiation in both directions, for eager tensors and, on abstract ones, for the compiler.

#include "ppl/Tensor/Grad.h"

#include "Tensor/Derivatives/Adjoint.h"
#include "Tensor/Derivatives/Plain.h"
#include "Tensor/Graph/Recording.h"
#include "Tensor/Graph/Walks.h"
#include "Tensor/Regions/Body.h"
#include "ppl/Tensor/Elementwise.h"
#include "ppl/Tensor/Shaping.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include <unordered_map>
#include <unordered_set>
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
  /// Of a node with several results, whose own adjoints wait here until all are known.
  Adjoints ofResults;

private:
  std::optional<Adjoint> total_;
  std::map<int64_t, std::vector<std::pair<Tensor, Adjoint>>> slices_;
};

/// Adds to the adjoint of each operand of a tensor that is active.
void sendBack(const Tensor &tensor, const Adjoints &adjoints,
              std::unordered_map<const Node *, Accumulator> &active, Pinning &pinning) {
  const Node &node = *rawNode(tensor);
  Backward backward{tensor, adjoints, {}, pinning, active.at(&node).isAbsorbed};
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const auto operand = active.find(rawNode(node.operands[i]));
    backward.isWanted.push_back(operand != active.end() && derivatives::passesDerivative(node, i));
    if (backward.isWanted[i])
      operand->second.isAbsorbed |= backward.isAbsorbed || Pinning::absorbs(node, i);
  }
  if (std::ranges::count(backward.isWanted, true) == 0)
    return;
  auto of = [&](size_t i) -> Accumulator & { return active.at(rawNode(node.operands[i])); };
  if (node.op == Op::Slice)
    return of(0).addSlice(tensor, *adjoints[0]);
  if (node.op == Op::Result) {
    of(0).ofResults.resize(rawNode(node.operands[0])->results.size());
    std::optional<Adjoint> &total = of(0).ofResults[node.attributes[0]];
    total = total ? derivatives::add(*total, *adjoints[0]) : adjoints[0];
    return;
  }
  const Adjoints own = derivatives::ofOperands(backward);
  for (size_t i = 0; i < own.size(); ++i)
    if (own[i])
      of(i).add(*own[i]);
}

/// The nodes that `ys` derive from, operands first.
std::vector<Tensor> graphOf(std::vector<Tensor> ys, uint64_t firstSerial = 0) {
  for (Tensor &y : ys)
    y = Tensor(resolved(y));
  return topologicalOrder(ys, [&](const Node &node) { return node.serial < firstSerial; });
}

Pinning::Leaves leavesFor(const std::vector<Tensor> &xs,
                          const derivatives::Surroundings &surroundings) {
  Pinning::Leaves leaves;
  for (size_t i = 0; i < xs.size(); ++i)
    leaves[&nodeOf(xs[i])] = [&surroundings, i] { return surroundings.pins(i); };
  return leaves;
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

/// Checks `xs`, and gives the graph that a recipe stands for back to y if it may lead to them.
void prepare(std::string_view function, Tensor &y, std::vector<Tensor> &xs) {
  for (size_t i = 0; i < xs.size(); ++i)
    if (!xs[i].isTracked() || xs[i].dtype() != DType::Real)
      throw Error(ErrorKind::BadUsage,
                  fmt::format("{} cannot differentiate by tensor {}, which is not a tracked real; "
                              "make it with variable() before it is used",
                              function, i));
  if (std::ranges::none_of(xs, dependsOnData) || std::ranges::none_of(graphOf({y}), isRecipe))
    return;
  RecipeExpander expand;
  for (Tensor &x : xs)
    x = expand(x);
  y = expand(y);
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

bool derivatives::passesDerivative(const Node &node, size_t operand) {
  return node.dtype == DType::Real && !node.op->has(Flat) &&
         operandRole(node, operand) == OperandRole::Elements;
}

void derivatives::refuse(const Node &node) {
  refuseMissingRule(node.op, "derivative. If a gradient has brought it in, there is no second "
                             "derivative; if not, detach() what it is computed from");
}

Adjoints derivatives::ofOperands(const Backward &backward) {
  const Node &node = *rawNode(backward.node);
  if (!node.op->reverse && !node.op->reverseAll)
    refuse(node);
  Adjoints adjoints = node.op->reverseAll ? node.op->reverseAll(backward) : Adjoints();
  adjoints.resize(node.operands.size());
  for (size_t i = 0; i < adjoints.size(); ++i) {
    std::optional<Adjoint> &own = adjoints[i];
    if (!backward.isWanted[i])
      own.reset();
    else if (node.op->reverse)
      own =
          backward.pinning.derivative(backward.node, *backward.adjoints[0], i, backward.isAbsorbed);
    if (own)
      own = sumTo(*own, node.operands[i].shape());
  }
  return adjoints;
}

Adjoints derivatives::pullBack(const std::vector<Tensor> &ys, const Adjoints &adjoints,
                               const std::vector<Tensor> &xs, const Surroundings &surroundings) {
  std::unordered_map<const Node *, std::optional<Adjoint>> wanted;
  std::unordered_map<const Node *, Accumulator> active;
  for (const Tensor &x : xs) {
    wanted[&nodeOf(x)];
    active[&nodeOf(x)];
  }
  Pinning pinning(leavesFor(xs, surroundings),
                  [&](const Node &node) { return active.contains(&node); });
  const std::vector<Tensor> order = graphOf(ys, surroundings.firstSerial);
  for (const Tensor &tensor : order) {
    const Node &node = *rawNode(tensor);
    for (size_t i = 0; i < node.operands.size(); ++i)
      if (active.contains(rawNode(node.operands[i])) && passesDerivative(node, i))
        active[&node];
  }
  for (size_t i = 0; i < ys.size(); ++i)
    if (auto root = active.find(&nodeOf(ys[i])); root != active.end() && adjoints[i]) {
      root->second.add(*adjoints[i]);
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
    const Adjoints totals =
        total ? Adjoints{Plain::forRuleOf(node, *total)} : std::move(own->second.ofResults);
    if (!totals.empty())
      sendBack(*next, totals, active, pinning);
  }

  Adjoints results;
  for (const Tensor &x : xs)
    if (std::optional<Adjoint> &result = results.emplace_back(wanted[&nodeOf(x)]))
      result = Plain::finished(*result);
  return results;
}

std::vector<Tensor> derivatives::pushForward(const std::vector<Tensor> &ys,
                                             const std::vector<Tensor> &xs,
                                             const std::vector<Tensor> &tangents,
                                             const Surroundings &surroundings) {
  std::unordered_map<const Node *, Tensor> known;
  auto tangentOf = [&](const Tensor &x) {
    const auto found = known.find(&nodeOf(x));
    return found == known.end() ? Tensor() : found->second;
  };
  auto addTo = [&](const Tensor &x, const Tensor &term) {
    if (!term.defined())
      return;
    Tensor &total = known[&nodeOf(x)];
    total = total.defined() ? total + term : expand(term, x.shape());
  };
  for (size_t i = 0; i < xs.size(); ++i)
    addTo(xs[i], tangents[i]);
  Pinning pinning(leavesFor(xs, surroundings),
                  [&](const Node &node) { return known.contains(&node); });

  // What only feeds a comparison or a detached value needs no tangent, and may have no rule.
  const std::vector<Tensor> order = graphOf(ys, surroundings.firstSerial);
  std::unordered_set<const Node *> needed;
  for (const Tensor &y : ys)
    needed.insert(&nodeOf(y));
  for (auto next = order.rbegin(); next != order.rend(); ++next)
    if (const Node &node = *rawNode(*next); needed.contains(&node))
      for (size_t i = 0; i < node.operands.size(); ++i)
        if (passesDerivative(node, i))
          needed.insert(rawNode(node.operands[i]));

  for (const Tensor &tensor : order) {
    const Node &node = *rawNode(tensor);
    std::vector<Tensor> ofOperands;
    for (size_t i = 0; needed.contains(&node) && i < node.operands.size(); ++i)
      ofOperands.push_back(passesDerivative(node, i) ? tangentOf(node.operands[i]) : Tensor());
    if (std::ranges::none_of(ofOperands, &Tensor::defined))
      continue;
    LocationScope scope(node.location);
    if (!node.op->forward)
      refuse(node);
    // The pins of a node are found only if it is active.
    known[&node];
    addTo(tensor, node.op->forward(tensor, ofOperands, pinning));
  }

  std::vector<Tensor> results;
  std::ranges::transform(ys, std::back_inserter(results), tangentOf);
  return results;
}

std::vector<Tensor> grad(const Operand &y, const std::vector<Tensor> &xs) {
  LocationScope scope(y);
  if (y.rank() != 0)
    throw Error(
        ErrorKind::ShapeMismatch,
        fmt::format("grad needs a scalar, but the shape is {}; sum it first", y.shape().str()));
  Tensor root = y;
  std::vector<Tensor> leaves = xs, results;
  prepare("grad", root, leaves);
  for (const std::optional<Adjoint> &adjoint :
       derivatives::pullBack({root}, {Adjoint{1.0}}, leaves))
    results.push_back(adjoint ? adjoint->selected() : zeros(xs[results.size()].shape()));
  return results;
}

Tensor jvp(const Operand &y, const std::vector<Tensor> &xs, const std::vector<Tensor> &directions) {
  LocationScope scope(y);
  if (directions.size() != xs.size())
    throw Error(ErrorKind::BadUsage,
                fmt::format("jvp needs a direction for each of the {} tensors, but has {}",
                            xs.size(), directions.size()));
  Tensor root = y;
  std::vector<Tensor> leaves = xs, tangents;
  prepare("jvp", root, leaves);
  for (size_t i = 0; i < xs.size(); ++i) {
    if (!broadcastsTo(directions[i].shape(), xs[i].shape()))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("direction {} of jvp has the shape {}, but its tensor has {}", i,
                              directions[i].shape().str(), xs[i].shape().str()));
    tangents.push_back(cast(directions[i], DType::Real));
  }
  const Tensor tangent = derivatives::pushForward({root}, leaves, tangents)[0];
  return tangent.defined() ? tangent : zeros(y.shape());
}

} // namespace ppl
