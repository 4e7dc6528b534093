#include "Distributions/Families/Parametric.h"
#include "Distributions/LogSpace.h"
#include "Distributions/Noise.h"
#include "Tensor/Primitives/Routines.h"
#include "ppl/Distributions/Families.h"

#include <numbers>

namespace ppl {

using namespace detail;
using std::numbers::pi;

namespace {

class VonMisesFamily final : public Parametric {
public:
  VonMisesFamily(const Tensor &loc, const Tensor &concentration)
      : Parametric("VonMises", {{"loc", domains::number, loc},
                                {"concentration", domains::finitePositive, concentration}}) {}

  Constraint support() const override { return real; }
  Tensor logDensity(const Tensor &x) const override {
    return logKernel(concentration(), x - loc()) - logNormaliser();
  }
  /// That of a draw, and so from -π to π.
  Tensor logTail(const Tensor &x, Tail tail) const override {
    const Tensor angle = clamp(x, -pi, pi) - loc();
    const Tensor logarithm =
        fromLesserTail(logMassOfArc(-pi - loc(), angle), logMassOfArc(angle, pi - loc()), tail);
    return where(isNan(x), x, logarithm);
  }
  Tensor draw(const Shape &batch) const override {
    const Tensor angle = loc() + noise::vonMises(concentration(), batch);
    return angle - 2 * pi * floor(angle / (2 * pi) + 0.5);
  }

private:
  const Tensor &loc() const { return parameter(0); }
  const Tensor &concentration() const { return parameter(1); }
  /// κ (cos d - 1), in a form that does not cancel.
  static Tensor logKernel(const Tensor &kappa, const Tensor &d) {
    return -2.0 * kappa * square(sin(0.5 * d));
  }
  Tensor logNormaliser() const {
    return call(Routine::LogScaledBessel, {concentration()}) + 2 * logSqrtTwoPi;
  }

  // An arc of at most a turn meets three half turns, on each of which the density falls with the
  // distance from the mode. Each part is integrated only as far as it counts.
  Tensor logMassOfArc(const Tensor &from, const Tensor &to) const {
    const Tensor kappa = unsqueeze(concentration(), -1);
    const Tensor half = floor(unsqueeze(from, -1) / pi) + arange(3), isEven = half % 2 == 0;
    const Tensor start = maximum(unsqueeze(from, -1) - pi * half, 0.0);
    const Tensor end = minimum(unsqueeze(to, -1) - pi * half, pi);
    const Tensor near = where(isEven, start, pi - end);
    const Tensor level = square(sin(0.5 * near)) + 0.5 * negligibleLog / kappa;
    const Tensor reach = where(level < 1.0, detach(2.0 * asin(sqrt(level)) - near), infinity);
    const Tensor parts =
        logIntegral([&](const Tensor &d) { return logKernel(unsqueeze(kappa, -1), d); }, near,
                    minimum(end - start, reach));
    return logsumexp(where(end > start, parts, -infinity), -1) - logNormaliser();
  }
};

} // namespace

VonMises::VonMises(const Operand &loc, const Operand &concentration)
    : Distribution(makeFamily<VonMisesFamily>(loc, concentration)) {}

} // namespace ppl
