#include "Dialect/PPL/Transforms/Simplify/Simplifier.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Simplify/Rule.h"
#include "ppl/Tensor/Operations.h"

#include "llvm/ADT/ScopeExit.h"

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

Tensor Simplifier::rebuild(const Tensor &tensor, std::vector<Tensor> operands) {
  if (operands.empty())
    return interner_.ofTop(tensor);
  if (is(tensor, Op::Div) && sharedDivisors_.contains(rawNode(unbroadcast(operand(tensor, 1)))))
    dividends_.insert_or_assign(rawNode(unbroadcast(operands[1])), literal(1.0));
  // The rules see no broadcast in arithmetic, and equal sizes as one node. An operand also loses
  // the axes of size 1 in front that only prepare a broadcast.
  const bool hasFirstAxis = tensor.rank() > 0 && !isStaticOne(tensor.size(0));
  for (size_t i = 0; i < operands.size(); ++i)
    if (isA(tensor, OpKind::Elementwise))
      operands[i] = hasFirstAxis ? withoutLeadingOnes(unbroadcast(operands[i]))
                                 : Tensor(unbroadcast(operands[i]));
    else if (isA(tensor, OpKind::View) && i > 0 && !literalOf(operands[i]))
      operands[i] = (*this)(Extent(Size(operands[i])).size());

  const Tensor x = withOperands(tensor, std::move(operands));
  Tensor result;
  for (auto table : {structureRules, indexingRules, arithmeticRules, tailRules})
    if (!result.defined())
      result = rewrite(table(), x);
  return broadcast(result.defined() ? result : intern(x), tensor.shape());
}

Tensor Simplifier::withoutLeadingOnes(const Tensor &x) {
  if (!is(x, Op::Reshape))
    return x;
  const auto ones = std::ranges::find_if_not(x.shape(), isStaticOne) - x.shape().begin();
  return ones == 0 ? x : unbroadcast((*this)(reshape(operand(x), x.shape().last(x.rank() - ones))));
}

Tensor Simplifier::rewrite(std::span<const Rule> rules, const Tensor &x) {
  for (const Rule &rule : rules) {
    if (rule.from.defined() && !is(rule.from, rawNode(x)->op))
      continue;
    Match match{*this, x};
    if ((rule.from.defined() && !match.bind(rule.from, x)) || (rule.when && !rule.when(match)) ||
        std::ranges::count(active_, &rule) == rule.deepest)
      continue;
    active_.push_back(&rule);
    const llvm::scope_exit leave([&] { active_.pop_back(); });
    if (Tensor result = rule.to(match); result.defined())
      return broadcast((*this)(result), x.shape());
  }
  return {};
}

Tensor Simplifier::intern(const Tensor &x) {
  Tensor result = interner_.ofTop(x);
  if (result.dtype() == DType::Bool && !is(result, Op::Broadcast) && !literalOf(result)) {
    if (auto flag = constants_.startOf(result, 0))
      return broadcast(literal(*flag != 0), result.shape());
    if (certainty_.holds(result))
      return broadcast(literal(true), result.shape());
  }
  // So a graph that is built on normal forms is simplified down to them, and no further.
  replace(result, result);
  return result;
}

Tensor Simplifier::keep(const Tensor &x) {
  std::vector<Tensor> operands = rawNode(x)->operands;
  for (Tensor &next : operands)
    next = (*this)(next);
  return intern(withOperands(x, std::move(operands)));
}

Tensor Simplifier::broadcast(const Tensor &x, const Shape &shape) {
  if (identical(x.shape(), shape) || extentsOf(x) == extentsOf(shape))
    return x;
  std::vector<Tensor> operands{unbroadcast(x)};
  for (const Extent &size : extentsOf(shape))
    operands.push_back(size.isStatic() ? literal(size.constant()) : (*this)(size.size()));
  return intern(apply(Op::Broadcast, std::move(operands)));
}

Tensor Simplifier::narrowed(const Tensor &x) {
  return is(x, Op::Broadcast) ? (*this)(withRank(operand(x), x.rank())) : x;
}

Tensor Simplifier::knownSquare(const Tensor &x) const {
  const auto found = squares_.find(rawNode(x));
  return found == squares_.end() ? Tensor() : found->second;
}

void Simplifier::findSharedDivisors(const Tensor &root) {
  if (!options_.reciprocals)
    return;
  std::unordered_map<const Node *, const Node *> dividends;
  for (const Tensor &x : topologicalOrder({&root, 1}))
    if (is(x, Op::Div)) {
      const Tensor &divisor = unbroadcast(operand(x, 1));
      const Node *dividend = rawNode(operand(x));
      if (dividends.try_emplace(rawNode(divisor), dividend).first->second != dividend)
        sharedDivisors_.emplace(rawNode(divisor), divisor);
    }
}

bool Simplifier::isWorthAReciprocal(const Tensor &a, const Tensor &b) {
  const Extent quotients = product(extentsOf(broadcastShapes(a.shape(), b.shape())));
  const bool hoists = dependsOnLatent(b) ? product(extentsOf(b)) != quotients : dependsOnLatent(a);
  const bool shares =
      dependsOnLatent(b) && b.rank() > 0 &&
      (literalOf(a) || !same(dividends_.try_emplace(rawNode(b), a).first->second, a));
  // Quotients of integers stay exact, for the sake of floor(i / n).
  return options_.reciprocals && (hoists || shares || (leavesLoop(b) && !leavesLoop(a))) &&
         !is(a, Op::Cast) && std::isnormal(1 / literalOf(b).value_or(1));
}

} // namespace ppl::ir
