#include "Dialect/PPL/Transforms/Simplifier.h"

#include "Tensor/MatrixExpansion.h"
#include "ppl/Tensor/Elementwise.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace ppl::ir {

using namespace ppl::detail;

namespace {

using Integers = std::vector<int64_t>;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// How many factors may leave one sum. It bounds the recursion on a long chain of products.
constexpr int deepestFactor = 8;

bool is(const Tensor &x, Op op) { return rawNode(x)->op == op; }
const Tensor &operand(const Tensor &x, size_t i = 0) { return rawNode(x)->operands[i]; }
bool same(const Tensor &a, const Tensor &b) { return rawNode(a) == rawNode(b); }
Integers sizesOf(const Tensor &x) { return x.shape().peek(); }

int64_t product(const Integers &sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies<>());
}

/// The sizes of x, with ones in front to make up a rank.
Integers padded(const Tensor &x, size_t rank) {
  Integers sizes = sizesOf(x);
  sizes.insert(sizes.begin(), rank - sizes.size(), 1);
  return sizes;
}

Integers without(Integers sizes, const Integers &axes) {
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis)
    sizes.erase(sizes.begin() + *axis);
  return sizes;
}

Integers withoutOnes(Integers sizes) {
  std::erase(sizes, 1);
  return sizes;
}

const Tensor &unbroadcast(const Tensor &x) { return is(x, Op::Broadcast) ? operand(x) : x; }

/// Whether a factor can move through a product without changing its digits, and with little effect
/// on where it overflows.
bool isMovable(double factor) {
  int exponent = 0;
  return std::abs(std::frexp(factor, &exponent)) == 0.5 && std::abs(exponent - 1) <= 4;
}

/// x as a movable factor times the rest.
std::pair<double, Tensor> splitFactor(const Tensor &x) {
  if (is(x, Op::Mul) && x.dtype() == DType::Real)
    if (auto factor = literalOf(operand(x)); factor && isMovable(*factor))
      return {*factor, operand(x, 1)};
  return {1, x};
}

} // namespace

Tensor Simplifier::literal(const Tensor &scalar) {
  const Node &node = nodeOf(scalar);
  Integers key{static_cast<int64_t>(Op::Constant), static_cast<int64_t>(node.dtype),
               node.integers()[0]};
  return nodes_.try_emplace(key, scalar, std::vector<Tensor>()).first->second.first;
}

Tensor Simplifier::intern(Op op, std::vector<Tensor> operands, Integers attributes) {
  Integers key = attributes;
  key.insert(key.begin(), {static_cast<int64_t>(op), std::ssize(attributes)});
  for (Tensor &next : operands) {
    if (literalOf(next))
      next = literal(next);
    key.push_back(reinterpret_cast<intptr_t>(rawNode(next)));
  }
  if (op == Op::Add || op == Op::Mul || op == Op::And || op == Op::Or)
    std::sort(key.end() - 2, key.end());
  if (auto found = nodes_.find(key); found != nodes_.end())
    return found->second.first;
  Tensor result = apply(op, operands, std::move(attributes));
  if (literalOf(result))
    return literal(result);
  return nodes_.try_emplace(key, result, std::move(operands)).first->second.first;
}

Tensor Simplifier::rebuild(const Tensor &tensor, std::vector<Tensor> operands) {
  const Node &node = nodeOf(tensor);
  if (operands.empty())
    return literalOf(tensor) ? literal(tensor) : tensor;
  Integers sizes = sizesOf(tensor);
  if (product(sizes) == 0)
    return broadcast(literal(cast(0, node.dtype)), sizes);

  const Tensor &x = operands[0];
  if (primitive(node.op).kind == OpKind::Elementwise)
    return elementwise(node.op, std::move(operands), node.attributes);
  if (primitive(node.op).kind == OpKind::Reduction)
    return reduce(node.op, x, node.attributes);
  if (primitive(node.op).kind == OpKind::View && unbroadcast(x).rank() == 0)
    return broadcast(unbroadcast(x), sizes);
  switch (node.op) {
  case Op::Broadcast:
    return broadcast(x, sizes);
  case Op::Reshape:
    return reshape(x, sizes);
  case Op::Transpose:
    if (Integers moved = node.attributes;
        std::erase_if(moved, [&](int64_t axis) { return x.size(axis).peek() == 1; }),
        std::ranges::is_sorted(moved))
      return reshape(x, sizes);
    break;
  case Op::Slice:
    if (sizes == sizesOf(x))
      return x;
    break;
  case Op::Assemble:
    if (operands.size() == 3 && sizes == sizesOf(operands[1]))
      return operands[1];
    break;
  case Op::Cumsum:
    if (sizes[node.attributes[0]] == 1)
      return x;
    break;
  default:
    if (Tensor expanded = dependsOnLatent(tensor) ? expandMatrixOp(node, operands) : Tensor();
        expanded.defined())
      return simplifyAbove(expanded, operands);
  }
  return intern(node.op, std::move(operands), node.attributes);
}

Tensor Simplifier::elementwise(Op op, std::vector<Tensor> operands, Integers attributes) {
  Shape shape;
  for (Tensor &next : operands) {
    shape = broadcastShapes(shape, next.shape());
    next = Tensor(unbroadcast(next));
  }
  Tensor result;
  if (op == Op::Cast && static_cast<int64_t>(operands[0].dtype()) == attributes[0])
    result = operands[0];
  else if (!std::ranges::all_of(operands, [](const Tensor &x) { return literalOf(x).has_value(); }))
    result = applyIdentity(op, operands);
  if (!result.defined())
    result = intern(op, std::move(operands), std::move(attributes));
  return broadcast(result, shape.peek());
}

Tensor Simplifier::applyIdentity(Op op, const std::vector<Tensor> &x) {
  bool real = x.back().dtype() == DType::Real;
  switch (op) {
  case Op::Add:
  case Op::Sub:
    return real ? add(x[0], x[1], op == Op::Add ? 1 : -1) : Tensor();
  case Op::Mul:
    return real ? multiply(x[0], x[1]) : Tensor();
  case Op::Neg:
    return scale(-1, x[0]);
  case Op::Div:
    return divide(x[0], x[1]);
  case Op::MulOrZero:
    if (auto factor = literalOf(x[0]))
      return *factor == 0 ? literal(0.0) : multiply(x[0], x[1]);
    return {};
  case Op::Pow:
    return literalOf(x[1]) ? power(x[0], *literalOf(x[1])) : Tensor();
  case Op::And:
  case Op::Or:
  case Op::Xor:
    return literalOf(x[0]) ? logic(op, x[1], x[0]) : logic(op, x[0], x[1]);
  case Op::Where:
    if (auto condition = literalOf(x[0]))
      return x[*condition != 0 ? 1 : 2];
    // Selecting twice by one condition, as adjoints do.
    if (is(x[1], Op::Where) && same(operand(x[1]), x[0]))
      return elementwise(op, {x[0], operand(x[1], 1), x[2]});
    return same(x[1], x[2]) ? x[1] : Tensor();
  case Op::Less:
    // 0 < int(b), as any() leaves it over a single element.
    if (literalOf(x[0]) == 0 && is(x[1], Op::Cast) && operand(x[1]).dtype() == DType::Bool)
      return operand(x[1]);
    return {};
  case Op::Log:
    if (is(x[0], Op::Sigmoid))
      return scale(-1, intern(Op::Softplus, {scale(-1, operand(x[0]))}));
    return is(x[0], Op::Exp) ? operand(x[0]) : Tensor();
  case Op::Log1p:
    if (auto [factor, rest] = splitFactor(x[0]); factor == -1 && is(rest, Op::Sigmoid))
      return scale(-1, intern(Op::Softplus, {operand(rest)}));
    return is(x[0], Op::Exp) ? intern(Op::Softplus, {operand(x[0])}) : Tensor();
  case Op::Abs:
    return is(x[0], Op::Exp) || is(x[0], Op::Abs) ? x[0] : Tensor();
  default:
    return {};
  }
}

Tensor Simplifier::scale(double factor, const Tensor &x) {
  auto [inner, rest] = splitFactor(x);
  if (!isMovable(factor * inner))
    return factor == 1 ? x : intern(Op::Mul, {factor, x});
  return factor * inner == 1 ? rest : intern(Op::Mul, {factor * inner, rest});
}

Tensor Simplifier::add(const Tensor &a, const Tensor &b, double sign) {
  if (literalOf(b) == 0)
    return a;
  if (literalOf(a) == 0)
    return scale(sign, b);
  auto [first, x] = splitFactor(a);
  auto [second, y] = splitFactor(b);
  second *= sign;
  // Opposite terms stay, since inf - inf is not 0.
  if (same(x, y) && first == second)
    return scale(2 * first, x);
  // (p + y) + y, as the adjoint of a square arrives.
  if (is(a, Op::Add) && sign == 1 && same(operand(a, 1), b) && isMovable(2 * second))
    return add(operand(a), scale(2, b), 1);
  if (is(a, Op::Sub) && second == -1 && same(operand(a, 1), y))
    return add(operand(a), scale(-2, y), 1);
  if (first == -1 && std::abs(second) == 1)
    return second == 1 ? intern(Op::Sub, {y, x}) : scale(-1, intern(Op::Add, {x, y}));
  if (std::abs(second) == 1)
    return intern(second == 1 ? Op::Add : Op::Sub, {a, y});
  return intern(sign == 1 ? Op::Add : Op::Sub, {a, b});
}

Tensor Simplifier::multiply(const Tensor &a, const Tensor &b) {
  if (literalOf(b) && !literalOf(a))
    return multiply(b, a);
  if (auto factor = literalOf(a); factor && isMovable(*factor))
    return scale(*factor, b);
  auto [first, x] = splitFactor(a);
  auto [second, y] = splitFactor(b);
  if (auto factor = literalOf(a); factor && std::isnormal(*factor * second))
    return intern(Op::Mul, {*factor * second, y});
  return scale(first * second, intern(Op::Mul, {x, y}));
}

Tensor Simplifier::divide(const Tensor &a, const Tensor &b) {
  std::optional<double> divisor = literalOf(b);
  if (divisor && isMovable(*divisor))
    return scale(1 / *divisor, a);
  auto [factor, x] = splitFactor(a);
  // Quotients of integers stay exact, for the sake of floor(i / n).
  bool hoists = dependsOnLatent(a) && !is(x, Op::Cast) &&
                (!dependsOnLatent(b) ||
                 b.numel().peek() < broadcastShapes(a.shape(), b.shape()).numel().peek());
  if (reciprocals_ && hoists && (!divisor || std::isnormal(1 / *divisor)))
    return multiply(a, intern(Op::Div, {1.0, b}));
  return scale(factor, intern(Op::Div, {x, b}));
}

Tensor Simplifier::power(const Tensor &base, double exponent) {
  if (exponent == 0 || exponent == 1)
    return exponent == 0 ? literal(1.0) : base;
  if (exponent == -1)
    return divide(literal(1.0), base);
  if (exponent == 2 || exponent == 3)
    return multiply(power(base, exponent - 1), base);
  if (exponent == 0.5)
    return intern(Op::Where,
                  {intern(Op::Equal, {base, -infinity}), infinity, intern(Op::Sqrt, {base})});
  return {};
}

Tensor Simplifier::logic(Op op, const Tensor &a, const Tensor &b) {
  std::optional<double> flag = literalOf(b);
  if (op == Op::Xor) {
    if (flag && is(a, Op::Xor) && same(operand(a, 1), b))
      return operand(a);
    return flag == 0 ? a : Tensor();
  }
  if (flag)
    return (*flag != 0) == (op == Op::And) ? a : b;
  auto negates = [](const Tensor &x, const Tensor &y) {
    return is(x, Op::Xor) && same(operand(x), y) && literalOf(operand(x, 1)) == 1;
  };
  if (negates(a, b) || negates(b, a))
    return literal(op == Op::Or);
  return same(a, b) ? a : Tensor();
}

Tensor Simplifier::resize(Op op, const Tensor &x, const Integers &sizes) {
  if (sizes == sizesOf(x))
    return x;
  std::vector<Tensor> operands{x};
  operands.insert(operands.end(), sizes.begin(), sizes.end());
  return intern(op, std::move(operands));
}

Tensor Simplifier::broadcast(const Tensor &x, const Integers &sizes) {
  return resize(Op::Broadcast, unbroadcast(x), sizes);
}

Tensor Simplifier::reshape(const Tensor &x, const Integers &sizes) {
  if (is(x, Op::Reshape))
    return reshape(operand(x), sizes);
  if (auto [factor, rest] = splitFactor(x); factor != 1)
    return scale(factor, reshape(rest, sizes));
  if (product(sizesOf(unbroadcast(x))) == 1)
    return broadcast(is(x, Op::Broadcast) ? reshape(operand(x), {}) : resize(Op::Reshape, x, {}),
                     sizes);
  if (!is(x, Op::Broadcast) || withoutOnes(sizesOf(x)) != withoutOnes(sizes))
    return resize(Op::Reshape, x, sizes);

  // Only axes of size 1 come or go, so the broadcast can follow.
  Integers outer = sizesOf(x);
  Integers inner = padded(operand(x), outer.size());
  Integers narrow = sizes;
  size_t from = 0;
  for (int64_t &size : narrow)
    if (size != 1) {
      while (outer[from] == 1)
        ++from;
      size = inner[from++];
    }
  return broadcast(reshape(operand(x), narrow), sizes);
}

Tensor Simplifier::reduce(Op op, const Tensor &x, const Integers &axes, int depth) {
  Integers sizes = sizesOf(x);
  Integers kept = without(sizes, axes);
  if (product(sizes) == 0) {
    Deferral now(false);
    return broadcast(literal(apply(op, {makeConstant(x.dtype(), {0}, [](Element *) {})}, {0})),
                     kept);
  }
  if (product(sizes) == product(kept))
    return reshape(x, kept);

  if (is(x, Op::Broadcast) && op != Op::Prod) {
    Integers inner = padded(operand(x), sizes.size());
    Tensor once = product(inner) == 1 ? reshape(operand(x), {})
                                      : reduce(op, reshape(operand(x), inner), axes, depth);
    int64_t repeats =
        product(sizes) / product(kept) / (product(inner) / product(without(inner, axes)));
    if (op == Op::Sum && repeats > 1)
      once = elementwise(Op::Mul, {literal(cast(repeats, x.dtype())), once});
    return broadcast(once, kept);
  }
  if (is(x, Op::Mul) && op == Op::Sum && depth < deepestFactor)
    for (size_t i = 0; i < 2; ++i) {
      Integers outer = padded(operand(x, i), sizes.size());
      if (product(outer) == product(without(outer, axes)))
        return elementwise(Op::Mul,
                           {reshape(operand(x, i), without(outer, axes)),
                            reduce(op, broadcast(operand(x, 1 - i), sizes), axes, depth + 1)});
    }
  return intern(op, {x}, axes);
}

Tensor Simplifier::simplifyAbove(const Tensor &root, const std::vector<Tensor> &normal) {
  for (const Tensor &x : normal)
    replace(x, x);
  return (*this)(root);
}

} // namespace ppl::ir
