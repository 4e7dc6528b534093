#include "Tensor/Extent.h"

#include "Tensor/Graph/Walks.h"

#include <algorithm>
#include <charconv>
#include <numeric>

namespace ppl::detail {

namespace {

constexpr std::string_view lengthPrefix = "ppl.length.";

bool isArithmetic(Op op) { return op == Op::Add || op == Op::Sub || op == Op::Mul; }

bool isPartOfExtent(const Node &node) {
  return node.dtype == DType::Int && node.shape.empty() &&
         (isArithmetic(node.op) || node.op == Op::Constant ||
          (node.op == Op::Data && lengthSymbol(node.key)));
}

/// By degree first, so that a product with one factor keeps the order.
bool isLower(const Extent::Factors &a, const Extent::Factors &b) {
  return a.size() != b.size() ? a.size() < b.size() : a < b;
}

} // namespace

std::string lengthKey(int symbol) { return std::string(lengthPrefix) + std::to_string(symbol); }

std::optional<int> lengthSymbol(const std::string &key) {
  int symbol = 0;
  if (key.starts_with(lengthPrefix))
    std::from_chars(key.data() + lengthPrefix.size(), key.data() + key.size(), symbol);
  return key.starts_with(lengthPrefix) && symbol >= 0 && key == lengthKey(symbol)
             ? std::optional(symbol)
             : std::nullopt;
}

bool isExtent(const Tensor &x) {
  bool holdsOther = false;
  topologicalOrder({&x, 1}, [&](const Node &node) { return holdsOther |= !isPartOfExtent(node); });
  return !holdsOther;
}

Extent::Extent(const Size &size) : constant_(size.peek()) {
  if (constant_ != Size::unknown)
    return;
  const Tensor root = size;
  if (!size.isSymbolic() || !isExtent(root))
    throw Error(ErrorKind::BadProgram, "a size is open; run --ppl-specialize with the data first");
  std::unordered_map<const Node *, Extent> known;
  for (const Tensor &x : topologicalOrder({&root, 1})) {
    const Node &node = *rawNode(x);
    auto operand = [&](size_t i) { return known.at(rawNode(node.operands[i])); };
    *this = known[&node] = node.op == Op::Constant ? Extent(node.integers()[0])
                           : node.op == Op::Data   ? symbol(*lengthSymbol(node.key))
                           : node.op == Op::Add    ? operand(0) + operand(1)
                           : node.op == Op::Sub    ? operand(0) - operand(1)
                                                   : operand(0) * operand(1);
  }
}

Extent Extent::symbol(int symbol) {
  Extent result;
  result.addTerm({symbol}, 1);
  return result;
}

bool Extent::isNeverNegative() const {
  return constant_ >= 0 &&
         std::ranges::all_of(terms_, [](const auto &term) { return term.second > 0; });
}

Size Extent::size() const {
  return at(Size(0),
            [](int symbol) { return Size(makeDataLeaf(lengthKey(symbol), DType::Int, {})); });
}

[[noreturn]] static void rejectOverflow() {
  throw Error(ErrorKind::ShapeMismatch, "a size is too large");
}

void Extent::addTerm(const Factors &factors, int64_t coefficient) {
  int64_t &total = factors.empty() ? constant_ : terms_[factors];
  if (__builtin_add_overflow(total, coefficient, &total))
    rejectOverflow();
  if (total == 0)
    terms_.erase(factors);
}

Extent &Extent::operator+=(const Extent &other) {
  for (const auto &[factors, coefficient] : other.terms_)
    addTerm(factors, coefficient);
  addTerm({}, other.constant_);
  return *this;
}

Extent operator*(const Extent &a, const Extent &b) {
  auto forEachTerm = [](const Extent &x, auto visit) {
    visit(Extent::Factors(), x.constant_);
    for (const auto &[factors, coefficient] : x.terms_)
      visit(factors, coefficient);
  };
  Extent result;
  forEachTerm(a, [&](const Extent::Factors &left, int64_t x) {
    forEachTerm(b, [&](const Extent::Factors &right, int64_t y) {
      Extent::Factors both;
      std::ranges::merge(left, right, std::back_inserter(both));
      int64_t coefficient = 0;
      if (__builtin_mul_overflow(x, y, &coefficient))
        rejectOverflow();
      result.addTerm(both, coefficient);
    });
  });
  return result;
}

Extent operator/(const Extent &a, const Extent &b) {
  using Term = std::pair<const Extent::Factors, int64_t>;
  auto highest = [](const Extent &x) {
    return x.isStatic() ? Term({}, x.constant_)
                        : *std::ranges::max_element(x.terms_, isLower, &Term::first);
  };
  const auto [divisor, scale] = highest(b);
  Extent quotient;
  // Each round clears the highest term, and changes only lower ones.
  for (Extent left = a; left != 0;) {
    const auto [factors, coefficient] = highest(left);
    left.addTerm(factors, -coefficient);
    if (!std::ranges::includes(factors, divisor))
      continue;
    Extent::Factors rest;
    std::ranges::set_difference(factors, divisor, std::back_inserter(rest));
    Extent step;
    step.addTerm(rest, coefficient / scale);
    quotient += step;
    Extent lower = b;
    lower.addTerm(divisor, -scale);
    left = left - step * lower;
  }
  return quotient;
}

bool isOpen(const Shape &shape) {
  return std::ranges::any_of(shape, [](const Size &size) { return size.peek() == Size::unknown; });
}

Extents extentsOf(const Shape &shape) { return {shape.begin(), shape.end()}; }

Shape shapeOf(const Extents &extents) {
  Shape shape;
  for (const Extent &extent : extents)
    shape.append(extent.size());
  return shape;
}

Extent product(std::span<const Extent> extents) {
  return std::accumulate(extents.begin(), extents.end(), Extent(1), std::multiplies<>());
}

} // namespace ppl::detail
