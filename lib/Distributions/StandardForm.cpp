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

Tensor itself(const Tensor &x) { return x; }

StandardForm onLine(A a) { return {.loc = a["loc"], .scale = a["scale"], .coordinateOf = itself}; }

StandardForm inLogs(const Tensor &loc, const Tensor &scale = 1.0) {
  return {.loc = loc, .scale = scale, .coordinateOf = [](const Tensor &x) { return log(x); }};
}

StandardForm ofVector(A a) {
  return {.loc = a["loc"],
          .scale = a.has("scale_tril") ? a["scale_tril"] : cholesky(a["covariance_matrix"]),
          .isVector = true,
          .coordinateOf = itself};
}

StandardForm normal(StandardForm form) {
  form.isNormal = true;
  return form;
}

StandardForm ofBeta(A a) {
  const Tensor &ones = a["concentration1"], &zeros = a["concentration0"];
  return {.loc = log(ones / zeros),
          .scale = sqrt(1.0 / ones + 1.0 / zeros),
          .coordinateOf = [](const Tensor &x) { return logit(x); }};
}

const std::map<std::string, StandardForm (*)(A)> families = {
    {"Beta", ofBeta},
    {"Cauchy", onLine},
    {"Exponential", [](A a) { return inLogs(-log(a["rate"])); }},
    {"Gamma",
     [](A a) { return inLogs(log(a["concentration"] / a["rate"]), 1 / sqrt(a["concentration"])); }},
    {"Gumbel", onLine},
    {"HalfCauchy", [](A a) { return inLogs(log(a["scale"])); }},
    {"HalfNormal", [](A a) { return inLogs(log(a["scale"])); }},
    {"InverseGamma",
     [](A a) { return inLogs(log(a["rate"] / a["concentration"]), 1 / sqrt(a["concentration"])); }},
    {"Laplace", onLine},
    {"LogNormal", [](A a) { return normal(inLogs(a["loc"], a["scale"])); }},
    {"Logistic", onLine},
    {"MultivariateNormal", [](A a) { return normal(ofVector(a)); }},
    {"MultivariateStudentT", ofVector},
    {"Normal", [](A a) { return normal(onLine(a)); }},
    {"StudentT", onLine},
    {"Weibull", [](A a) { return inLogs(log(a["scale"]), 1 / a["concentration"]); }},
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
