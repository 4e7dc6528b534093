#include "JIT/Support.h"

#include <cstdlib>
#include <numeric>

namespace ppl::test {

/// Even when they are run by hand, the tests keep out of the user's cache.
[[maybe_unused]] static const int cacheIsOff = setenv("PPL_CACHE_DIR", "off", /*replace=*/1);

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

/// Gives each site in a point the value that its coordinates map to, and each element of a marked
/// site the state that the next digit names.
struct AtPoint : Messenger {
  void enter() override {
    logJacobian = 0.0;
    states = {};
    used = 0;
  }

  void processSample(Message &message) override {
    if (message.value.defined())
      return;
    if (message.infer.enumerate)
      return chooseStates(message);
    if (!point.contains(message.name))
      return;
    Tensor coordinates = point[message.name];
    for (const Tensor &step : message.steps)
      coordinates = coordinates[step];
    Transform bijection = bijectTo(message.fn.support());
    message.value = bijection.forward(coordinates);
    logJacobian += sum(bijection.logDetJacobian(coordinates));
  }

  void chooseStates(Message &message) {
    Tensor support = message.fn.family().supportValues();
    std::vector<int64_t> chosen(message.fn.batchShape().numel());
    for (int64_t &state : chosen) {
      if (used == digits.size())
        digits.push_back({0, support.size(0)});
      state = digits[used++].first;
    }
    message.value = support[tensor(chosen, message.fn.batchShape())];
    message.mask = {};
    Tensor flat = flatten(message.value);
    states.set(message.name,
               states.contains(message.name) ? cat({states[message.name], flat}) : flat);
  }

  /// Returns false once all assignments have been seen.
  bool advance() {
    for (auto &[digit, base] : digits)
      if ((digit = (digit + 1) % base) != 0)
        return true;
    return false;
  }

  Data point;
  Tensor logJacobian;
  Data states;
  std::vector<std::pair<int64_t, int64_t>> digits;
  size_t used = 0;
};

} // namespace

std::vector<Assignment> allAssignments(const Model &model, const Data &data, const Data &point) {
  AtPoint atPoint;
  atPoint.point = point;
  std::vector<Assignment> all;
  do {
    auto scope = with(atPoint);
    Tensor logProb = trace(model).getTrace(data).logProbSum();
    all.push_back({atPoint.states, logProb + atPoint.logJacobian});
  } while (atPoint.advance());
  return all;
}

AssertionResult matchesEager(const CompiledModel &compiled, const Model &model, const Data &data) {
  Data point = compiled.layout().unpack(somePoint(compiled));
  Data tracked;
  std::vector<Tensor> variables;
  for (const std::string &name : point.keys())
    tracked.set(name, variables.emplace_back(variable(point[name])));
  std::vector<Tensor> terms;
  for (const Assignment &assignment : allAssignments(model, data, tracked))
    terms.push_back(assignment.logDensity);
  Tensor expected = terms.size() == 1 ? terms[0] : logsumexp(stack(terms));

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

AssertionResult hasTrueHessian(const CompiledModel &compiled, std::vector<double> point) {
  if (point.empty())
    point = somePoint(compiled);
  const Tensor direction = cos(square(arange(point.size()) + 1));
  std::vector<double> product(point.size()), gradient(point.size());
  const double density = compiled.hessianProduct(point, direction.toVector(), product);
  AssertionResult same = near(density, compiled.logDensity(point));
  if (!same)
    return same << " in the log density";
  // A long step may cross a kink and a short one loses digits, so one of three must agree.
  for (double step : {1e-8, 1e-6, 1e-4}) {
    auto at = [&](double t) {
      compiled.logDensity((tensor(point) + t * step * direction).toVector(), gradient);
      return tensor(gradient);
    };
    same = near(tensor(product), (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step), 1e-7);
    if (same)
      break;
  }
  return same;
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
