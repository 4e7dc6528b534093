// The distributions of the program language.

#include "Environment.h"
#include "ppl/Distributions/Families.h"

#include <functional>

namespace ppl::conformance {

namespace {

using Parameters = std::vector<Tensor>;

const std::map<std::string, std::function<Distribution(const Parameters &)>> families = {
    {"Bernoulli", [](const Parameters &p) { return Bernoulli(p.at(0)); }},
    {"BernoulliLogits", [](const Parameters &p) { return Bernoulli(logits(p.at(0))); }},
    {"Beta", [](const Parameters &p) { return Beta(p.at(0), p.at(1)); }},
    {"Binomial", [](const Parameters &p) { return Binomial(p.at(0), p.at(1)); }},
    {"Categorical", [](const Parameters &p) { return Categorical(p.at(0)); }},
    {"CategoricalLogits", [](const Parameters &p) { return Categorical(logits(p.at(0))); }},
    {"Delta", [](const Parameters &p) { return Delta(p.at(0), {.logDensity = p.at(1)}); }},
    {"Dirichlet", [](const Parameters &p) { return Dirichlet(p.at(0)); }},
    {"Exponential", [](const Parameters &p) { return Exponential(p.at(0)); }},
    {"Gamma", [](const Parameters &p) { return Gamma(p.at(0), p.at(1)); }},
    {"HalfNormal", [](const Parameters &p) { return HalfNormal(p.at(0)); }},
    {"LogNormal", [](const Parameters &p) { return LogNormal(p.at(0), p.at(1)); }},
    {"MultivariateNormal",
     [](const Parameters &p) { return MultivariateNormal(p.at(0), scaleTril(p.at(1))); }},
    {"Normal", [](const Parameters &p) { return Normal(p.at(0), p.at(1)); }},
    {"Poisson", [](const Parameters &p) { return Poisson(p.at(0)); }},
    {"StudentT", [](const Parameters &p) { return StudentT(p.at(0), p.at(1), p.at(2)); }},
};

Shape readShape(const Json &json) {
  Shape shape;
  for (const Json &size : readArray(json))
    shape.append(readInteger(size));
  return shape;
}

Transform readTransform(const Environment &environment, const Call &step) {
  if (step.head() == "affine")
    return AffineTransform(environment.expression(step[0]), environment.expression(step[1]));
  if (step.head() == "exp")
    return ExpTransform();
  throw Error(ErrorKind::Unsupported, "unknown transform '" + step.head() + "'");
}

} // namespace

Distribution Environment::distribution(const Json &json) const {
  Call call(json);
  std::string head = call.head();
  if (head == "to_event")
    return distribution(call[0]).toEvent(readInteger(call[1]));
  if (head == "expand")
    return distribution(call[0]).expand(readShape(call[1]));
  if (head == "mask")
    return distribution(call[0]).mask(mask(call[1]));
  if (head == "transform") {
    std::vector<Transform> transforms;
    for (size_t i = 1; i < call.size(); ++i)
      transforms.push_back(readTransform(*this, Call(call[i])));
    return TransformedDistribution(distribution(call[0]), transforms);
  }
  Parameters parameters;
  for (size_t i = 0; i < call.size(); ++i)
    parameters.push_back(expression(call[i]));
  return lookUp(families, head, "distribution")(parameters);
}

} // namespace ppl::conformance
