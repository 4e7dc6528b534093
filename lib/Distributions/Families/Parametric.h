#pragma once

// The base of the built-in families: from a list of parameters it derives the batch shape, the
// description and the requirements.

#include "Distributions/Axes.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Distributions/Description.h"

namespace ppl::detail {

/// The values that a parameter may take.
struct Domain {
  /// The number of trailing axes that the test reduces.
  int64_t eventRank = 0;
  /// Completes "the parameter must be ...".
  std::string_view expectation;
  /// Whether the density is NaN or -inf at infinity. That is then ruled out by a requirement of its
  /// own, which compiled code can skip.
  bool finite = false;
  bool onlyNan = false;
  /// Null if the family tests the parameter itself.
  Tensor (*test)(const Tensor &) = nullptr;
};

namespace domains {
extern const Domain number;
extern const Domain positive;
extern const Domain finitePositive;
extern const Domain finiteNonnegative;
extern const Domain probability;
extern const Domain count;
extern const Domain finite;
extern const Domain choleskyFactor;
/// For a parameter that needs no test, or one that involves other parameters.
extern const Domain unchecked;
} // namespace domains

struct Parameter {
  /// Casts the value to real.
  Parameter(std::string_view name, const Domain &domain, const Tensor &value, int64_t eventRank = 0)
      : name(name), domain(&domain), value(asReal(value)), eventRank(eventRank) {}

  std::string_view name;
  const Domain *domain;
  Tensor value;
  /// The number of trailing axes that are not batch axes.
  int64_t eventRank;
};

/// What the domains of some parameters of a family ask.
std::vector<Requirement> requirementsOf(std::string_view family,
                                        std::span<const Parameter> parameters);
/// The shape to which their batch axes broadcast. Throws ErrorKind::ShapeMismatch if there is none.
Shape batchShapeOf(std::string_view family, std::initializer_list<Parameter> parameters);

class Parametric : public Family {
public:
  /// Throws ErrorKind::ShapeMismatch unless the batch axes of the parameters broadcast together.
  Parametric(std::string_view name, std::initializer_list<Parameter> parameters,
             Shape eventShape = {});

  std::string_view name() const final { return name_; }
  Description describe() const override;
  std::vector<Requirement> requirements() const override;

protected:
  const Tensor &parameter(size_t position) const { return parameters_[position].value; }
  /// A requirement that the whole event of the parameter at `position` meets an expectation.
  Requirement require(size_t position, std::string_view expectation, Tensor holds) const;

private:
  std::string_view name_;
  std::vector<Parameter> parameters_;
};

/// The last `eventRank` sizes of a parameter. Throws ErrorKind::ShapeMismatch if it has fewer.
Shape eventShapeOf(std::string_view family, std::string_view name, const Tensor &value,
                   int64_t eventRank);

/// The same for square matrices.
Shape sidesOf(std::string_view family, std::string_view name, const Tensor &value);

/// A size as an argument: a number, or a tensor if it is symbolic.
Argument sizeArgument(std::string name, const Size &size);

/// Makes a family, with errors pointing at the line that gave its first argument.
template <class F, class... Rest>
std::shared_ptr<const Family> makeFamily(const Operand &first, const Rest &...rest) {
  LocationScope scope(first);
  return std::make_shared<F>(first, rest...);
}

/// The least positive normal number. Draws that must be positive are kept at or above it.
inline constexpr double tiny = std::numeric_limits<double>::min();
/// These clamp a draw that overflowed or underflowed to where its density is finite.
Tensor finite(const Tensor &x);
Tensor positiveAndFinite(const Tensor &x);

inline constexpr double logPi = 1.1447298858494001741;
/// log √(2π)
inline constexpr double logSqrtTwoPi = 0.91893853320467274178;

} // namespace ppl::detail
