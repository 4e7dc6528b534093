#pragma once

// The bijections behind bijectTo(). Each takes the constraint that it maps onto.

#include "Distributions/Supports/Constraints.h"
#include "ppl/Distributions/Description.h"

namespace ppl::detail {

/// A transform that is known by its codomain.
class Bijection : public TransformRule {
public:
  explicit Bijection(Constraint codomain) : codomain_(std::move(codomain)) {}

  Description describe() const final { return {"biject_to", {{"constraint", codomain_}}}; }
  Constraint codomain() const final { return codomain_; }

private:
  Constraint codomain_;
};

Transform rangeBijection(const Constraint &range, const Bounds &bounds);
Transform halfLineBijection(const Constraint &halfLine, const Tensor &bound,
                            const Tensor &direction);
Transform independentBijection(const Constraint &independent, const Transform &base, int64_t dims);

Transform simplexBijection();
Transform orderedBijection();
Transform positiveOrderedBijection();
Transform lowerCholeskyBijection();
Transform corrCholeskyBijection();
Transform positiveDefiniteBijection();
Transform corrMatrixBijection();
Transform zeroSumBijection(const Constraint &zeroSum);

} // namespace ppl::detail
