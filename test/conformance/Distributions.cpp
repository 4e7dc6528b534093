// Answers requests for log densities, bijections and special functions.

#include "Distributions.h"

#include "ppl/Distributions/Distributions.h"
#include "ppl/Tensor/Operations.h"

#include <map>

namespace ppl::conformance {
namespace {

/// Parameters that fix a shape, and so are no inputs of compiled code.
bool isStructural(std::string_view name) { return name == "dim" || name == "event_dim"; }

[[noreturn]] void unsupported(const std::string &name) {
  throw Error(ErrorKind::Unsupported, "'" + name + "' is unknown to this tool");
}

template <class Family, class... Leading>
Distribution withChance(const Data &p, const Leading &...leading) {
  if (p.contains("logits"))
    return Family(leading..., logits(p["logits"]));
  return Family(leading..., p["probs"]);
}

Distribution distributionOf(const std::string &name, const Json &params, const Data &p) {
  if (name == "Bernoulli")
    return withChance<Bernoulli>(p);
  if (name == "Beta")
    return Beta(p["concentration1"], p["concentration0"]);
  if (name == "BetaBinomial")
    return BetaBinomial(p["concentration1"], p["concentration0"], p["total_count"]);
  if (name == "Binomial")
    return withChance<Binomial>(p, p["total_count"]);
  if (name == "Categorical")
    return withChance<Categorical>(p);
  if (name == "Cauchy")
    return Cauchy(p["loc"], p["scale"]);
  if (name == "Chi2")
    return Chi2(p["df"]);
  if (name == "Delta") {
    const Json *eventDim = findMember(params, "event_dim");
    return Delta(p["v"], {.eventDim = eventDim ? readInteger(*eventDim) : 0,
                          .logDensity = p.contains("log_density") ? p["log_density"] : 0.0});
  }
  if (name == "Dirichlet")
    return Dirichlet(p["concentration"]);
  if (name == "DirichletMultinomial")
    return DirichletMultinomial(p["concentration"], p["total_count"]);
  if (name == "Exponential")
    return Exponential(p["rate"]);
  if (name == "Gamma")
    return Gamma(p["concentration"], p["rate"]);
  if (name == "GammaPoisson")
    return GammaPoisson(p["concentration"], p["rate"]);
  if (name == "Geometric")
    return withChance<Geometric>(p);
  if (name == "Gumbel")
    return Gumbel(p["loc"], p["scale"]);
  if (name == "HalfCauchy")
    return HalfCauchy(p["scale"]);
  if (name == "HalfNormal")
    return HalfNormal(p["scale"]);
  if (name == "InverseGamma")
    return InverseGamma(p["concentration"], p["rate"]);
  if (name == "LKJCholesky")
    return LKJCholesky(readInteger(member(params, "dim")), p["concentration"]);
  if (name == "Laplace")
    return Laplace(p["loc"], p["scale"]);
  if (name == "LogNormal")
    return LogNormal(p["loc"], p["scale"]);
  if (name == "Logistic")
    return Logistic(p["loc"], p["scale"]);
  if (name == "LowRankMultivariateNormal")
    return LowRankMultivariateNormal(p["loc"], p["cov_factor"], p["cov_diag"]);
  if (name == "Multinomial")
    return withChance<Multinomial>(p, p["total_count"]);
  if (name == "MultivariateNormal" && p.contains("scale_tril"))
    return MultivariateNormal(p["loc"], scaleTril(p["scale_tril"]));
  if (name == "MultivariateNormal")
    return MultivariateNormal(p["loc"], covariance(p["covariance_matrix"]));
  if (name == "MultivariateStudentT")
    return MultivariateStudentT(p["df"], p["loc"], scaleTril(p["scale_tril"]));
  if (name == "NegativeBinomial")
    return withChance<NegativeBinomial>(p, p["total_count"]);
  if (name == "Normal")
    return Normal(p["loc"], p["scale"]);
  if (name == "OneHotCategorical")
    return withChance<OneHotCategorical>(p);
  if (name == "OrderedLogistic")
    return OrderedLogistic(p["predictor"], p["cutpoints"]);
  if (name == "Pareto")
    return Pareto(p["scale"], p["alpha"]);
  if (name == "Poisson")
    return Poisson(p["rate"]);
  if (name == "StudentT")
    return StudentT(p["df"], p["loc"], p["scale"]);
  if (name == "TruncatedNormal")
    return TruncatedNormal(p["loc"], p["scale"], p["low"], p["high"]);
  if (name == "Uniform")
    return Uniform(p["low"], p["high"]);
  if (name == "VonMises")
    return VonMises(p["loc"], p["concentration"]);
  if (name == "Weibull")
    return Weibull(p["scale"], p["concentration"]);
  if (name == "Wishart" && p.contains("scale_tril"))
    return Wishart(p["df"], scaleTril(p["scale_tril"]));
  if (name == "Wishart")
    return Wishart(p["df"], covariance(p["covariance_matrix"]));
  if (name == "ZeroInflatedPoisson" && p.contains("gate"))
    return ZeroInflatedPoisson(p["rate"], p["gate"]);
  if (name == "ZeroInflatedPoisson")
    return ZeroInflatedPoisson(p["rate"], logits(p["gate_logits"]));
  unsupported(name);
}

Constraint constraintOf(const std::string &name, const Data &p) {
  if (name == "greater_than")
    return greaterThan(p["lower_bound"]);
  if (name == "less_than")
    return lessThan(p["upper_bound"]);
  if (name == "interval")
    return interval(p["lower_bound"], p["upper_bound"]);
  for (const Constraint &constraint :
       {real, positive, unitInterval, simplex, ordered, positiveOrdered, corrCholesky,
        lowerCholesky, positiveDefinite})
    if (constraint.name() == name)
      return constraint;
  unsupported(name);
}

Tensor applyFunction(const std::string &name, const Data &p) {
  static const std::map<std::string, Tensor (*)(const Operand &)> functions{
      {"cos", cos},           {"digamma", digamma},  {"erf", erf},         {"erfc", erfc},
      {"exp", exp},           {"expm1", expm1},      {"lgamma", lgamma},   {"log", log},
      {"log1p", log1p},       {"log_ndtr", logNdtr}, {"sigmoid", sigmoid}, {"sin", sin},
      {"softplus", softplus}, {"tanh", tanh}};
  if (name == "pow")
    return pow(p["value"], p["exponent"]);
  const auto function = functions.find(name);
  if (function == functions.end())
    unsupported(name);
  return function->second(p["value"]);
}

} // namespace

Data distributionInputs(const Json &request) {
  Data inputs{{"value", readTensor(member(request, "value"))}};
  if (const Json *params = findMember(request, "params"))
    for (const auto &param : readObject(*params))
      if (const std::string name = readString(param.name); !isStructural(name))
        inputs.set(name, readTensor(param.value));
  return inputs;
}

DistributionResults evaluateDistribution(const Json &request, const Data &inputs) {
  if (const Json *name = findMember(request, "distribution")) {
    const Tensor logProb = distributionOf(readString(*name), member(request, "params"), inputs)
                               .logProb(inputs["value"]);
    return {{{"log_prob", logProb}}, sum(logProb)};
  }
  if (const Json *name = findMember(request, "transform")) {
    const Transform transform = bijectTo(constraintOf(readString(*name), inputs));
    const Tensor x = inputs["value"], logDet = transform.logDetJacobian(x);
    return {{{"constrained", transform.forward(x)}, {"log_det", logDet}}, sum(logDet)};
  }
  const Tensor result = applyFunction(readString(member(request, "function")), inputs);
  return {{{"result", result}}, sum(result)};
}

void answerDistribution(const Json &request, Writer &reply) {
  const Data outputs = evaluateDistribution(request, distributionInputs(request)).outputs;
  for (const std::string &key : outputs.keys()) {
    writeString(reply, key);
    writeTensor(reply, outputs[key]);
  }
}

} // namespace ppl::conformance
