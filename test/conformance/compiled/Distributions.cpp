// Answers a `distributions` request, with its gradients, from compiled code.

#include "Distributions.h"

#include "ppl/JIT/CompiledFunction.h"

namespace ppl::conformance {

void answerCompiledDistribution(const Json &request, Writer &reply) {
  const std::string objective = "objective";
  std::vector<std::string> wrt;
  if (const Json *names = findMember(request, "wrt"))
    for (const Json &name : readArray(*names))
      wrt.push_back(readString(name));

  auto function = [&](const Data &inputs) {
    DistributionResults results = evaluateDistribution(request, inputs);
    return results.outputs.set(objective, results.objective);
  };
  const Data inputs = distributionInputs(request);
  const FunctionResult result =
      compileFunction(function, inputs, {.of = objective, .wrt = wrt})(inputs);

  for (const std::string &key : result.values.keys()) {
    if (key == objective)
      continue;
    writeString(reply, key);
    writeTensor(reply, result.values[key]);
  }
  writeString(reply, "grad");
  reply.StartObject();
  for (const std::string &name : wrt) {
    writeString(reply, name);
    writeTensor(reply, result.gradients[name]);
  }
  reply.EndObject();
}

} // namespace ppl::conformance
