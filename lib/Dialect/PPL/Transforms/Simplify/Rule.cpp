#include "Dialect/PPL/Transforms/Simplify/Rule.h"

#include "Dialect/PPL/Transforms/Patterns.h"

#include <array>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

/// A variable is a placeholder whose one attribute is its place in Variables.
enum Place : int64_t { X, Y, P, A, B, D, C, K, L };
constexpr std::array tensors{&Match::x, &Match::y, &Match::p, &Match::a, &Match::b, &Match::d};
constexpr std::array numbers{&Match::c, &Match::k, &Match::l};

Tensor makeTerm(Op op, DType dtype, std::vector<Tensor> operands, Integers attributes) {
  auto node = std::make_shared<Node>();
  node->op = op;
  node->dtype = dtype;
  node->dependence = OnLatent;
  node->operands = std::move(operands);
  node->attributes = std::move(attributes);
  return NodeAccess::wrap(std::move(node));
}

std::optional<int64_t> placeOf(const Tensor &side) {
  return is(side, Op::Placeholder) ? std::optional(rawNode(side)->attributes[0]) : std::nullopt;
}

bool bindNumber(Match &m, int64_t place, double number) {
  double &known = m.*numbers[place - C];
  if (std::isnan(known))
    known = number;
  return known == number;
}

} // namespace

const Variables &variables() {
  auto at = [](Place place) {
    return makeTerm(Op::Placeholder, place == P ? DType::Bool : DType::Real, {}, {place});
  };
  static const Variables all{at(X), at(Y), at(P), at(A), at(B), at(D), at(C), at(K), at(L)};
  return all;
}

Tensor pattern(Op op, std::vector<Tensor> operands) {
  return makeTerm(op, DType::Real, std::move(operands), {});
}

bool isMovable(double factor) {
  int exponent = 0;
  return std::abs(std::frexp(factor, &exponent)) == 0.5 && std::abs(exponent - 1) <= 4;
}

bool Match::bind(const Tensor &side, const Tensor &tensor) {
  const Node &wanted = *rawNode(side), &node = *rawNode(tensor);
  const bool isReal = node.dtype == DType::Real;
  if (const std::optional<int64_t> place = placeOf(side)) {
    if (*place >= C)
      return isReal && literalOf(tensor) && bindNumber(*this, *place, node.asReal(0));
    Tensor &known = this->*tensors[*place];
    if (!known.defined())
      known = tensor;
    return same(known, tensor) && (*place >= A || node.dtype == wanted.dtype);
  }
  if (wanted.op == Op::Constant)
    return literalOf(tensor) == literalOf(side);
  if (wanted.op == Op::Mul && placeOf(operand(side)) >= K) {
    const bool hasFactor =
        isReal && node.op == Op::Mul && isMovable(literalOf(operand(tensor)).value_or(0));
    return bindNumber(*this, *placeOf(operand(side)),
                      hasFactor ? *literalOf(operand(tensor)) : 1) &&
           bind(operand(side, 1), hasFactor ? operand(tensor, 1) : tensor);
  }
  if (wanted.op != node.op)
    return false;
  const bool swaps =
      node.op->has(Commutes) && ((literalOf(operand(side, 0)) && literalOf(operand(tensor, 1))) ||
                                 (literalOf(operand(side, 1)) && literalOf(operand(tensor, 0))));
  for (size_t i = 0; i < wanted.operands.size(); ++i)
    if (!bind(operand(side, i), operand(tensor, swaps ? 1 - i : i)))
      return false;
  return true;
}

Tensor Match::substitute(const Tensor &side) const {
  if (const std::optional<int64_t> place = placeOf(side))
    return *place >= C ? Tensor(this->*numbers[*place - C]) : this->*tensors[*place];
  const Node &node = *rawNode(side);
  // A copy, since the table's own literal has the location at which the table was first needed.
  if (node.op == Op::Constant)
    return makeScalar(node.dtype, node.elements[0]);
  std::vector<Tensor> operands;
  for (const Tensor &next : node.operands)
    operands.push_back(substitute(next));
  return apply(node.op, std::move(operands), node.attributes);
}

} // namespace ppl::ir
