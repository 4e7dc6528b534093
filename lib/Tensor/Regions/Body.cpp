#include "Tensor/Regions/Body.h"

#include "Tensor/Primitives/Rules.h"

#include <algorithm>
#include <unordered_set>

namespace ppl::detail {

using namespace rules;

namespace {

class Substitution : public GraphRewriter {
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    return operands.empty() ? tensor : reapply(*rawNode(tensor), std::move(operands));
  }
};

void inferResult(Node &node) {
  const Tensor &result = operand(node, 0).results.at(node.attributes[0]);
  node.dtype = result.dtype();
  node.shape = result.shape();
}

// clang-format off
constexpr Primitive table[] = {
    {.name = "tuple"},
    // Its adjoint waits in pullBack() for those of the other results. A tuple has no axes of its
    // own, so batching finds nothing to do.
    {.name = "result", .kind = OpKind::Region, .arity = 1, .attributes = 1, .infer = inferResult,
     .evaluate = [](Node &node) {
       node.shareElements(*rawNode(operand(node, 0).results[node.attributes[0]]));
     },
     .forward = [](T result, Tangents tangents, Pinning &) {
       return resultOf(tangents[0], attributeOf(result, 0));
     },
     .pins = &pins::same, .bounds = ofFirstOperand, .cost = 0,
     .example = [](ExampleInput x) { return Op::Recurrence->example(x); }},
};
// clang-format on

} // namespace

extern constinit const Family tupleFamily = table;

constinit const Op Op::Tuple = row(table, "tuple");
constinit const Op Op::Result = row(table, "result");

std::vector<Tensor> Body::operator()(std::span<const Tensor> arguments) const {
  Substitution substitute;
  for (size_t i = 0; i < parameters.size(); ++i)
    substitute.replace(parameters[i], arguments[i]);
  std::vector<Tensor> values;
  for (const Tensor &result : results)
    values.push_back(substitute(result));
  return values;
}

std::vector<Tensor> Body::graph() const {
  std::unordered_set<const Node *> ends;
  std::ranges::transform(parameters, std::inserter(ends, ends.end()), rawNode);
  return topologicalOrder(results, [&](const Node &node) { return ends.contains(&node); });
}

Tensor makeStepValue(DType dtype, const Shape &shape) {
  return makePlaceholder(dtype, shape, static_cast<Dependence>(OnLatent | OnStep));
}

std::shared_ptr<const Body> closeOver(const std::vector<Tensor> &placeholders,
                                      std::vector<Tensor> results, std::vector<Tensor> &operands) {
  for (Tensor &result : results)
    result = Tensor(resolved(result));
  Body body{placeholders, std::move(results), {placeholders.size(), OperandRole::Elements}};
  std::unordered_set<const Node *> inside;
  std::ranges::transform(placeholders, std::inserter(inside, inside.end()), rawNode);
  auto isInside = [&](const Tensor &x) { return inside.contains(rawNode(x)); };

  std::unordered_map<const Node *, size_t> positions;
  auto read = [&](const Tensor &x, OperandRole role) {
    if (isInside(x) || literalOf(x))
      return;
    const auto [position, isNew] = positions.try_emplace(rawNode(x), body.parameters.size());
    if (isNew) {
      body.parameters.push_back(operands.emplace_back(x));
      body.roles.push_back(role);
    }
    // A size must stay one whatever else it is, and an index is one only if it is nothing else.
    OperandRole &known = body.roles[position->second];
    if (known != role)
      known =
          std::max(known, role) == OperandRole::Size ? OperandRole::Size : OperandRole::Elements;
  };
  auto isFixed = [](const Node &node) { return !(node.dependence & OnStep); };
  for (const Tensor &x : topologicalOrder(body.results, isFixed))
    if (const Node &node = *rawNode(x); std::ranges::any_of(node.operands, isInside)) {
      inside.insert(&node);
      for (size_t i = 0; i < node.operands.size(); ++i)
        read(node.operands[i], operandRole(node, i));
    }
  for (const Tensor &result : body.results)
    read(result, OperandRole::Elements);
  return std::make_shared<Body>(std::move(body));
}

std::vector<Tensor> runStep(const Node &loop, std::span<const Tensor> arguments) {
  Deferral now(false);
  std::vector<Tensor> next = (*loop.body)(arguments);
  for (size_t i = 0; i < next.size(); ++i)
    if (const DType dtype = loop.body->results[i].dtype(); dtype != next[i].dtype())
      next[i] = dtype == DType::Int ? asIntegers(next[i], loop.location) : cast(next[i], dtype);
  return next;
}

OperandRole roleInLoop(const Node &node, size_t operand) {
  if (operand < Body::firstOperand)
    return OperandRole::Size;
  const std::vector<OperandRole> &roles = node.body->roles;
  return roles.empty() ? OperandRole::Elements : roles[operand - Body::firstOperand];
}

Tensor resultOf(const Tensor &tuple, size_t i) {
  return apply(Op::Result, {tuple}, {static_cast<int64_t>(i)});
}

std::vector<Tensor> resultsOf(const Tensor &tuple) {
  std::vector<Tensor> results;
  while (results.size() < rawNode(tuple)->results.size())
    results.push_back(resultOf(tuple, results.size()));
  return results;
}

Tensor makeTuple(std::vector<Tensor> results) {
  auto node = std::make_shared<Node>();
  node->op = Op::Tuple;
  node->results = std::move(results);
  return NodeAccess::wrap(std::move(node));
}

void addResult(Node &tuple, DType dtype, const Shape &shape) {
  tuple.results.push_back(makePlaceholder(dtype, shape));
}

void setResults(Node &tuple, std::vector<Tensor> values) {
  // The placeholders have the symbolic sizes, which Op::Result needs.
  for (size_t i = 0; i < values.size(); ++i) {
    auto result = std::make_shared<Node>();
    result->dtype = tuple.results[i].dtype();
    result->shape = tuple.results[i].shape();
    result->shareElements(nodeOf(values[i]));
    tuple.results[i] = NodeAccess::wrap(std::move(result));
  }
  tuple.allocate();
}

} // namespace ppl::detail
