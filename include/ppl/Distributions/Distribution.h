#pragma once

#include "ppl/Distributions/Requirement.h"

#include <atomic>

namespace ppl {

/// The values up to and including a point, or those above it.
enum class Tail : uint8_t { Lower, Upper };

/// What a Distribution does: a family together with its parameters. Derive from it to add one.
///
/// The methods are written in Tensor operations and never read the numbers in a tensor or convert a
/// Size: the compiler runs them on abstract tensors. A draw() that must do so works only eagerly.
/// They may be called from many threads. A constructor checks shapes only, and does not expand its
/// parameters.
class Family {
public:
  explicit Family(Shape batchShape, Shape eventShape = {})
      : batchShape_(std::move(batchShape)), eventShape_(std::move(eventShape)) {}
  Family(const Family &) = delete;
  Family &operator=(const Family &) = delete;
  virtual ~Family() = default;

  const Shape &batchShape() const { return batchShape_; }
  const Shape &eventShape() const { return eventShape_; }

  /// A view of a string literal.
  virtual std::string_view name() const = 0;
  /// That name, and the tensors that it was made from.
  virtual Description describe() const = 0;
  /// Its event rank is the rank of the event shape.
  virtual Constraint support() const = 0;
  /// The bare formula, which may assume valid parameters and a value in the support, but must not
  /// throw for others. The value is real or integer, and ends in the event shape. The result may
  /// have any shape that broadcasts to the batch shapes of the two.
  virtual Tensor logDensity(const Tensor &value) const = 0;
  /// Independent draws of shape `batch` + eventShape(). batchShape() broadcasts to `batch`.
  virtual Tensor draw(const Shape &batch) const = 0;
  /// What the parameters must satisfy.
  virtual std::vector<Requirement> requirements() const = 0;

  /// What a value must satisfy. By default, that it lies in the support.
  virtual std::vector<Requirement> valueRequirements(const Tensor &value) const;
  /// Whether draw() is differentiable in the parameters.
  virtual bool hasRsample() const { return false; }
  /// That of a draw.
  virtual DType dtype() const { return DType::Real; }
  /// Whether supportValues() is overridden.
  virtual bool hasEnumerateSupport() const { return false; }
  /// The values of a finite support, of shape [count] + eventShape(). By default this throws.
  virtual Tensor supportValues() const;
  /// The only possible value, if there is one, in a shape that broadcasts to that of a draw.
  virtual std::optional<Tensor> point() const { return std::nullopt; }
  /// The log probability of a tail, for scalar events. Like logDensity(), it may assume valid
  /// parameters, and a real value strictly between the bounds of the support or, if that is
  /// discrete, a whole number in it other than the greatest. By default it sums over
  /// supportValues(), and throws if there are none.
  virtual Tensor logTail(const Tensor &value, Tail tail) const;
  /// The value whose tail has this probability, which is from 0 to 1. By default this throws.
  virtual Tensor quantile(const Tensor &probability, Tail tail) const;

private:
  friend class Distribution;

  Shape batchShape_;
  Shape eventShape_;
  /// Set once the parameters have been found valid, if no data can change that.
  mutable std::atomic<bool> knownValid_ = false;
};

/// The terms of a gradient estimator of the ELBO. One that does not apply is the scalar 0.
struct ScoreParts {
  /// The log probability, if draws are reparameterised.
  Tensor entropyTerm;
  Tensor logProb;
  /// The log probability, if they are not. As in Pyro, neither a scale nor a mask applies to it,
  /// but under a false mask it is 0 where it would not be finite.
  Tensor scoreFunction;
};

/// A batch of independent distributions over events. It is immutable and cheap to copy; Normal and
/// its kin only add constructors, so they can be copied to a Distribution without loss.
///
/// Where a method takes a `mask`, that is a boolean that broadcasts against the batch shape, and
/// an undefined tensor stands for none. An element under a false mask, whether this one or one
/// from mask(), scores exactly zero and raises no error, even if it or its parameters are NaN.
class Distribution {
public:
  /// An undefined distribution. Any use but assignment and defined() is an error.
  Distribution() = default;
  explicit Distribution(std::shared_ptr<const Family> family) : family_(std::move(family)) {}

  bool defined() const { return family_ != nullptr; }
  const Family &family() const;
  std::string_view name() const { return family().name(); }
  Description describe() const;

  const Shape &batchShape() const { return family().batchShape(); }
  const Shape &eventShape() const { return family().eventShape(); }
  int64_t eventRank() const { return eventShape().rank(); }
  /// The shape of a draw: sampleShape + batchShape() + eventShape().
  Shape shape(const Shape &sampleShape = {}) const;
  /// The dtype of a draw.
  DType dtype() const { return family().dtype(); }
  Constraint support() const { return family().support(); }

  /// The log density or mass, in the batch shape broadcast with the value's and the mask's. It is
  /// -inf outside the support. An invalid parameter throws ErrorKind::BadParameter or, if it is
  /// abstract, gives -inf.
  Tensor logProb(const Operand &value, const Tensor &mask = {}) const;
  /// logProb() for valid parameters and a value in the support; neither is checked or guarded.
  Tensor logDensity(const Operand &value) const;
  /// logProb(), and the parts that it plays in a gradient estimator.
  ScoreParts scoreParts(const Operand &value, const Tensor &mask = {}) const;

  /// P(X <= value), for any real value, in the batch shape broadcast with the value's. An invalid
  /// parameter throws ErrorKind::BadParameter or, if it is abstract, gives NaN. A family that has
  /// no distribution function throws ErrorKind::Unsupported. mask() does not change the result.
  Tensor cdf(const Operand &value) const;
  /// log P(X <= value) and log P(X > value), likewise. They stay accurate far into both tails.
  Tensor logCdf(const Operand &value) const;
  Tensor logSurvival(const Operand &value) const;
  /// The inverse of cdf(), likewise. It is NaN for a probability that is not from 0 to 1.
  Tensor icdf(const Operand &probability) const;

  /// Draws from this thread's random state, with no gradient. An invalid parameter throws
  /// ErrorKind::BadParameter. While a model is being compiled, a draw throws
  /// ErrorKind::UnrecordedDraw.
  Tensor sample(const Shape &sampleShape = {}, const Tensor &mask = {}) const;
  /// sample(), differentiable in the parameters. Throws ErrorKind::Unsupported unless hasRsample().
  Tensor rsample(const Shape &sampleShape = {}, const Tensor &mask = {}) const;
  bool hasRsample() const { return family().hasRsample(); }

  bool hasEnumerateSupport() const { return family().hasEnumerateSupport(); }
  /// Every value of a finite support, along a new first axis. The batch axes follow, with size 1
  /// unless `expand` is set. Throws ErrorKind::Unsupported unless hasEnumerateSupport().
  Tensor enumerateSupport(bool expand = true) const;
  /// The value of a Delta, through any wrappers, in the shape of a draw.
  std::optional<Tensor> point() const;

  /// What the parameters must satisfy, with masked elements excused.
  std::vector<Requirement> requirements(const Tensor &mask = {}) const;
  /// What a value must satisfy to lie in the support, with masked elements excused. Throws
  /// ErrorKind::ShapeMismatch if the value does not fit the event or the batch shape.
  std::vector<Requirement> valueRequirements(const Operand &value, const Tensor &mask = {}) const;
  /// Enforces requirements(mask). It costs next to nothing when repeated on constants.
  void validate(const Tensor &mask = {}) const;
  /// Enforces valueRequirements(value, mask).
  void validateValue(const Operand &value, const Tensor &mask = {}) const;

  /// The same with a wider batch shape, to which the present one must broadcast.
  Distribution expand(const Shape &batchShape) const;
  /// expand(sampleShape + batchShape()).
  Distribution expandBy(const Shape &sampleShape) const;
  /// Moves the last `dims` batch axes, or all of them, into the event. A negative number undoes
  /// an earlier call.
  Distribution toEvent(std::optional<int64_t> dims = {}) const;
  /// Scores zero wherever the mask, a bool or a boolean tensor, is false.
  Distribution mask(const Operand &mask) const;
  /// Keeps the density and narrows the support, without renormalising. If the constraint spans
  /// more axes than the event does, batch axes move into the event, as with toEvent(). Draws are
  /// exact, by sorting or by rejection, and throw ErrorKind::Unsupported if too few are accepted.
  Distribution withSupport(const Constraint &support) const;

private:
  Tensor guard(const Tensor &mask) const;

  std::shared_ptr<const Family> family_;
};

} // namespace ppl
