#include "Distributions/StandardForm.h"

#include "ppl/Distributions/Description.h"
#include "ppl/Tensor/Operations.h"

#include <map>

namespace ppl::detail {

namespace {

class Arguments {
public:
  explicit Arguments(const Description &description) {
    for (const Argument &argument : description.arguments)
      if (const auto *tensor = std::get_if<Tensor>(&argument.value))
        tensors_[argument.name] = *tensor;
  }
  bool has(const std::string &name) const { return tensors_.contains(name); }
  const Tensor &operator[](const std::string &name) const { return tensors_.at(name); }

private:
  std::map<std::string, Tensor> tensors_;
};

using A = const Arguments &;

StandardForm onLine(A a) { return {a["loc"], a["scale"]}; }

StandardForm ofVector(A a) {
  return {.loc = a["loc"],
          .scale = a.has("scale_tril") ? a["scale_tril"] : cholesky(a["covariance_matrix"]),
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
StandardForm ofTruncated(A a) {
  const Tensor &loc = a["loc"], &scale = a["scale"];
  const Tensor hasLow = isFinite(a["low"]), hasHigh = isFinite(a["high"]);
  // A typical distance, in scales: that of loc if it is well inside, and its inverse if outside.
  auto typical = [&](const Tensor &inside) {
    const Tensor far = (abs(inside / scale) + sqrt(square(inside / scale) + 4.0)) / 2;
    return where(inside > 0, far, 1.0 / far);
  };
  const Tensor above = typical(loc - where(hasLow, a["low"], 0.0));
  const Tensor below = typical(where(hasHigh, a["high"], 0.0) - loc);
  const Tensor variance = where(hasLow, 1.0 / square(1.0 + above), 0.0) +
                          where(hasHigh, 1.0 / square(1.0 + below), 0.0);
  const Tensor ratio = where(hasLow && hasHigh, above / below, scale * where(hasLow, above, below));
  return {where(hasLow || hasHigh, log(ratio), loc),
          sqrt(where(hasLow || hasHigh, variance, square(scale)))};
}

/// So wide that it stands for no prior, and yet keeps a matrix of precisions from being singular.
constexpr double flatScale = 1e6;

using F = StandardForm;

const std::map<std::string, StandardForm (*)(A)> families = {
    {"Beta", [](A a) { return ofShare(a["concentration1"], a["concentration0"]); }},
    {"Cauchy", onLine},
    {"Dirichlet", ofSimplex},
    {"Exponential", [](A a) { return F{-log(a["rate"]), 1.0}; }},
    {"Gamma",
     [](A a) { return F{log(a["concentration"] / a["rate"]), 1 / sqrt(a["concentration"])}; }},
    {"Gumbel", onLine},
    {"HalfCauchy", [](A a) { return F{log(a["scale"]), 1.0}; }},
    {"HalfNormal", [](A a) { return F{log(a["scale"]), 1.0}; }},
    {"ImproperUniform", [](A) { return F{0.0, flatScale}; }},
    {"InverseGamma",
     [](A a) { return F{log(a["rate"] / a["concentration"]), 1 / sqrt(a["concentration"])}; }},
    {"Laplace", onLine},
    {"LogNormal", [](A a) { return normal(onLine(a), /*isLogarithmic=*/true); }},
    {"Logistic", onLine},
    {"MultivariateNormal", [](A a) { return normal(ofVector(a)); }},
    {"MultivariateStudentT", ofVector},
    {"Normal", [](A a) { return normal(onLine(a)); }},
    {"StudentT", onLine},
    {"TruncatedNormal", ofTruncated},
    {"Weibull", [](A a) { return F{log(a["scale"]), 1 / a["concentration"]}; }},
};

} // namespace

std::optional<StandardForm> StandardForm::of(const Distribution &distribution) {
  const Description description = distribution.describe();
  if (description.name == "Expanded" || description.name == "Independent")
    return of(std::get<Distribution>(description.arguments.front().value));
  const auto found = families.find(description.name);
  return found == families.end() ? std::nullopt
                                 : std::optional(found->second(Arguments(description)));
}

Tensor StandardForm::residual(const Tensor &coordinate) const {
  return isVector ? squeeze(solveTriangular(scale, unsqueeze(coordinate - loc, -1)), -1)
                  : (coordinate - loc) / scale;
}

} // namespace ppl::detail
