#include "Distributions/StandardForm.h"

#include "Distributions/Axes.h"
#include "Distributions/Supports/Constraints.h"
#include "ppl/Distributions/Description.h"
#include "ppl/Tensor/Operations.h"

#include <map>

namespace ppl::detail {

namespace {

class Arguments {
public:
  Arguments(const Description &description, int64_t eventRank) : eventRank_(eventRank) {
    for (const Argument &argument : description.arguments)
      if (const auto *tensor = std::get_if<Tensor>(&argument.value))
        tensors_[argument.name] = *tensor;
  }
  /// A parameter that is one number for each event, against the axes of that.
  Tensor byEvent(const std::string &name) const {
    return withTrailingAxes((*this)[name], eventRank_);
  }
  bool has(const std::string &name) const { return tensors_.contains(name); }
  const Tensor &operator[](const std::string &name) const { return tensors_.at(name); }

private:
  std::map<std::string, Tensor> tensors_;
  int64_t eventRank_;
};

using A = const Arguments &;

StandardForm onLine(A a) { return {a["loc"], a["scale"]}; }

/// The lower factor of the inverse of a matrix is the inverse of its upper one, transposed.
Tensor factorOfInverse(const Tensor &matrix) {
  auto turned = [](const Tensor &x) { return flip(flip(x, -1), -2); };
  return solveTriangular(transpose(turned(cholesky(turned(matrix)))), eye(matrix.size(-1)));
}

StandardForm ofVector(A a) {
  return {.loc = a["loc"],
          .scale = a.has("scale_tril")          ? a["scale_tril"]
                   : a.has("covariance_matrix") ? cholesky(a["covariance_matrix"])
                                                : factorOfInverse(a["precision_matrix"]),
          .isVector = true};
}

StandardForm normal(StandardForm form, bool isLogarithmic = false) {
  form.isNormal = true;
  form.isLogarithmic = isLogarithmic;
  return form;
}

/// The logit of a beta variable.
StandardForm ofShare(const Tensor &ones, const Tensor &zeros) {
  return {log(ones / zeros), sqrt(1.0 / ones + 1.0 / zeros)};
}

/// Each piece that is broken off the stick is an independent share of what is left.
StandardForm ofSimplex(A a) {
  const Tensor &all = a["concentration"];
  const Size pieces = all.size(-1) - 1;
  StandardForm form =
      ofShare(slice(all, -1, 0, pieces), slice(flip(cumsum(flip(all, -1)), -1), -1, 1));
  form.loc += log(Tensor(pieces) - arange(pieces));
  return form;
}

/// The coordinate is made of the logarithms of the distances to the finite bounds.
StandardForm ofTruncated(const Tensor &loc, const Tensor &scale, const Tensor &low,
                         const Tensor &high) {
  const Tensor hasLow = isFinite(low), hasHigh = isFinite(high);
  // A typical distance, in scales: that of loc if it is well inside, and its inverse if outside.
  auto typical = [&](const Tensor &inside) {
    const Tensor far = (abs(inside / scale) + sqrt(square(inside / scale) + 4.0)) / 2;
    return where(inside > 0, far, 1.0 / far);
  };
  const Tensor above = typical(loc - where(hasLow, low, 0.0));
  const Tensor below = typical(where(hasHigh, high, 0.0) - loc);
  const Tensor variance = where(hasLow, 1.0 / square(1.0 + above), 0.0) +
                          where(hasHigh, 1.0 / square(1.0 + below), 0.0);
  const Tensor ratio = where(hasLow && hasHigh, above / below, scale * where(hasLow, above, below));
  return {where(hasLow || hasHigh, log(ratio), loc),
          sqrt(where(hasLow || hasHigh, variance, square(scale)))};
}

/// That of a base on the whole line, between the bounds of the result.
std::optional<StandardForm> ofTruncation(const Description &description,
                                         const Distribution &result) {
  const auto &base = std::get<Distribution>(description.arguments.front().value);
  const std::optional<StandardForm> form = StandardForm::of(base);
  if (!form || !isUnconstrained(base.support()))
    return std::nullopt;
  const Bounds bounds = extentOf(result.support());
  return ofTruncated(form->loc, form->scale, bounds.lower, bounds.upper);
}

/// So wide that it stands for no prior, and yet keeps a matrix of precisions from being singular.
constexpr double flatScale = 1e6;

using F = StandardForm;

const std::map<std::string, StandardForm (*)(A)> families = {
    {"Beta", [](A a) { return ofShare(a["concentration1"], a["concentration0"]); }},
    {"BetaProportion",
     [](A a) {
       return ofShare(a["mean"] * a["concentration"], (1 - a["mean"]) * a["concentration"]);
     }},
    {"CAR", [](A a) { return F{a["loc"], 1 / sqrt(a.byEvent("conditional_precision"))}; }},
    {"Cauchy", onLine},
    {"Dirichlet", ofSimplex},
    {"Exponential", [](A a) { return F{-log(a["rate"]), 1.0}; }},
    {"Gamma",
     [](A a) { return F{log(a["concentration"] / a["rate"]), 1 / sqrt(a["concentration"])}; }},
    {"Gumbel", onLine},
    {"HalfCauchy", [](A a) { return F{log(a["scale"]), 1.0}; }},
    {"HalfNormal", [](A a) { return F{log(a["scale"]), 1.0}; }},
    {"ICAR", [](A a) { return F{0.0, a.byEvent("scale")}; }},
    {"ImproperUniform", [](A) { return F{0.0, flatScale}; }},
    {"InverseGamma",
     [](A a) { return F{log(a["rate"] / a["concentration"]), 1 / sqrt(a["concentration"])}; }},
    {"Laplace", onLine},
    {"LogLogistic", [](A a) { return F{log(a["scale"]), 1 / a["concentration"]}; }},
    {"LogNormal", [](A a) { return normal(onLine(a), /*isLogarithmic=*/true); }},
    {"Logistic", onLine},
    {"MultivariateNormal", [](A a) { return normal(ofVector(a)); }},
    {"MultivariateStudentT", ofVector},
    {"Normal", [](A a) { return normal(onLine(a)); }},
    {"SkewNormal", onLine},
    {"StudentT", onLine},
    {"TruncatedNormal", [](A a) { return ofTruncated(a["loc"], a["scale"], a["low"], a["high"]); }},
    {"Weibull", [](A a) { return F{log(a["scale"]), 1 / a["concentration"]}; }},
    {"ZeroSumNormal", [](A a) { return F{0.0, a.byEvent("scale")}; }},
};

} // namespace

std::optional<StandardForm> StandardForm::of(const Distribution &distribution) {
  const Description description = distribution.describe();
  if (description.name == "Expanded" || description.name == "Independent")
    return of(std::get<Distribution>(description.arguments.front().value));
  if (description.name == "Truncated")
    return ofTruncation(description, distribution);
  const auto found = families.find(description.name);
  return found == families.end()
             ? std::nullopt
             : std::optional(found->second(Arguments(description, distribution.eventRank())));
}

Tensor StandardForm::residual(const Tensor &coordinate) const {
  return isVector ? squeeze(solveTriangular(scale, unsqueeze(coordinate - loc, -1)), -1)
                  : (coordinate - loc) / scale;
}

} // namespace ppl::detail
