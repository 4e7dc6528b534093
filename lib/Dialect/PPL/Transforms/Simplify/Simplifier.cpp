#include "Dialect/PPL/Transforms/Simplify/Simplifier.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Tensor/Graph/Primitive.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The greatest number whose exponential rounds to zero.
constexpr double expUnderflow = -745.1332191019412;

/// Whether a factor can move through a product without changing its digits, and with little effect
/// on where it overflows.
bool isMovable(double factor) {
  int exponent = 0;
  return std::abs(std::frexp(factor, &exponent)) == 0.5 && std::abs(exponent - 1) <= 4;
}

} // namespace

std::pair<double, Tensor> Simplifier::splitFactor(const Tensor &x) {
  if (is(x, Op::Mul) && x.dtype() == DType::Real)
    if (auto factor = literalOf(operand(x)); factor && isMovable(*factor))
      return {*factor, operand(x, 1)};
  return {1, x};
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

Tensor Simplifier::literal(const Tensor &scalar) {
  const Node &node = nodeOf(scalar);
  Integers key{Op::Constant.number(), static_cast<int64_t>(node.dtype), node.integers()[0]};
  return nodes_.try_emplace(key, scalar, std::vector<Tensor>()).first->second.first;
}

Tensor Simplifier::intern(Op op, std::vector<Tensor> operands, Integers attributes,
                          std::shared_ptr<const Body> body) {
  Integers key = attributes;
  key.insert(key.begin(), {op.number(), std::ssize(attributes)});
  for (Tensor &next : operands) {
    if (literalOf(next))
      next = literal(next);
    key.push_back(reinterpret_cast<intptr_t>(rawNode(next)));
  }
  if (op == Op::Add || op == Op::Mul || op == Op::And || op == Op::Or)
    std::sort(key.end() - 2, key.end());
  if (body)
    describe(*body, key);
  if (auto found = nodes_.find(key); found != nodes_.end())
    return found->second.first;
  Tensor result = apply(op, operands, std::move(attributes), std::move(body));
  if (literalOf(result))
    return literal(result);
  if (result.dtype() == DType::Bool && op != Op::Broadcast) {
    if (auto flag = constants_.startOf(result, 0))
      result = broadcast(literal(*flag != 0), extentsOf(result));
    else if (certainty_.holds(result))
      result = broadcast(literal(true), extentsOf(result));
  }
  // So a graph that is built on normal forms is simplified down to them, and no further.
  replace(result, result);
  return nodes_.try_emplace(key, result, std::move(operands)).first->second.first;
}

Tensor Simplifier::rebuild(const Tensor &tensor, std::vector<Tensor> operands) {
  const Node &node = nodeOf(tensor);
  // An open length has a new leaf wherever an Extent has become a size.
  if (std::optional<int> length = node.op == Op::Data ? lengthSymbol(node.key) : std::nullopt)
    return nodes_
        .try_emplace({Op::Data.number(), static_cast<int64_t>(node.dtype), *length}, tensor,
                     std::vector<Tensor>())
        .first->second.first;
  if (operands.empty())
    return literalOf(tensor) ? literal(tensor) : tensor;
  Extents sizes = extentsOf(tensor);
  if (product(sizes) == 0)
    return broadcast(literal(cast(0, node.dtype)), sizes);

  const Tensor &x = operands[0];
  if (node.op == Op::Div && sharedDivisors_.contains(rawNode(unbroadcast(node.operands[1]))))
    dividends_.insert_or_assign(rawNode(unbroadcast(operands[1])), literal(1.0));
  if (node.op->kind == OpKind::Elementwise)
    return elementwise(node.op, std::move(operands), node.attributes);
  if (node.op->kind == OpKind::Reduction)
    return reduce(node.op, x, node.attributes);
  if (node.op->kind == OpKind::View && unbroadcast(x).rank() == 0)
    return broadcast(unbroadcast(x), sizes);
  if (node.op == Op::Broadcast)
    return broadcast(x, sizes);
  if (node.op == Op::Reshape)
    return reshape(x, sizes);
  if (node.op == Op::Transpose)
    return transpose(x, node.attributes);
  if (node.op == Op::Slice)
    return slice(x, node.attributes[0], Extent(Size(operands[1])), sizes[node.attributes[0]]);
  if (node.op == Op::Gather)
    return gather(x, node.attributes[0], operands[1]);
  if (node.op == Op::Recurrence)
    return recurrence(node, operands);
  if (node.op == Op::While)
    return whileLoop(node, operands);
  if (node.op == Op::Assemble && operands.size() == 3 && sizes == extentsOf(operands[1]))
    return operands[1];
  if (node.op == Op::Cumsum && sizes[node.attributes[0]] == 1)
    return x;
  if (node.op->expand && dependsOnLatent(tensor))
    if (Tensor expanded = node.op->expand(node, operands, options_.sweeps); expanded.defined())
      return (*this)(expanded);
  return intern(node.op, std::move(operands), node.attributes, node.body);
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
  return broadcast(result, extentsOf(shape));
}

Tensor Simplifier::applyIdentity(Op op, const std::vector<Tensor> &x) {
  bool real = x.back().dtype() == DType::Real;
  if (op == Op::Add || op == Op::Sub) {
    return real ? add(x[0], x[1], op == Op::Add ? 1 : -1) : Tensor();
  }
  if (op == Op::Mul) {
    return real ? multiply(x[0], x[1]) : Tensor();
  }
  if (op == Op::Detach) {
    return options_.sweeps ? x[0] : Tensor();
  }
  if (op == Op::Neg) {
    return scale(-1, x[0]);
  }
  if (op == Op::Div) {
    return divide(x[0], x[1]);
  }
  if (op == Op::MulOrZero) {
    if (auto factor = literalOf(x[0]))
      return *factor == 0 ? literal(0.0) : multiply(x[0], x[1]);
    return {};
  }
  if (op == Op::Pow) {
    return literalOf(x[1]) ? power(x[0], *literalOf(x[1])) : Tensor();
  }
  if (op == Op::And || op == Op::Or || op == Op::Xor) {
    return literalOf(x[0]) ? logic(op, x[1], x[0]) : logic(op, x[0], x[1]);
  }
  if (op == Op::Where) {
    if (auto condition = literalOf(x[0]))
      return x[*condition != 0 ? 1 : 2];
    // Selecting twice by one condition, as adjoints do.
    if (is(x[1], Op::Where) && same(operand(x[1]), x[0]))
      return elementwise(op, {x[0], operand(x[1], 1), x[2]});
    // where(y == c, c, y) only keeps a gradient from y.
    if (options_.sweeps && is(x[0], Op::Equal) && literalOf(x[1]).value_or(0) != 0 &&
        same(operand(x[0]), x[2]) && literalOf(operand(x[0], 1)) == literalOf(x[1]))
      return x[2];
    return same(x[1], x[2]) ? x[1] : Tensor();
  }
  if (op == Op::Less) {
    if (literalOf(x[0]) == 0 && is(x[1], Op::Sqrt))
      return intern(op, {x[0], operand(x[1])});
    if (literalOf(x[0]) == 0 && is(x[1], Op::Exp) && x[1].rank() > 0)
      return intern(op, {expUnderflow, operand(x[1])});
    // 0 < int(b), as any() leaves it over a single element.
    if (literalOf(x[0]) == 0 && is(x[1], Op::Cast) && operand(x[1]).dtype() == DType::Bool)
      return operand(x[1]);
    return {};
  }
  if (op == Op::Log) {
    if (is(x[0], Op::Sqrt))
      return scale(0.5, elementwise(op, {operand(x[0])}));
    return logOf(x[0], /*ofComplement=*/false);
  }
  if (op == Op::Softplus) {
    // As logaddexp leaves it for a density that is folded about its centre.
    if (is(x[0], Op::Sub) && same(operand(x[0], 0), operand(x[0], 1)))
      return add(x[0], literal(std::numbers::ln2), 1);
    return {};
  }
  if (op == Op::Log1p) {
    return is(x[0], Op::Exp) ? intern(Op::Softplus, {operand(x[0])})
                             : logOf(scale(-1, x[0]), /*ofComplement=*/true);
  }
  if (op == Op::Abs) {
    return is(x[0], Op::Exp) || is(x[0], Op::Abs) ? x[0] : Tensor();
  }
  return {};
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
  if (Tensor rest = literalOf(a) == 1                ? complement(-second, y)
                    : literalOf(b) == 1 && sign == 1 ? complement(-first, x)
                                                     : Tensor();
      rest.defined())
    return rest;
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
  if (auto known = squares_.find(rawNode(x)); known != squares_.end() && same(x, y))
    return scale(first * second, known->second);
  // where(q < p, -1, 1) (p - q) is -|p - q|, but for its slope at a tie.
  if (options_.sweeps && is(x, Op::Where) && is(y, Op::Sub) && is(operand(x), Op::Less) &&
      literalOf(operand(x, 1)) == -1 && literalOf(operand(x, 2)) == 1 &&
      same(operand(operand(x)), operand(y, 1)) && same(operand(operand(x), 1), operand(y)))
    return scale(-first * second, intern(Op::Abs, {y}));
  // (p / sqrt(q))² is p (p / q), unless a negative q has a NaN to hand on.
  if (same(x, y) && is(x, Op::Div) && is(operand(x, 1), Op::Sqrt))
    if (const Tensor &q = operand(operand(x, 1)); bounds_.of(q).low >= 0)
      return scale(first * second, multiply(operand(x), divide(operand(x), q)));
  return scale(first * second, intern(Op::Mul, {x, y}));
}

Tensor Simplifier::divide(const Tensor &a, const Tensor &b) {
  std::optional<double> divisor = literalOf(b);
  if (divisor && isMovable(*divisor))
    return scale(1 / *divisor, a);
  auto [factor, x] = splitFactor(a);
  if (Tensor sigmoid = asSigmoid(x, b); sigmoid.defined())
    return scale(factor, sigmoid);
  bool hoists = dependsOnLatent(b) ? product(extentsOf(b)) !=
                                         product(extentsOf(broadcastShapes(a.shape(), b.shape())))
                                   : dependsOnLatent(a);
  bool shares = dependsOnLatent(b) && b.rank() > 0 &&
                (literalOf(x) || !same(dividends_.try_emplace(rawNode(b), x).first->second, x));
  // Quotients of integers stay exact, for the sake of floor(i / n).
  if (options_.reciprocals && (hoists || shares) && !is(x, Op::Cast) &&
      (!divisor || std::isnormal(1 / *divisor)))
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

} // namespace ppl::ir
