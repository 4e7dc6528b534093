// Random tensor programs give the same value and gradient eagerly and under every back end.

#include "JIT/RandomProgram.h"
#include "JIT/Support.h"

#include <algorithm>

namespace ppl::test {
namespace {

struct BackEnd {
  bool asModel;
  bool fuse;
  int width;
};

/// The value, then the gradient by each variable.
using Results = std::vector<Tensor>;

Results runEagerly(const RandomProgram &program) {
  Data inputs = program.inputs();
  std::vector<Tensor> variables;
  for (const std::string &name : program.variables())
    inputs.set(name, variables.emplace_back(variable(inputs[name])));
  Tensor value = program(inputs);
  Results results = grad(value, variables);
  results.insert(results.begin(), value);
  return results;
}

/// What the code is compiled for, so that none of the numbers that it runs on can be built in.
Data zerosLike(const Data &data) {
  Data zeroed;
  for (const std::string &key : data.keys())
    zeroed.set(key, cast(zeros(data.given(key).shape()), data[key].dtype()));
  return zeroed;
}

Results runAsFunction(const RandomProgram &program, BackEnd backEnd) {
  FunctionResult result = compileFunction(program, zerosLike(program.inputs()),
                                          {.fuse = backEnd.fuse,
                                           .vectorWidth = backEnd.width,
                                           .wrt = program.variables()})(program.inputs());
  Results results{result.value};
  for (const std::string &name : program.variables())
    results.push_back(result.gradients[name]);
  return results;
}

Results runAsModel(const RandomProgram &program, BackEnd backEnd) {
  auto model = [&](const Data &data) {
    Data inputs = data;
    for (const std::string &name : program.variables())
      inputs.set(name, sample(name, flat(program.inputs().given(name).shape())));
    factor("program", program(inputs));
  };
  Data data;
  for (const std::string &name : program.inputs().keys())
    if (!std::ranges::count(program.variables(), name))
      data.set(name, program.inputs().given(name));
  CompiledModel compiled = compile(Program::parse(toMlir(model, zerosLike(data))), zerosLike(data),
                                   {.fuse = backEnd.fuse, .vectorWidth = backEnd.width})
                               .bind(data);
  Evaluation at = evaluate(compiled, program.inputs());
  Results results{at.logDensity};
  for (const std::string &name : program.variables())
    results.push_back(at.gradient[name]);
  return results;
}

/// Empty if the back end agrees with the eager library.
std::string disagreement(const RandomProgram &program, BackEnd backEnd) {
  Results expected = runEagerly(program);
  try {
    Results actual = (backEnd.asModel ? runAsModel : runAsFunction)(program, backEnd);
    for (size_t i = 0; i < expected.size(); ++i)
      if (testing::AssertionResult same = near(actual[i], expected[i], 1e-7); !same)
        return (i ? "gradient by " + program.variables()[i - 1] : "value") + ": " + same.message();
  } catch (const Error &error) {
    return error.what();
  }
  return "";
}

RandomProgram minimise(const RandomProgram &program, BackEnd backEnd) {
  for (const RandomProgram &simpler : program.simpler())
    if (!disagreement(simpler, backEnd).empty())
      return minimise(simpler, backEnd);
  return program;
}

TEST(BackEnd, AgreesWithEagerOnRandomPrograms) {
  for (uint64_t seed : seeds(60)) {
    RandomProgram program(seed);
    bool even = seed % 2 == 0;
    for (BackEnd backEnd : {BackEnd{even, false, 1}, {even, true, 4}, {!even, true, 8}}) {
      if (disagreement(program, backEnd).empty())
        continue;
      RandomProgram least = minimise(program, backEnd);
      ADD_FAILURE() << "seed " << seed << (backEnd.asModel ? ", as a model" : ", as a function")
                    << (backEnd.fuse ? ", fused" : ", unfused") << ", width " << backEnd.width
                    << "\n"
                    << least.str() << disagreement(least, backEnd);
      break;
    }
  }
}

} // namespace
} // namespace ppl::test
