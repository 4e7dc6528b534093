#pragma once

// Nodes that hold a graph of their own, and nodes with several results.
//
// A body is worked on in the open: it is called on placeholders and on the node's operands, which
// gives an ordinary graph. Any pass can rewrite that, and closeOver() makes a body of it again. So
// whatever does not depend on the placeholders leaves the body by itself.

#include "Tensor/Graph/Walks.h"

namespace ppl::detail {

/// A function of the user's own, in C++.
struct Foreign;

struct Body {
  /// The operand for which parameters[0] stands.
  static constexpr size_t firstOperand = 1;

  /// The results, with these tensors in the place of the parameters. Their sizes may be others.
  std::vector<Tensor> operator()(std::span<const Tensor> arguments) const;
  /// All that lies between the parameters and the results, operands first.
  std::vector<Tensor> graph() const;

  /// Where the graph begins. They need not be leaves, so no walk may go past them.
  std::vector<Tensor> parameters;
  /// Computed from the parameters and from literals alone.
  std::vector<Tensor> results;
  /// What the graph uses each parameter as. Empty if all are Elements.
  std::vector<OperandRole> roles = {};
  /// In place of a graph.
  std::shared_ptr<const Foreign> foreign = {};
};

/// A placeholder for a value that differs with each run of a body.
Tensor makeStepValue(DType dtype, const Shape &shape);

/// What one step of a loop hands to the next. The three have one dtype and one shape.
struct Carry {
  /// A placeholder for `init` in the first step, and later for the last step's `next`.
  Tensor previous;
  Tensor init;
  Tensor next;
};

/// The body that computes `results` from the placeholders. Whatever else it reads becomes a further
/// parameter, and is appended to `operands`.
std::shared_ptr<const Body> closeOver(const std::vector<Tensor> &placeholders,
                                      std::vector<Tensor> results, std::vector<Tensor> &operands);

/// The next carries of a loop, from the values of its parameters.
std::vector<Tensor> runStep(const Node &loop, std::span<const Tensor> arguments);

/// Primitive::role of a node with a body, whose first operand is a size.
OperandRole roleInLoop(const Node &node, size_t operand);

/// One result of a tuple, and all of them.
Tensor resultOf(const Tensor &tuple, size_t i);
std::vector<Tensor> resultsOf(const Tensor &tuple);

/// Stands for a tuple whose results are these. A rewrite may put it in the place of one, and it
/// then vanishes, since resultOf() takes it apart at once. A result may be undefined.
Tensor makeTuple(std::vector<Tensor> results);

/// For the rules of a tuple: adds a result of some type, and gives all results their values.
void addResult(Node &tuple, DType dtype, const Shape &shape);
void setResults(Node &tuple, std::vector<Tensor> values);

} // namespace ppl::detail
