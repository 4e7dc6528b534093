#include "Distributions/Families/Parametric.h"

#include <fmt/format.h>

namespace ppl::detail {
namespace {

[[noreturn]] void throwMismatch(std::string_view family,
                                std::initializer_list<Parameter> parameters) {
  std::vector<std::string> shapes;
  for (const Parameter &parameter : parameters)
    shapes.push_back(fmt::format("{} has shape {}", parameter.name, parameter.value.shape().str()));
  throw Error(ErrorKind::ShapeMismatch,
              fmt::format("{}: the parameters do not broadcast together: {}", family,
                          fmt::join(shapes, ", ")));
}

Tensor isNumber(const Tensor &x) { return x == x; } // NOLINT(misc-redundant-expression)
Tensor isPositive(const Tensor &x) { return x > 0.0; }
Tensor isNonnegative(const Tensor &x) { return x >= 0.0; }
Tensor isProbability(const Tensor &x) { return unitInterval.check(x); }
Tensor isCount(const Tensor &x) { return nonnegativeInteger.check(x); }
Tensor isReal(const Tensor &x) { return isFinite(x); }
Tensor isCholeskyFactor(const Tensor &x) { return lowerCholesky.check(x); }

} // namespace

namespace domains {
constinit const Domain number{.expectation = "a number", .onlyNan = true, .test = isNumber};
constinit const Domain positive{.expectation = "positive", .test = isPositive};
constinit const Domain finitePositive{
    .expectation = "positive", .finite = true, .test = isPositive};
constinit const Domain finiteNonnegative{
    .expectation = "nonnegative", .finite = true, .test = isNonnegative};
constinit const Domain probability{.expectation = "from 0 to 1", .test = isProbability};
constinit const Domain count{.expectation = "a nonnegative whole number", .test = isCount};
constinit const Domain finite{.expectation = "finite", .test = isReal};
constinit const Domain choleskyFactor{.eventRank = 2,
                                      .expectation = "lower triangular with a positive diagonal",
                                      .test = isCholeskyFactor};
constinit const Domain unchecked{};
} // namespace domains

Shape batchShapeOf(std::string_view family, std::initializer_list<Parameter> parameters) {
  Shape batch;
  for (const auto &[name, domain, value, eventRank] : parameters) {
    if (eventRank > 0)
      eventShapeOf(family, name, value, eventRank);
    if (value.rank() == eventRank)
      continue;
    std::optional<Shape> wider = tryBroadcast(batch, value.shape().dropLast(eventRank));
    if (!wider)
      throwMismatch(family, parameters);
    batch = *std::move(wider);
  }
  return batch;
}

Shape eventShapeOf(std::string_view family, std::string_view name, const Tensor &value,
                   int64_t eventRank) {
  if (value.rank() < eventRank)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("{}: {} needs {} or more axes, but its shape is {}", family, name,
                            eventRank, value.shape().str()));
  return value.shape().last(eventRank);
}

Shape sidesOf(std::string_view family, std::string_view name, const Tensor &value) {
  Shape sides = eventShapeOf(family, name, value, 2);
  if (!compatible(sides.first(1), sides.last(1)))
    throw Error(ErrorKind::ShapeMismatch, fmt::format("{}: {} must be square, but its shape is {}",
                                                      family, name, value.shape().str()));
  return sides;
}

Argument sizeArgument(std::string name, const Size &size) {
  if (size.isSymbolic())
    return {std::move(name), Tensor(size)};
  return {std::move(name), size.peek()};
}

Tensor finite(const Tensor &x) {
  return clamp(x, std::numeric_limits<double>::lowest(), std::numeric_limits<double>::max());
}

Tensor positiveAndFinite(const Tensor &x) {
  return clamp(x, tiny, std::numeric_limits<double>::max());
}

Parametric::Parametric(std::string_view name, std::initializer_list<Parameter> parameters,
                       Shape eventShape)
    : Family(batchShapeOf(name, parameters), std::move(eventShape)), name_(name),
      parameters_(parameters) {}

Description Parametric::describe() const {
  Description description{std::string(name_), {}};
  for (const Parameter &parameter : parameters_)
    description.arguments.push_back({std::string(parameter.name), parameter.value});
  return description;
}

std::vector<Requirement> Parametric::requirements() const {
  return requirementsOf(name_, parameters_);
}

std::vector<Requirement> requirementsOf(std::string_view family,
                                        std::span<const Parameter> parameters) {
  std::vector<Requirement> result;
  result.reserve(parameters.size());
  for (const auto &[name, domain, value, eventRank] : parameters) {
    if (domain->test)
      result.push_back({.eventRank = domain->eventRank,
                        .expectation = domain->expectation,
                        .family = family,
                        .holds = domain->test(value),
                        .innerRank = eventRank - domain->eventRank,
                        .onlyNan = domain->onlyNan,
                        .parameter = name,
                        .value = value});
    if (domain->finite)
      result.push_back({.expectation = "finite",
                        .family = family,
                        .holds = value < infinity,
                        .innerRank = eventRank,
                        .onlyNan = true,
                        .parameter = name,
                        .value = value});
  }
  return result;
}

Requirement Parametric::require(size_t position, std::string_view expectation, Tensor holds) const {
  const Parameter &parameter = parameters_[position];
  return {.eventRank = parameter.eventRank,
          .expectation = expectation,
          .family = name_,
          .holds = std::move(holds),
          .parameter = parameter.name,
          .value = parameter.value};
}

} // namespace ppl::detail
