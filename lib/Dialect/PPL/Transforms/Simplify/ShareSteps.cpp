//   %c = ppl.recurrence (%c = %c0) {           %c, %e = ppl.recurrence (%c = %c0) {
//     ppl.yield next(%c + exp(%c))       =>      %e = exp(%c)
//   }                                            ppl.yield next(%c + %e) outputs(%e)
//   ppl.objective sum(exp(%c))                 }
//                                              ppl.objective sum(%e)
//
// Flattening a scan and differentiating a recurrence both compute parts of its body again outside
// it, from the carries of all steps. The simplifier can then see through those parts, and here the
// copies that are left are found, as tensors with the same normal form.

#include "Bridge/StatementTree.h"
#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Dialect/PPL/Transforms/Simplify/Simplifier.h"
#include "Tensor/Regions/Carries.h"
#include "ppl/Tensor/Operations.h"

#include <unordered_set>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

#define GEN_PASS_DEF_SHARESTEPS
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

/// What a value costs to store in a loop and to load again, in the units of Primitive::cost.
constexpr int costOfSaving = 2;

/// A loop on single numbers runs without lanes, and a copy outside it runs in lanes over the steps.
/// So there it costs less to compute a value again than to store it.
bool gainsFromSharing(const Tensor &x) {
  if (!is(x, Op::Recurrence) || !dependsOnLatent(x))
    return false;
  const Node &node = *rawNode(x);
  return std::ranges::any_of(std::span(node.body->parameters).first(carryCount(node)),
                             [](const Tensor &carry) { return peekCount(carry.shape()) > 1; });
}

class StepSharer : public GraphRewriter {
public:
  /// The roots are in the simplifier's normal form.
  StepSharer(Simplifier &simplify, const std::vector<Tensor> &roots) {
    for (const Tensor &x : topologicalOrder(roots))
      if (gainsFromSharing(x))
        findCopies(simplify, x);
    const std::vector<Tensor> read = copiesReadBy(roots);
    std::ranges::transform(read, std::inserter(isRead_, isRead_.end()), rawNode);
    for (const Tensor &x : read)
      if (Copy &copy = copies_.at(rawNode(x)); !isCheapToRepeat(x, copy))
        copy.result = addOutput(copy);
  }

private:
  /// A tensor outside a recurrence that holds a value of its body for every step.
  struct Copy {
    Tensor outside;
    Tensor recurrence;
    Tensor inside;
    /// The result of the recurrence that replaces it, if one does.
    std::optional<size_t> result = {};
  };

  void findCopies(Simplifier &simplify, const Tensor &recurrence) {
    const Node &node = *rawNode(recurrence);
    bodies_.try_emplace(&node, *node.body);
    Batcher stack = stepsOf(recurrence);
    for (const Tensor &inside : node.body->graph()) {
      if (!rawNode(inside)->results.empty() || literalOf(inside) ||
          (isA(inside, OpKind::View) && !is(inside, Op::Slice)))
        continue;
      const Tensor outside = simplify(stack.expanded(inside));
      const bool isResult = is(outside, Op::Result) && same(operand(outside), recurrence);
      if (!isResult && !is(outside, Op::Broadcast) && derivesFrom(outside, node))
        copies_.try_emplace(rawNode(outside), Copy{outside, recurrence, inside});
    }
  }

  /// Whether a tensor is computed from the results of a recurrence.
  bool derivesFrom(const Tensor &x, const Node &recurrence) {
    std::unordered_map<const Node *, std::pair<Tensor, bool>> &known = derived_[&recurrence];
    auto skip = [&](const Node &node) {
      return node.serial <= recurrence.serial || known.contains(&node);
    };
    auto derives = [&](const Tensor &y) {
      const auto found = known.find(rawNode(y));
      return rawNode(y) == &recurrence || (found != known.end() && found->second.second);
    };
    for (const Tensor &y : topologicalOrder({&x, 1}, skip))
      known.try_emplace(rawNode(y), y, std::ranges::any_of(rawNode(y)->operands, derives));
    return derives(x);
  }

  /// The copies that something other than a copy reads.
  std::vector<Tensor> copiesReadBy(std::vector<Tensor> pending) const {
    std::vector<Tensor> read;
    std::unordered_set<const Node *> seen;
    while (!pending.empty()) {
      const Tensor x = std::move(pending.back());
      pending.pop_back();
      if (!seen.insert(rawNode(x)).second)
        continue;
      if (const auto copy = copies_.find(rawNode(x)); copy != copies_.end()) {
        read.push_back(x);
        pending.push_back(copy->second.recurrence);
      } else {
        llvm::append_range(pending, rawNode(x)->operands);
      }
    }
    return read;
  }

  /// Whether a copy takes less than its saving would, from values that are saved anyway. The next
  /// value of a carry is free, since the loop holds it.
  bool isCheapToRepeat(const Tensor &x, const Copy &copy) const {
    const Node &loop = *rawNode(copy.recurrence);
    auto isIt = [&](const Tensor &next) { return same(next, copy.inside); };
    auto isAtHand = [&](const Tensor &y) {
      const Tensor *source = &y;
      while (!copies_.contains(rawNode(*source)) && isA(*source, OpKind::View))
        source = &operand(*source);
      return isRead_.contains(rawNode(*source)) ||
             (!copies_.contains(rawNode(*source)) && !derivesFromCopy(*source));
    };
    return isA(x, OpKind::Elementwise) && rawNode(x)->op->cost < costOfSaving &&
           std::ranges::none_of(loop.body->results, isIt) &&
           std::ranges::all_of(rawNode(x)->operands, isAtHand);
  }

  /// Whether a tensor that is no copy would have to be computed from one.
  bool derivesFromCopy(const Tensor &x) const {
    return std::ranges::any_of(derived_, [&](const auto &entry) {
      const auto found = entry.second.find(rawNode(x));
      return found != entry.second.end() && found->second.second && !is(x, Op::Result);
    });
  }

  size_t addOutput(const Copy &copy) {
    std::vector<Tensor> &results = bodies_.at(rawNode(copy.recurrence)).results;
    const auto outputs = results.begin() + std::ptrdiff_t(carryCount(*rawNode(copy.recurrence)));
    const size_t position =
        std::ranges::find(outputs, results.end(), rawNode(copy.inside), rawNode) - results.begin();
    if (position == results.size())
      results.push_back(copy.inside);
    return position;
  }

  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    const Node &node = *rawNode(tensor);
    if (const auto copy = copies_.find(&node); copy != copies_.end() && copy->second.result)
      return resultOf((*this)(copy->second.recurrence), *copy->second.result);
    if (const auto body = bodies_.find(&node); body != bodies_.end())
      return apply(Op::Recurrence, std::move(operands),
                   {node.attributes[0], int64_t(body->second.results.size() - carryCount(node))},
                   std::make_shared<Body>(body->second));
    return withOperands(tensor, std::move(operands));
  }

  std::unordered_map<const Node *, Copy> copies_;
  std::unordered_set<const Node *> isRead_;
  /// For each recurrence, its body with the further outputs.
  std::unordered_map<const Node *, Body> bodies_;
  /// For each recurrence, whether some tensors derive from it. They are held, so that their
  /// addresses are not reused.
  std::unordered_map<const Node *, std::unordered_map<const Node *, std::pair<Tensor, bool>>>
      derived_;
};

Statements shareSteps(Statements statements) {
  Simplifier simplify({});
  std::vector<Tensor> roots;
  for (Statement &statement : statements) {
    if (statement.as<Site>())
      rejectSite();
    if (statement.as<Nest>())
      rejectScan();
    mapTensors(statement, [&](const Tensor &x) {
      return dependsOnLatent(x) ? roots.emplace_back(simplify(x)) : x;
    });
  }
  StepSharer share(simplify, roots);
  for (Statement &statement : statements)
    mapTensors(statement, [&](const Tensor &x) { return dependsOnLatent(x) ? share(x) : x; });
  return statements;
}

struct ShareStepsPass : impl::ShareStepsBase<ShareStepsPass> {
  void runOnOperation() override {
    auto isRecurrence = [](mlir::Operation *op) {
      return op->getName().getStringRef() == "ppl.recurrence";
    };
    auto rewrite = [&](mlir::Operation *model) {
      if (holdsOp(model, isRecurrence))
        rewriteStatements(model, shareSteps);
    };
    if (mlir::failed(forEachModel(getOperation(), rewrite)))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
