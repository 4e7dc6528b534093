// Answers requests for log densities, bijections and special functions.

#include "Distributions.h"

#include "Distributions/Registry.h"
#include "ppl/Distributions/Distributions.h"
#include "ppl/Tensor/Operations.h"

#include <map>
#include <set>

namespace ppl::conformance {
namespace {

/// Parameters that fix a shape, and so are no inputs of compiled code.
bool isStructural(std::string_view name) {
  return name == "dim" || name == "event_dim" || name == "nodes";
}

[[noreturn]] void unsupported(const std::string &name) {
  throw Error(ErrorKind::Unsupported, "'" + name + "' is unknown to this tool");
}

/// Of the request's parameters, a wrapper takes those that the request lists for it.
Distribution distributionOf(const Json &request, const Data &inputs) {
  const Json *wrapper = findMember(request, "wrapper");
  std::set<std::string> ofWrapper;
  if (wrapper)
    for (const Json &name : readArray(member(*wrapper, "params")))
      ofWrapper.insert(readString(name));
  Description base{readString(member(request, "distribution")), {}};
  std::vector<Argument> outer;
  for (const auto &param : readObject(member(request, "params"))) {
    const std::string name = readString(param.name);
    (ofWrapper.contains(name) ? outer : base.arguments)
        .push_back(isStructural(name) ? Argument{name, readInteger(param.value)}
                                      : Argument{name, inputs[name]});
  }
  if (base.name == "ZeroSumNormal")
    base.arguments.push_back({"event_shape", inputs["value"].shape().last(1)});
  const Distribution distribution = detail::makeDistribution(base);
  outer.push_back({"base", distribution});
  return wrapper ? detail::makeDistribution({readString(member(*wrapper, "name")), outer})
                 : distribution;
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
  if (findMember(request, "distribution")) {
    const Distribution distribution = distributionOf(request, inputs);
    const Json *given = findMember(request, "method");
    const std::string method = given ? readString(*given) : "log_prob";
    const Tensor x = inputs["value"];
    const Tensor result = method == "log_cdf"        ? distribution.logCdf(x)
                          : method == "log_survival" ? distribution.logSurvival(x)
                                                     : distribution.logProb(x);
    return {{{method, result}}, sum(result)};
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
