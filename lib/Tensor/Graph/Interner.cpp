#include "Tensor/Graph/Interner.h"

#include "Tensor/Graph/Primitive.h"
#include "Tensor/Random/Streams.h"
#include "Tensor/Regions/Body.h"

#include <algorithm>

namespace ppl::detail {

namespace {

std::span<const int64_t> bitsOf(const Node &node) {
  return node.hasValue() ? std::span(node.integers(), node.count) : std::span<const int64_t>();
}

bool equalsOnlyItself(const Node &node) {
  return node.operands.empty() && node.op != Op::Constant && node.op != Op::Data &&
         node.op != Op::DataSize;
}

bool isSameLeaf(const Node &a, const Node &b) {
  return !equalsOnlyItself(a) && a.key == b.key && a.shape.peek() == b.shape.peek() &&
         (a.elements == b.elements || std::ranges::equal(bitsOf(a), bitsOf(b)));
}

/// Recurses on how deep bodies are nested.
bool isSameBody(const Body &a, const Body &b) {
  Interner inside;
  return a.foreign == b.foreign && a.parameters.size() == b.parameters.size() &&
         inside.ofBody(a, a.parameters) == inside.ofBody(b, a.parameters);
}

} // namespace

bool isSameOperation(const Node &a, const Node &b) {
  if (&a == &b)
    return true;
  if (a.op != b.op || a.dtype != b.dtype || a.attributes != b.attributes ||
      a.operands.size() != b.operands.size())
    return false;
  return a.operands.empty() ? isSameLeaf(a, b) : a.body == b.body || isSameBody(*a.body, *b.body);
}

bool computeTheSame(const Tensor &a, const Tensor &b) {
  Interner interner;
  return &nodeOf(a) == &nodeOf(b) ||
         rawNode(interner(resolved(a))) == rawNode(interner(resolved(b)));
}

std::vector<const Node *> Interner::ofBody(const Body &body, std::span<const Tensor> arguments) {
  representatives_.clear();
  for (size_t i = 0; i < arguments.size(); ++i)
    representatives_.try_emplace(rawNode(body.parameters[i]), body.parameters[i], arguments[i]);
  std::vector<const Node *> results;
  for (const Tensor &result : body.results)
    results.push_back(rawNode((*this)(result)));
  return results;
}

Tensor Interner::operator()(const Tensor &x) {
  auto isKnown = [&](const Node &node) { return representatives_.contains(&node); };
  for (const Tensor &next : topologicalOrder({&x, 1}, isKnown)) {
    Operands operands;
    for (const Tensor &operand : rawNode(next)->operands)
      operands.push_back(rawNode(representatives_.at(rawNode(operand)).second));
    representatives_.try_emplace(rawNode(next), next, find(next, std::move(operands)));
  }
  return representatives_.at(rawNode(x)).second;
}

Tensor Interner::ofTop(const Tensor &x) {
  Operands operands(rawNode(x)->operands.size());
  std::ranges::transform(rawNode(x)->operands, operands.begin(), rawNode);
  return find(x, std::move(operands));
}

Tensor Interner::find(const Tensor &x, Operands operands) {
  const Node &node = *rawNode(x);
  if (equalsOnlyItself(node))
    return x;
  if (node.op->has(Commutes))
    std::ranges::sort(operands);
  uint64_t hash = std::hash<std::string>()(node.key);
  for (const Node *operand : operands)
    hash = mix(hash, reinterpret_cast<uintptr_t>(operand));
  for (int64_t number : node.op == Op::Constant ? bitsOf(node) : std::span(node.attributes))
    hash = mix(hash, number);
  for (auto [entry, end] = classes_.equal_range(hash); entry != end; ++entry)
    if (const auto &[first, own] = entry->second;
        own == operands && isSameOperation(*rawNode(first), node))
      return first;
  classes_.emplace(hash, std::pair(x, std::move(operands)));
  return x;
}

} // namespace ppl::detail
