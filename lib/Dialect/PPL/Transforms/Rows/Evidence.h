#pragma once

#include "Dialect/PPL/IR/Statements.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Data/Data.h"

namespace ppl::ir {

/// Looks at the data that a model is being compiled for. A rewrite may look at anything in order to
/// choose, but what its result rests on it must assume, so that other data cannot give a wrong
/// number.
class Evidence : private ppl::detail::GraphRewriter {
public:
  explicit Evidence(const Data &data) : data_(data) {}

  /// The value of a tensor that derives from data alone. Each value is computed only once.
  Tensor valueOf(const Tensor &x) {
    ppl::detail::Deferral now(false);
    return (*this)(x);
  }
  int64_t look(const Tensor &scalar) { return valueOf(scalar).item<int64_t>(); }
  /// As look(), but also records the assumption that other data gives the same integer or boolean.
  int64_t assume(const Tensor &scalar) {
    if (scalar.isTracked())
      assumptions.push_back({scalar, valueOf(scalar), ppl::detail::LocationScope::current()});
    return look(scalar);
  }

  /// Runs a rewrite, and forgets what it has assumed unless it returns true. Faulty data only
  /// cancels it. Bind then reports the fault against the model as written.
  bool attempt(const std::function<bool()> &rewrite) {
    const size_t before = assumptions.size();
    try {
      if (rewrite())
        return true;
    } catch (const Error &error) {
      if (error.kind() != ErrorKind::BadIndex && error.kind() != ErrorKind::BadParameter)
        throw;
    }
    assumptions.resize(before);
    return false;
  }

  std::vector<Assumption> assumptions;

private:
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    const ppl::detail::Node &node = *ppl::detail::rawNode(tensor);
    if (node.op == ppl::detail::Op::Data)
      return conform(node.key, data_[node.key], {node.dtype, node.shape.peek()});
    return operands.empty() ? tensor : reapply(node, std::move(operands));
  }

  const Data &data_;
};

} // namespace ppl::ir
