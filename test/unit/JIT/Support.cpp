#include "JIT/Support.h"

#include <cstdlib>
#include <numeric>

namespace ppl::test {

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

std::vector<uint64_t> seeds(uint64_t count) {
  uint64_t first = 0;
  uint64_t end = count;
  if (const char *range = std::getenv("PPL_TEST_SEEDS")) {
    char *rest = nullptr;
    end = std::strtoull(range, &rest, 10);
    if (*rest == ':')
      first = std::exchange(end, std::strtoull(rest + 1, nullptr, 10));
  }
  std::vector<uint64_t> list(end - std::min(first, end));
  std::iota(list.begin(), list.end(), first);
  return list;
}

Distribution flat(const Shape &shape) { return ImproperUniform(real, {}, shape); }

AssertionResult near(const Tensor &actual, const Tensor &expected, double tolerance) {
  if (actual.shape() != expected.shape())
    return AssertionFailure() << "the shape is " << actual.shape() << ", not " << expected.shape();
  std::vector<double> got = actual.toVector();
  std::vector<double> wanted = expected.toVector();
  double largest = 1;
  for (double number : wanted)
    if (std::isfinite(number))
      largest = std::max(largest, std::abs(number));
  for (size_t i = 0; i < got.size(); ++i)
    if (got[i] != wanted[i] && !(std::abs(got[i] - wanted[i]) <= tolerance * largest))
      return AssertionFailure() << "element " << i << " is " << got[i] << ", not " << wanted[i];
  return AssertionSuccess();
}

Evaluation evaluate(const CompiledModel &compiled, const Data &coordinates) {
  // NaN shows an element that the code does not write.
  std::vector<double> gradient(compiled.dimension(), NAN);
  double logDensity = compiled.logDensity(compiled.layout().pack(coordinates), gradient);
  return {logDensity, compiled.layout().unpack(gradient)};
}

std::vector<double> somePoint(const CompiledModel &compiled) {
  return (0.8 * sin(1.7 * arange(compiled.dimension()) + 0.3)).toVector();
}

namespace {

/// Gives each site in a point the value that its coordinates map to.
struct AtPoint : Messenger {
  void processSample(Message &message) override {
    if (message.value.defined() || !point.contains(message.name))
      return;
    Transform bijection = bijectTo(message.fn.support());
    message.value = bijection.forward(point[message.name]);
    logJacobian += sum(bijection.logDetJacobian(point[message.name]));
  }

  Data point;
  Tensor logJacobian = 0.0;
};

} // namespace

AssertionResult matchesEager(const CompiledModel &compiled, const Model &model, const Data &data) {
  Data point = compiled.layout().unpack(somePoint(compiled));
  AtPoint atPoint;
  std::vector<Tensor> variables;
  for (const std::string &name : point.keys())
    atPoint.point.set(name, variables.emplace_back(variable(point[name])));
  Tensor expected;
  {
    auto scope = with(atPoint);
    expected = trace(model).getTrace(data).logProbSum();
    expected += atPoint.logJacobian;
  }

  Evaluation actual = evaluate(compiled, point);
  if (AssertionResult same = near(actual.logDensity, expected, 1e-10); !same)
    return same << " in the log density";
  std::vector<Tensor> gradients = grad(expected, variables);
  for (size_t i = 0; i < gradients.size() && std::isfinite(actual.logDensity); ++i)
    if (AssertionResult same = near(actual.gradient[point.keys()[i]], gradients[i], 1e-9); !same)
      return same << " in the gradient by " << point.keys()[i];
  return AssertionSuccess();
}

AssertionResult compilesFaithfully(const Model &model, const Data &data, CompileOptions options) {
  try {
    return matchesEager(compile(model, data, options), model, data);
  } catch (const Error &error) {
    return AssertionFailure() << error.what();
  }
}

AssertionResult fails(ErrorKind kind, const std::vector<std::string> &fragments,
                      const std::function<void()> &action) {
  bool wasWrapped = amIWrapped();
  try {
    action();
  } catch (const Error &error) {
    if (error.kind() != kind)
      return AssertionFailure() << "an error of kind " << static_cast<int>(error.kind()) << ": "
                                << error.what();
    for (const std::string &fragment : fragments)
      if (std::string_view(error.what()).find(fragment) == std::string_view::npos)
        return AssertionFailure() << "no \"" << fragment << "\" in: " << error.what();
    if (amIWrapped() != wasWrapped || sample("afterwards", Normal(0, 1)).isAbstract())
      return AssertionFailure() << "a handler is still installed";
    return AssertionSuccess();
  }
  return AssertionFailure() << "nothing was thrown";
}

std::string line(uint32_t number, std::source_location caller) {
  return caller.file_name() + (":" + std::to_string(number));
}

} // namespace ppl::test
