#include "Dialect/PPL/Transforms/Coordinates/Dependence.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Tensor/Graph/AxisFlow.h"
#include "Tensor/Regions/Body.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

using namespace patterns;

namespace {

/// The tensors between some latents and the roots, operands first.
std::vector<Tensor> dependents(const Joint &joint, std::span<const Tensor> roots,
                               const LatentSet &latents) {
  std::vector<Tensor> order = core::topologicalOrder(
      roots, [](const core::Node &node) { return !(node.dependence & core::OnLatent); });
  std::erase_if(order, [&](const Tensor &x) { return (joint.uses(x) & latents).none(); });
  return order;
}

/// Whether the parts of an Op::Assemble lie one after another.
bool isConcatenation(const core::Node &node) {
  int64_t end = 0;
  for (size_t i = 1; i < node.operands.size(); i += 2) {
    const std::optional<double> start = core::literalOf(node.operands[i + 1]);
    if (!start || *start < static_cast<double>(end))
      return false;
    end = static_cast<int64_t>(*start) + node.operands[i].size(node.attributes[0]).peek();
  }
  return true;
}

/// Whether a node is a loop that only moves reals about, as one that keeps a window of lags does.
bool isWindow(const core::Node &node) {
  if (node.op != Op::Recurrence)
    return false;
  auto isReal = [](const Tensor &x) { return x.dtype() == DType::Real; };
  auto moves = [&](const Tensor &x) {
    const core::Node &own = *rawNode(x);
    if (own.operands.empty())
      return !isReal(x) || core::literalOf(x).value_or(0) == 0;
    return isReal(x) &&
           (own.op == Op::Assemble ? isConcatenation(own) : own.op->kind == core::OpKind::View);
  };
  return std::ranges::all_of(node.body->parameters, isReal) &&
         std::ranges::all_of(core::topologicalOrder(node.body->results), moves);
}

/// Whether a node is linear in the operands that vary, taken together.
bool isLinear(const core::Node &node, const std::vector<bool> &varies) {
  for (size_t i = 0; i < varies.size(); ++i)
    if (varies[i] && core::operandRole(node, i) != core::OperandRole::Elements)
      return false;
  if (node.op == Op::Result || isWindow(node))
    return true;
  if (node.dtype != DType::Real || node.op == Op::Detach)
    return false;
  if (node.op == Op::Mul || node.op == Op::Matmul)
    return varies[0] != varies[1];
  if (node.op == Op::Div)
    return !varies[1];
  if (node.op == Op::SolveTriangular || node.op == Op::MulOrZero)
    return !varies[0];
  return core::showsElements(node) ||
         llvm::is_contained({Op::Placeholder, Op::Add, Op::Sub, Op::Neg, Op::Where, Op::Sum,
                             Op::Cumsum, Op::Assemble, Op::ScatterAdd},
                            node.op);
}

/// For each element of a tensor, the greatest label that it depends on, or 0.
class GreatestLabels {
public:
  GreatestLabels(const Joint &joint, const std::vector<Tensor> &graph,
                 const std::vector<ElementLabels> &labels) {
    for (const auto &[latent, own] : labels)
      known_[rawNode(joint.latents[latent].value)] = own;
    for (const Tensor &x : graph)
      if (!known_.contains(rawNode(x)))
        known_[rawNode(x)] = ofNode(*rawNode(x));
  }

  /// It broadcasts to the shape of x.
  Tensor operator()(const Tensor &x) const {
    const auto found = known_.find(rawNode(x));
    return found == known_.end() ? Tensor(0.0) : found->second;
  }

private:
  Tensor inFull(const Tensor &x) const { return expand((*this)(x), x.shape()); }

  Tensor ofNode(const core::Node &node) const {
    std::vector<Tensor> operands = node.operands;
    if (core::showsElements(node) && node.op != Op::Cast &&
        std::none_of(operands.begin() + 1, operands.end(), core::dependsOnLatent)) {
      operands[0] = inFull(operands[0]);
      return core::reapply(node, std::move(operands));
    }
    if (isWindow(node)) {
      for (Tensor &x : std::span(operands).subspan(core::Body::firstOperand))
        x = inFull(x);
      return core::reapply(node, std::move(operands));
    }
    if (node.op == Op::Result && isWindow(*rawNode(operands[0])))
      return core::resultOf((*this)(operands[0]), node.attributes[0]);
    Tensor all = 0.0;
    for (size_t i = 0; i < operands.size(); ++i)
      if (known_.contains(rawNode(operands[i])))
        all = maximum(all, throughOperand(node, i));
    return all;
  }

  Tensor throughOperand(const core::Node &node, size_t i) const {
    const Tensor &x = node.operands[i];
    if (node.op->kind == core::OpKind::Elementwise)
      return (*this)(x);
    if (node.op == Op::Assemble && !core::dependsOnLatent(node.operands[i + 1]))
      return core::apply(Op::Assemble, {node.operands[0], inFull(x), node.operands[i + 1]},
                         node.attributes);
    if (node.op->kind == core::OpKind::Region || !node.op->axis)
      return max((*this)(x));
    std::vector<int64_t> mixed, sizes(node.shape.rank(), 1);
    int64_t lastKept = -1;
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      const std::optional<int64_t> after = core::axisAfter(node, i, axis);
      if (after && *after > lastKept && node.shape[*after].peek() == x.size(axis).peek())
        sizes[lastKept = *after] = x.size(axis).peek();
      else
        mixed.push_back(axis);
    }
    return reshape(max(inFull(x), mixed), Shape(sizes));
  }

  std::unordered_map<const core::Node *, Tensor> known_;
};

} // namespace

bool isAffine(const Joint &joint, const Tensor &x, const LatentSet &latents) {
  return std::ranges::all_of(dependents(joint, {&x, 1}, latents), [&](const Tensor &tensor) {
    std::vector<bool> varies;
    for (const Tensor &operand : rawNode(tensor)->operands)
      varies.push_back((joint.uses(operand) & latents).any());
    return isLinear(*rawNode(tensor), varies);
  });
}

std::optional<int64_t> labelSpread(const Joint &joint, const std::vector<Tensor> &roots,
                                   const std::vector<ElementLabels> &labels, Evidence &evidence) {
  // The least label is found as the greatest of those that count down from a ceiling.
  constexpr double ceiling = 0x1p40;
  LatentSet latents;
  std::vector<ElementLabels> reversed;
  for (const auto &[latent, own] : labels) {
    latents.set(latent);
    reversed.push_back({latent, ceiling - own});
  }
  const std::vector<Tensor> graph = dependents(joint, roots, latents);
  const GreatestLabels up(joint, graph, labels), down(joint, graph, reversed);
  Tensor greatest = 0.0, least = 0.0;
  for (const Tensor &root : roots) {
    greatest = maximum(greatest, up(root));
    least = maximum(least, down(root));
  }
  std::optional<int64_t> spread;
  evidence.attempt([&] {
    spread = evidence.assume(cast(maximum(max(greatest + least) - ceiling, 0.0), DType::Int));
    return true;
  });
  return spread;
}

} // namespace ppl::ir
