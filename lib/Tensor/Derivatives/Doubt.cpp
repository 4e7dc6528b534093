#include "Tensor/Derivatives/Doubt.h"

#include "Tensor/Graph/Recording.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <cmath>

namespace ppl::detail {

namespace {

/// With more clues a doubt becomes always(), as testing them would cost more than the guard.
constexpr size_t mostClues = 64;

template <class Test>
bool hasElement(const Node &node, Test test) {
  return std::any_of(node.reals(), node.reals() + node.count, test);
}

bool hasOpenSize(const Node &node) { return peekCount(node.shape) == Size::unknown; }

/// Whether the rows of a tensor pass through a function that takes a finite number to an infinity.
bool hasPole(const Tensor &rows) {
  auto isPole = [](const Tensor &x) {
    const Node &node = *rawNode(x);
    return node.op == Op::Log || node.op == Op::Log1p || node.op == Op::Pow ||
           node.op == Op::Lgamma ||
           (node.op == Op::Div && hasOpenSize(nodeOf(sourceOf(node.operands[1]))));
  };
  return std::ranges::any_of(topologicalOrder({&rows, 1}, std::not_fn(hasOpenSize)), isPole);
}

} // namespace

bool hasFinalValue(const Node &node) {
  return node.hasValue() && !((node.dependence & OnData) && Recording::current());
}

Doubt Doubt::always() {
  Doubt doubt;
  doubt.isAlways_ = true;
  return doubt;
}

Doubt Doubt::faint() {
  Doubt doubt;
  doubt.isFaint_ = true;
  return doubt;
}

Doubt Doubt::whereZero(const Tensor &x) {
  const Node &node = nodeOf(x);
  if (hasFinalValue(node) && !hasElement(node, [](double number) { return number == 0; }))
    return {};
  return literalOf(x) ? always() : Doubt(Clue{Clue::Kind::ThisZero, x});
}

Doubt Doubt::ifInfinite(const Tensor &x) {
  const Tensor &source = sourceOf(x);
  const Node &node = nodeOf(source);
  if (node.dtype != DType::Real)
    return {};
  if (hasFinalValue(node))
    return hasElement(node, [](double number) { return std::isinf(number); }) ? always() : Doubt();
  // No pass can look at an argument, or at data of open length, and to suspect all of those would
  // slow every regression. They are taken to be finite unless a zero in a row can make them not.
  if ((dependsOnLatent(source) && node.operands.empty()) || (hasOpenSize(node) && !hasPole(source)))
    return {};
  return Doubt(Clue{Clue::Kind::AnyInfinite, source});
}

Doubt operator|(Doubt a, const Doubt &b) {
  a.isFaint_ |= b.isFaint_;
  for (const Doubt::Clue &clue : b.clues_)
    if (std::ranges::find(a.clues_, clue) == a.clues_.end())
      a.clues_.push_back(clue);
  return a.isAlways_ || b.isAlways_ || a.clues_.size() > mostClues ? Doubt::always() : a;
}

Doubt operator&(const Doubt &a, const Doubt &b) {
  auto breadth = [](const Doubt &x) {
    return std::tuple(x.isAlways_, !x.clues_.empty(), x.isFaint_, x.clues_.size());
  };
  return breadth(a) <= breadth(b) ? a : b;
}

Doubt Doubt::anywhere() const {
  Doubt result = *this;
  result.clues_.clear();
  for (const Clue &clue : clues_) {
    const Tensor &source = sourceOf(clue.tensor);
    // Searching an input for zeros would cost a pass over it in every evaluation.
    if (dependsOnLatent(source) || dependsOnStep(source))
      return always();
    const bool isOfZero = clue.kind != Clue::Kind::AnyInfinite;
    result = std::move(result) | Doubt(Clue{isOfZero ? Clue::Kind::AnyZero : clue.kind, source});
  }
  return result;
}

Doubt Doubt::withoutFaint() const {
  Doubt result = *this;
  result.isFaint_ = false;
  return result;
}

Tensor Doubt::condition() const {
  if (isAlways_ || isFaint_)
    return true;
  Tensor result;
  for (const auto &[kind, x] : clues_) {
    Tensor next = kind == Clue::Kind::ThisZero  ? x == 0
                  : kind == Clue::Kind::AnyZero ? any(x == 0)
                                                : !isFinite(sum(x));
    result = result.defined() ? result || next : next;
  }
  return result;
}

} // namespace ppl::detail
