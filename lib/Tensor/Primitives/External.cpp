#include "Tensor/Primitives/External.h"

#include "Tensor/Graph/Recording.h"
#include "Tensor/Primitives/Rules.h"

#include <bit>
#include <cmath>

namespace ppl {
namespace detail {

using namespace rules;

namespace {

constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

thread_local std::exception_ptr waitingException;

const Foreign &functionOf(const Node &node) { return *node.body->foreign; }

Tensor applyExternal(const std::shared_ptr<const Body> &body, const Tensor &x, int64_t order);

void infer(Node &node) {
  const Foreign &function = functionOf(node);
  const Shape &shape = operand(node, 0).shape;
  if (shape.empty() || !compatible(shape[-1], function.inputs))
    mismatch("the external function '{}' takes vectors of {} elements along the last axis, but the "
             "shape is {}",
             function.name, function.inputs, shape.str());
  node.shape = shape.with(-1, function.outputs);
  if (node.attributes[0])
    node.shape.append(function.inputs);
}

/// What one call works on.
struct ExternalRows {
  static ArrayKernel::Call describe(const Node &node) {
    return {{node.attributes[0], node.attributes[1], countOf(operand(node, 0).shape.dropLast(1))}};
  }
  explicit ExternalRows(const int64_t *sizes)
      : function(*std::bit_cast<const Foreign *>(sizes[1])), isJacobian(sizes[0]), count(sizes[2]) {
  }

  int64_t resultsOfEach() const { return function.outputs * (isJacobian ? function.inputs : 1); }

  void compute(const double *in, double *out) const {
    for (int64_t row = 0; row < count; ++row) {
      const std::span x(in + row * function.inputs, function.inputs);
      const std::span y(out + row * resultsOfEach(), resultsOfEach());
      const bool hasNan = std::ranges::any_of(x, [](double one) { return std::isnan(one); });
      std::ranges::fill(y, hasNan ? notANumber : 0.0);
      if (!hasNan)
        (isJacobian ? function.jacobian : function.value)(x, y);
    }
  }

  const Foreign &function;
  bool isJacobian;
  int64_t count;
};

void runEagerly(Node &node) {
  std::vector<int64_t> sizes;
  for (const Extent &size : ExternalRows::describe(node).sizes)
    sizes.push_back(size.constant());
  // The function may use tensors of its own, which are no part of a model that is being compiled.
  const Recording::Pause pause;
  const Deferral now(false);
  ExternalRows(sizes.data()).compute(operand(node, 0).reals(), &node.allocate()->real);
}

void runCompiled(Element *const *arrays, const int64_t *sizes) {
  const ExternalRows rows(sizes);
  try {
    if (!waitingException)
      return rows.compute(&arrays[0]->real, &arrays[1]->real);
  } catch (...) {
    waitingException = std::current_exception();
  }
  std::fill_n(&arrays[1]->real, rows.count * rows.resultsOfEach(), notANumber);
}

Tensor jacobianOf(const Tensor &result) {
  const Node &node = nodeOf(result);
  if (node.attributes[0])
    throw Error(ErrorKind::Unsupported,
                fmt::format("the external function '{}' has no second derivative; take "
                            "differences of the first",
                            functionOf(node).name));
  return applyExternal(node.body, node.operands[0], 1);
}

// A slope counts for nothing where its weight is zero, even if it is not finite.

Adjoint reverse(T result, const Adjoint &adjoint, size_t) {
  const Tensor jacobian = jacobianOf(result);
  return {sum(mulOrZero(unsqueeze(adjoint.selected(), -1), jacobian), -2),
          derivatives::anyLive(adjoint, -1), /*clean=*/true};
}

Tensor forward(T result, Tangents tangents, Pinning &) {
  const Tensor jacobian = jacobianOf(result);
  return sum(mulOrZero(unsqueeze(tangents[0], -2), jacobian), -1);
}

Tensor example(ExampleInput input) {
  const ExternalFunction polar = externalFunction(
      "polar", 2, 2,
      [](std::span<const double> x, std::span<double> y) {
        std::ranges::copy(std::array{x[0] * std::cos(x[1]), x[0] * std::sin(x[1])}, y.begin());
      },
      [](std::span<const double> x, std::span<double> slopes) {
        const double cosine = std::cos(x[1]), sine = std::sin(x[1]);
        std::ranges::copy(std::array{cosine, -x[0] * sine, sine, x[0] * cosine}, slopes.begin());
      });
  return polar(input({3, 2}));
}

// clang-format off
constexpr Primitive table[] = {
    kernel({.name = "external", .arity = 1, .attributes = 2, .infer = infer, .evaluate = runEagerly,
            .reverse = reverse, .forward = forward, .axis = leadingAxes<1>, .batch = batchWithLead,
            .cost = 100, .kernel = {ExternalRows::describe, runCompiled}, .example = example}),
};
// clang-format on

Tensor applyExternal(const std::shared_ptr<const Body> &body, const Tensor &x, int64_t order) {
  return apply(row(table, "external"), {x}, {order, std::bit_cast<int64_t>(body->foreign.get())},
               body);
}

} // namespace

extern constinit const Family externalFamily = table;

void rethrowFromExternal() {
  if (waitingException)
    std::rethrow_exception(std::exchange(waitingException, nullptr));
}

ExternalFunction makeExternal(ExternalForm form, std::string name, int64_t inputs, int64_t outputs,
                              ArrayFunction value, ArrayFunction jacobian, Location location) {
  auto refuse = [&](std::string_view need) {
    throw Error(ErrorKind::BadUsage, fmt::format("the external function '{}' needs {}", name, need),
                location);
  };
  if (inputs < 1 || outputs < 1)
    refuse(fmt::format("at least one input and one output, but has {} and {}", inputs, outputs));
  if (!value || !jacobian)
    refuse("both a function and its derivative");
  auto function = std::make_shared<const Foreign>(
      Foreign{std::move(name), inputs, outputs, std::move(value), std::move(jacobian)});
  return {form, std::make_shared<const Body>(Body{.foreign = std::move(function)})};
}

} // namespace detail

using namespace detail;

Tensor ExternalFunction::call(std::vector<Tensor> arguments, Location location) const {
  LocationScope scope(location);
  const Foreign &function = *body_->foreign;
  const bool isElementwise = form_ == ExternalForm::Elementwise;
  if (const int64_t count = isElementwise ? function.inputs : 1; std::ssize(arguments) != count)
    mismatch("the external function '{}' takes {} {}, but has {}", function.name, count,
             count == 1 ? "argument" : "arguments", arguments.size());
  Shape shape;
  for (const Tensor &x : arguments)
    try {
      shape = broadcastShapes(shape, x.shape());
    } catch (const Error &error) {
      mismatch("the external function '{}': {}", function.name, error.cause());
    }
  for (Tensor &x : arguments)
    x = expand(cast(x, DType::Real), shape);
  const Tensor y = applyExternal(body_, isElementwise ? stack(arguments, -1) : arguments[0], 0);
  return form_ == ExternalForm::VectorToVector ? y : squeeze(y, -1);
}

ExternalFunction externalFunction(std::string name, Integer<int64_t> inputs,
                                  std::function<double(std::span<const double>)> value,
                                  ArrayFunction gradient, std::source_location location) {
  ArrayFunction write;
  if (value)
    write = [value = std::move(value)](auto x, auto y) { y[0] = value(x); };
  return makeExternal(ExternalForm::VectorToNumber, std::move(name), inputs, 1, std::move(write),
                      std::move(gradient), location);
}

ExternalFunction externalFunction(std::string name, Integer<int64_t> inputs,
                                  Integer<int64_t> outputs, ArrayFunction value,
                                  ArrayFunction jacobian, std::source_location location) {
  return makeExternal(ExternalForm::VectorToVector, std::move(name), inputs, outputs,
                      std::move(value), std::move(jacobian), location);
}

} // namespace ppl
