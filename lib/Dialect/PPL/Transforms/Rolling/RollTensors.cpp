#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Rolling/Generalizer.h"
#include "Dialect/PPL/Transforms/Rolling/Rollers.h"
#include "ppl/Tensor/Shaping.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>
#include <utility>

namespace ppl::ir {

using namespace ppl::detail;

namespace {

/// How far down two steps are compared before they are taken to be alike.
constexpr int comparedDepth = 3;
/// Arithmetic costs less to compile than a site does.
constexpr size_t fewestSteps = 16;
/// The first steps may differ further down than was compared, and then stay written out.
constexpr size_t mostPeeled = 3;
constexpr size_t largestStep = 256;

/// All elements of a column along a first axis, or undefined if its steps are not alike.
Tensor stackColumn(const Column &column) {
  Generalizer generalize(
      column.size(), [](const Tensor &) { return true; }, Generalizer::Tables::Data);
  try {
    generalize.prepare({column});
    Tensor inStep = generalize(column);
    return StepStacker(generalize.finish()).expanded(inStep);
  } catch (const Generalizer::Mismatch &) {
    return {};
  }
}

/// The same for each column of a repeat, which may have to start later, or be able to start as
/// early as `earliest`. Empty if that is no help.
std::vector<Tensor> stackColumns(const std::vector<Tensor> &tensors, Repeat &repeat,
                                 size_t earliest) {
  const size_t latest = repeat.begin + mostPeeled * repeat.period;
  const size_t earlier = std::min(mostPeeled, (repeat.begin - earliest) / repeat.period);
  repeat.begin -= earlier * repeat.period;
  for (repeat.steps += earlier; repeat.begin <= latest;
       repeat.begin += repeat.period, --repeat.steps) {
    std::vector<Tensor> stacked;
    for (size_t at = repeat.begin; at < repeat.begin + repeat.period; ++at) {
      Column column;
      for (size_t step = 0; step < repeat.steps; ++step)
        column.push_back(tensors[at + step * repeat.period]);
      stacked.push_back(stackColumn(column));
    }
    if (std::ranges::all_of(stacked, &Tensor::defined))
      return stacked;
  }
  return {};
}

std::vector<Repeat> findRepeats(const std::vector<Tensor> &tensors) {
  std::vector<Signature> signatures;
  for (const Tensor &tensor : tensors)
    signatures.push_back(signatureOf(tensor, comparedDepth));
  RepeatFinder finder(std::move(signatures));
  std::vector<Repeat> repeats;
  for (size_t next = 0; next < tensors.size(); ++next)
    if (std::optional<Repeat> repeat = finder.at(next)) {
      if (repeat->steps >= fewestSteps)
        repeats.push_back(*repeat);
      next = repeat->end() - 1;
    }
  return repeats;
}

/// An Op::Assemble in which each run of parts that are alike is one part. Undefined if it has none.
Tensor rollParts(const Node &node) {
  int64_t axis = node.attributes[0];
  std::vector<Tensor> parts;
  Size end = 0;
  for (size_t i = 1; i < node.operands.size(); i += 2) {
    if (end.isSymbolic() || literalOf(node.operands[i + 1]) != end.peek())
      return {};
    end += parts.emplace_back(node.operands[i]).size(axis);
  }
  if (parts.size() < fewestSteps || !identical({end}, {node.shape[axis]}))
    return {};

  std::vector<Tensor> fewer;
  auto next = parts.begin();
  for (Repeat repeat : findRepeats(parts)) {
    std::vector<Tensor> columns = stackColumns(parts, repeat, next - parts.begin());
    if (columns.empty())
      continue;
    Tensor steps = cat(columns, axis + 1);
    std::vector<int64_t> order(steps.rank());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin(), order.begin() + 1, order.begin() + axis + 1);
    fewer.insert(fewer.end(), next, parts.begin() + static_cast<ptrdiff_t>(repeat.begin));
    fewer.push_back(reshape(permute(steps, order), node.shape.with(axis, -1)));
    next = parts.begin() + static_cast<ptrdiff_t>(repeat.end());
  }
  if (fewer.empty())
    return {};
  fewer.insert(fewer.end(), next, parts.end());
  return cat(fewer, axis);
}

class TensorRoller : public GraphRewriter {
public:
  /// Goes from the roots down, so that what a loop has replaced is not looked at.
  TensorRoller(const std::vector<Tensor> &roots,
               const std::function<bool(const Tensor &)> &mayRoll) {
    auto isKnownAtBind = [](const Node &node) { return !(node.dependence & OnLatent); };
    std::vector<Tensor> order = topologicalOrder(roots, isKnownAtBind);
    for (const Tensor &tensor : order) {
      Facts own{signatureOf(tensor, comparedDepth)};
      for (const Tensor &operand : rawNode(tensor)->operands)
        if (auto found = facts_.find(rawNode(operand)); found != facts_.end())
          own.depth = std::max(own.depth, found->second.depth + 1);
      facts_[rawNode(tensor)] = own;
      ++counts_[own.signature];
    }

    std::unordered_set<const Node *> needed;
    for (const Tensor &root : roots)
      needed.insert(rawNode(root));
    std::vector<Tensor> replaced;
    for (auto next = order.rbegin(); next != order.rend(); ++next) {
      const Node &node = *rawNode(*next);
      if (!needed.contains(&node))
        continue;
      LocationScope scope(node.location);
      Tensor rolled = !mayRoll(*next)           ? Tensor()
                      : node.op == Op::Assemble ? rollParts(node)
                                                : rollChain(*next);
      auto need = [&](const Node &source) {
        if (facts_.contains(&source))
          needed.insert(&source);
        return facts_.contains(&source) || isKnownAtBind(source);
      };
      topologicalOrder(rolled.defined() ? std::span(&rolled, 1) : std::span(node.operands), need);
      if (rolled.defined()) {
        replacements_[&node] = rolled;
        replaced.push_back(*next);
      }
    }
    // The earliest first, so that none has to recurse into another.
    for (auto next = replaced.rbegin(); next != replaced.rend(); ++next)
      replace(*next, (*this)(replacements_.at(rawNode(*next))));
  }

  bool hasRolled() const { return !replacements_.empty(); }

private:
  struct Facts {
    Signature signature = 0;
    size_t depth = 0;
    bool isInChain = false;
  };

  /// The nearest tensor below that is like this one, or an undefined one.
  Tensor stepBefore(const Tensor &tensor) const {
    std::vector<Tensor> near{tensor};
    std::unordered_set<const Node *> seen;
    for (size_t i = 0; i < std::min(near.size(), largestStep); ++i)
      for (const Tensor &operand : rawNode(near[i])->operands) {
        auto found = facts_.find(rawNode(operand));
        if (found == facts_.end() || !seen.insert(rawNode(operand)).second)
          continue;
        if (found->second.signature == facts_.at(rawNode(tensor)).signature)
          return operand;
        near.push_back(operand);
      }
    return {};
  }

  /// A tensor as the last step of a loop, or undefined if it is none.
  Tensor rollChain(const Tensor &last) {
    const Facts &facts = facts_.at(rawNode(last));
    if (!rawNode(last)->results.empty() || facts.depth < fewestSteps ||
        counts_.at(facts.signature) < fewestSteps)
      return {};
    std::vector<Tensor> chain;
    for (Tensor link = last;
         link.defined() && !std::exchange(facts_.at(rawNode(link)).isInChain, true);
         link = stepBefore(link))
      chain.push_back(link);
    if (chain.size() < fewestSteps)
      return {};
    std::ranges::reverse(chain);
    Repeat repeat{0, 1, chain.size()};
    std::vector<Tensor> stacked = stackColumns(chain, repeat, 0);
    return stacked.empty() ? Tensor() : select(stacked[0], 0, -1);
  }

  bool stopsAt(const Node &node) const override { return !(node.dependence & OnLatent); }
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    return operands.empty() ? tensor : patterns::withOperands(tensor, std::move(operands));
  }

  std::unordered_map<const Node *, Facts> facts_;
  std::unordered_map<Signature, size_t> counts_;
  std::unordered_map<const Node *, Tensor> replacements_;
};

} // namespace

bool rollTensors(Statements &statements, const std::function<bool(const Tensor &)> &mayRoll) {
  std::vector<Tensor> roots;
  for (const Statement &statement : statements)
    std::ranges::move(tensorsOf(statement), std::back_inserter(roots));
  TensorRoller roller(roots, mayRoll);
  if (!roller.hasRolled())
    return false;
  for (Statement &statement : statements)
    mapTensors(statement, [&](const Tensor &tensor) { return roller(tensor); });
  return true;
}

} // namespace ppl::ir
