#pragma once

#include "ppl/Tensor/Integer.h"
#include "ppl/Tensor/Tensor.h"

#include <string_view>

namespace ppl {

class Constraint;
class Transform;
struct Description;

/// What a Constraint does. Its methods are written in Tensor operations, never read the numbers in
/// a tensor, and may be called from many threads.
class ConstraintRule {
public:
  constexpr ConstraintRule() = default;
  ConstraintRule(const ConstraintRule &) = delete;
  ConstraintRule &operator=(const ConstraintRule &) = delete;
  virtual ~ConstraintRule() = default;

  /// Its name, and the tensors that it was made from.
  virtual Description describe() const = 0;
  /// The next four are as in Constraint. The value to check has at least eventRank() axes.
  virtual std::string phrase() const = 0;
  virtual Tensor check(const Tensor &value) const = 0;
  virtual int64_t eventRank() const { return 0; }
  virtual bool isDiscrete() const { return false; }
  /// See bijectTo(). `self` is a handle on this rule. By default there is none, and this throws.
  virtual Transform bijection(const Constraint &self) const;
};

/// A set of values: the support of a distribution, or the range of a parameter. It is immutable
/// and cheap to copy. No set holds NaN or an infinity.
class Constraint {
public:
  explicit Constraint(std::shared_ptr<const ConstraintRule> rule);
  /// For a rule with static storage. Such a constraint is usable before main() begins.
  constexpr explicit Constraint(const ConstraintRule *rule) : rule_(rule) {}

  /// Whether each event of `value` is in the set: a boolean without the last eventRank() axes.
  /// Sums, norms and symmetry are allowed an error of 1e-6.
  Tensor check(const Operand &value) const;
  /// The number of trailing axes that one member spans: 0 for numbers, 1 for vectors.
  int64_t eventRank() const { return rule_->eventRank(); }
  /// Whether it holds only whole numbers, and so has no bijection.
  bool isDiscrete() const { return rule_->isDiscrete(); }

  /// Completes "the value must be ...", as "positive" does.
  std::string phrase() const { return rule_->phrase(); }
  /// The name in IR files, such as "unit_interval".
  std::string name() const;
  Description describe() const;
  const ConstraintRule &rule() const { return *rule_; }

private:
  const ConstraintRule *rule_;
  std::shared_ptr<const ConstraintRule> owner_;
};

// Numbers. Bounds broadcast against the value.
extern const Constraint real;
extern const Constraint positive;
extern const Constraint nonnegative;
/// Intervals include both ends. A bound may be infinite.
extern const Constraint unitInterval;
Constraint interval(const Operand &lowerBound, const Operand &upperBound);
Constraint greaterThan(const Operand &lowerBound);
Constraint greaterThanEq(const Operand &lowerBound);
Constraint lessThan(const Operand &upperBound);
Constraint lessThanEq(const Operand &upperBound);

// Whole numbers, of any dtype.
/// 0 and 1.
extern const Constraint boolean;
extern const Constraint nonnegativeInteger;
Constraint integerInterval(const Operand &lowerBound, const Operand &upperBound);

// Vectors.
extern const Constraint realVector;
/// Nonnegative, with sum 1.
extern const Constraint simplex;
/// Strictly increasing.
extern const Constraint ordered;
extern const Constraint positiveOrdered;
/// Arrays whose sums along each of the last `dims` axes are 0.
template <class = void>
Constraint zeroSum(int64_t dims = 1);

// Square matrices.
/// Lower triangular, with a positive diagonal.
extern const Constraint lowerCholesky;
/// Lower Cholesky factors whose rows have norm 1.
extern const Constraint corrCholesky;
/// Symmetric and positive definite.
extern const Constraint positiveDefinite;
/// The same, with ones on the diagonal.
extern const Constraint corrMatrix;

/// Arrays of `dims` more axes, all of whose parts are in `base`.
Constraint independent(const Constraint &base, int64_t dims);

} // namespace ppl
