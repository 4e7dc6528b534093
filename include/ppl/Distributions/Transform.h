#pragma once

#include "ppl/Distributions/Constraint.h"

namespace ppl {

struct Requirement;

/// What a Transform does. Its methods are written in Tensor operations, never read the numbers in
/// a tensor, and may be called from many threads. Their tensors are real, and have shapes that
/// forwardShape() or inverseShape() accepts.
class TransformRule {
public:
  TransformRule() = default;
  TransformRule(const TransformRule &) = delete;
  TransformRule &operator=(const TransformRule &) = delete;
  virtual ~TransformRule() = default;

  /// Its name, and the tensors that it was made from.
  virtual Description describe() const = 0;
  /// Down to inverseShape(), these are as in Transform.
  virtual Tensor forward(const Tensor &x) const = 0;
  virtual Tensor inverse(const Tensor &y) const = 0;
  /// In any shape that broadcasts to the batch shape.
  virtual Tensor logDetJacobian(const Tensor &x) const = 0;
  virtual Constraint codomain() const = 0;
  virtual int64_t domainEventRank() const { return 0; }
  /// By default the shape stays as it is.
  virtual Shape forwardShape(const Shape &shape) const { return shape; }
  virtual Shape inverseShape(const Shape &shape) const { return shape; }
  /// A set that holds the image of `domain`, which has the domain's event rank. The tighter it is,
  /// the less of a sampler's space has no density. By default, the whole codomain.
  virtual Constraint image(const Constraint &domain) const;
  /// What the parameters must satisfy. By default, nothing.
  virtual std::vector<Requirement> requirements() const;
  /// For a map of numbers, a boolean that says whether it increases. By default, whether forward()
  /// is no less at 1 than at 0.
  virtual Tensor increases() const;
};

/// A differentiable bijection from unconstrained reals x to values y in its codomain. It is
/// immutable and cheap to copy, and acts on each event of a batch.
class Transform {
public:
  explicit Transform(std::shared_ptr<const TransformRule> rule);

  /// y from x.
  Tensor forward(const Operand &x) const;
  /// Means nothing outside the codomain.
  Tensor inverse(const Operand &y) const;
  /// log |det dy/dx| over the free coordinates of y, in the batch shape.
  Tensor logDetJacobian(const Operand &x) const;

  /// The shape of y for an x of this shape, and the reverse. They throw ErrorKind::ShapeMismatch
  /// if there is none.
  Shape forwardShape(const Shape &shape) const;
  Shape inverseShape(const Shape &shape) const;
  /// The number of trailing axes in one event of x, and in one of y.
  int64_t domainEventRank() const { return rule_->domainEventRank(); }
  int64_t codomainEventRank() const { return codomain().eventRank(); }
  Constraint codomain() const { return rule_->codomain(); }

  Description describe() const;
  const TransformRule &rule() const { return *rule_; }

private:
  std::shared_ptr<const TransformRule> rule_;
};

/// loc + scale x. The scale may be negative, but not zero.
class AffineTransform : public Transform {
public:
  AffineTransform(const Operand &loc, const Operand &scale);
};

/// exp(x), onto the positive numbers.
class ExpTransform : public Transform {
public:
  ExpTransform();
};

/// sigmoid(x), onto the unit interval.
class SigmoidTransform : public Transform {
public:
  SigmoidTransform();
};

/// The bijection from unconstrained reals onto the interior of a set. Throws
/// ErrorKind::Unsupported for a discrete one.
Transform bijectTo(const Constraint &constraint);

} // namespace ppl
