#include "Tensor/Graph/Batching.h"

#include "Tensor/Regions/Recurrence.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <numeric>

namespace ppl::detail {

namespace {

/// The operands of one node on their way into a batch.
class Lifting {
public:
  Lifting(const Node &node, std::vector<Tensor> operands, const Shape &batch)
      : node_(node), x_(std::move(operands)), batch_(batch), lead_(batch.rank()) {}

  Tensor run() {
    for (size_t i = 0; i < x_.size(); ++i)
      if (isBatched(i) && operandRole(node_.op, i) == OperandRole::Size)
        throw Error(ErrorKind::LatentBranch, "a size must be the same in every step and state");
    return primitive(node_.op).kind == OpKind::Elementwise ? elementwise() : structured();
  }

private:
  bool isBatched(size_t i) const { return x_[i].rank() > node_.operands[i].rank(); }
  Tensor withLead(size_t i) const {
    return isBatched(i) ? x_[i] : padAfter(x_[i], 0, lead_ + x_[i].rank());
  }
  Tensor inFull(size_t i) const { return expand(x_[i], batch_ + node_.operands[i].shape()); }
  Shape resultShape() const { return x_[0].shape().first(lead_) + node_.shape; }

  /// The attributes, of which the first `count` are axes.
  std::vector<int64_t> movedAxes(size_t count) const {
    std::vector<int64_t> attributes = node_.attributes;
    for (size_t i = 0; i < count; ++i)
      attributes[i] += lead_;
    return attributes;
  }

  Tensor elementwise() {
    for (size_t i = 0; i < x_.size(); ++i)
      if (isBatched(i))
        x_[i] = padAfter(x_[i], lead_, node_.shape.rank());
    return reapply(node_, x_);
  }

  Tensor structured() {
    switch (node_.op) {
    case Op::Broadcast:
      return expand(padAfter(x_[0], lead_, node_.shape.rank()), resultShape());
    case Op::Reshape:
      return reshape(x_[0], resultShape());
    case Op::Transpose: {
      std::vector<int64_t> order(lead_);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::copy(movedAxes(node_.attributes.size()), std::back_inserter(order));
      return permute(x_[0], order);
    }
    case Op::Slice:
    case Op::Cumsum:
      return apply(node_.op, x_, movedAxes(1));
    case Op::Sum:
    case Op::Prod:
    case Op::Max:
      return apply(node_.op, x_, movedAxes(node_.attributes.size()));
    case Op::Assemble:
      for (size_t i = 1; i < x_.size(); i += 2)
        x_[i] = inFull(i);
      return apply(node_.op, x_, movedAxes(1));
    case Op::Gather:
      return apply(node_.op, {withLead(0), withLead(1)}, movedAxes(1));
    case Op::ScatterAdd: {
      std::vector<Tensor> operands{inFull(0), withLead(1)};
      std::ranges::copy(batch_ + node_.shape, std::back_inserter(operands));
      return apply(node_.op, operands, movedAxes(1));
    }
    case Op::SolveTriangular:
      return solveTriangular(x_[0], inFull(1), {.transpose = node_.attributes[0] != 0});
    case Op::Recurrence:
      return recurrence();
    default:
      // Any other kernel takes one batch shape in all its operands.
      for (size_t i = 0; i < x_.size(); ++i)
        x_[i] = inFull(i);
      return apply(node_.op, x_, node_.attributes);
    }
  }

  /// Moves the first `count` axes behind the `past` that follow them.
  static Tensor rotate(const Tensor &x, int64_t count, int64_t past) {
    std::vector<int64_t> order(x.rank());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin(), order.begin() + count, order.begin() + count + past);
    return permute(x, order);
  }

  /// One loop serves the whole batch, whose axes go after that of the steps.
  Tensor recurrence() {
    const Body &old = *node_.body;
    x_[0] = inFull(0);
    Body body{makeStepValue(x_[0].dtype(), x_[0].shape())};
    Batcher inBody(batch_);
    inBody.replace(old.carry, body.carry);
    for (size_t i = Body::firstInput; i < x_.size(); ++i) {
      if (isBatched(i))
        x_[i] = rotate(x_[i], lead_, 1);
      body.inputs.push_back(makeStepValue(x_[i].dtype(), x_[i].shape().last(x_[i].rank() - 1)));
      inBody.replace(old.inputs[i - Body::firstInput], body.inputs.back());
    }
    body.next = inBody.expanded(old.next);
    return rotate(apply(node_.op, x_, node_.attributes, std::make_shared<Body>(body)), 1, lead_);
  }

  const Node &node_;
  std::vector<Tensor> x_;
  const Shape &batch_;
  int64_t lead_;
};

} // namespace

Tensor padAfter(const Tensor &x, int64_t lead, int64_t rank) {
  int64_t own = x.rank() - lead;
  return reshape(x, x.shape().first(lead) + Shape(std::vector<int64_t>(rank - own, 1)) +
                        x.shape().last(own));
}

Tensor applyBatched(const Node &node, std::vector<Tensor> operands, const Shape &batch) {
  if (std::ranges::equal(operands, node.operands, {}, &Tensor::rank, &Tensor::rank))
    return reapply(node, std::move(operands));
  LocationScope scope(node.location);
  return Lifting(node, std::move(operands), batch).run();
}

Tensor Batcher::expanded(const Tensor &x) { return expand((*this)(x), batch_ + x.shape()); }

Tensor Batcher::rebuild(const Tensor &tensor, std::vector<Tensor> operands) {
  const Node &node = nodeOf(tensor);
  if (operands.empty() || std::ranges::equal(operands, node.operands, {}, rawNode, rawNode))
    return tensor;
  return applyBatched(node, std::move(operands), batch_);
}

} // namespace ppl::detail
