#include "JIT/Functions/Procedure.h"

#include "Bridge/Emitter.h"
#include "JIT/Executable.h"
#include "JIT/Functions/ArgumentRewriter.h"
#include "JIT/Functions/RecordedRun.h"
#include "JIT/Session.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <cmath>

namespace ppl::detail {

namespace {

void checkLoss(const Data &results) {
  if (results.empty())
    throw Error(ErrorKind::BadUsage, "the function returns no tensor");
  if (Tensor first = results.given(results.keys().front()); first.rank() != 0)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("a loss must be a scalar, but the result '{}' has the shape {}",
                            results.keys().front(), first.shape().str()));
}

void checkSpan(const char *what, size_t size, size_t expected) {
  if (size != expected)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the {} must have {} elements, not {}", what, expected, size));
}

} // namespace

Procedure::Procedure(Body body, const Data &data, const ProcedureOptions &options)
    : body_(std::move(body)), data_(revealed(data)), options_(options) {
  Session session;
  std::vector<Tensor> inputs, conditions;
  Data results;
  {
    RecordedRun run(data, options.captured, options.newData);
    NoisePlan::Recorder noise(noise_);
    Data returned = body_(run.input, [&](const std::string &name, const Shape &shape) {
      arguments_.append(name, shape);
      return inputs.emplace_back(makePlaceholder(DType::Real, Shape(shape.peek())));
    });
    for (const std::string &name : returned.keys())
      results.set(name, resolved(returned.given(name)));
    llvm::append_range(inputs, noise.placeholders);
    conditions = run.recording.undecided;
  }
  if (options.differentiate)
    checkLoss(results);

  // Inputs are known by their positions, so that no name of the user's can meet one of ours.
  ir::Emitter emitter(session.context());
  std::vector<std::string> wrt;
  for (size_t i = 0; i < inputs.size(); ++i) {
    emitter.input(std::to_string(i), inputs[i]);
    if (options.differentiate && i < arguments_.entries().size())
      wrt.push_back(std::to_string(i));
  }
  Data entries;
  ArgumentRewriter rewrite([&](const Tensor &leaf) {
    const Node &entry = nodeOf(leaf);
    entries.set(entry.key, valueOf(leaf));
    return emitter.data(entry.key, {entry.dtype, entry.shape.peek()});
  });
  {
    Deferral defer;
    for (const std::string &name : results.keys()) {
      Tensor result = rewrite(results.given(name));
      results_.append(name, result.shape());
      resultTypes_.push_back(result.dtype());
      emitter.output("result " + name, cast(result, DType::Real));
      if (!wrt.empty() && resultTypes_.size() == 1)
        emitter.objective(cast(result, DType::Real));
    }
    for (const Tensor &condition : conditions)
      emitter.check({.statement = "a site must be valid",
                     .holds = rewrite(condition),
                     .value = rewrite(condition)});
    emitter.moveInto(ir::createModel(session.module(), "procedure"));
  }
  executable_ = std::make_unique<Executable>(
      session,
      PipelineOptions{.data = entries,
                      .wrt = wrt,
                      .isFunction = true,
                      .fuse = options.fuse,
                      .target = codegen::Target::host(options.vectorWidth)},
      Stage::Function);
  kernel_ = executable_->bind(entries);
}

Procedure::~Procedure() = default;

double Procedure::operator()(std::span<const double> arguments, uint64_t seed,
                             std::span<double> results, std::span<double> gradient) const {
  const size_t argumentCount = arguments_.dimension(), resultCount = results_.dimension();
  const size_t gradientCount = options_.differentiate ? argumentCount : 0;
  checkSpan("params", arguments.size(), argumentCount);
  checkSpan("gradient", gradient.size(), gradientCount);
  checkSpan("results", results.size(), results.empty() ? 0 : resultCount);

  // The inputs, the results, the gradient, and the number of failed checks.
  thread_local std::vector<Element> buffer;
  buffer.resize(argumentCount + noise_.size() + resultCount + gradientCount + 1);
  double *in = &buffer.data()->real, *out = in + argumentCount + noise_.size();
  std::ranges::copy(arguments, in);
  noise_.fill(seed, buffer.data() + argumentCount);
  (*kernel_)(in, out);
  std::copy_n(out, results.size(), results.data());
  std::copy_n(out + resultCount, gradientCount, gradient.data());

  const double first = out[0];
  const bool failed = out[resultCount + gradientCount] != 0;
  const size_t watched = options_.differentiate ? 1 : resultCount;
  if (failed || std::any_of(out, out + watched, [](double x) { return std::isnan(x); }))
    runEagerly(arguments, seed);
  if (failed)
    throw Error(ErrorKind::BadParameter,
                "an index, a parameter or a value is invalid, or an integer overflows");
  return first;
}

void Procedure::runEagerly(std::span<const double> arguments, uint64_t seed) const {
  Recording::Pause pause;
  const Data values = arguments_.unpack(arguments);
  // The recording points captured tensors at the data, as it did before.
  RecordedRun run(data_, options_.captured, options_.newData);
  NoisePlan::Replayer noise(noise_, seed);
  std::scoped_lock lock(bodyMutex_);
  body_(run.input,
        [&](const std::string &name, const Shape &) { return variable(values.given(name)); });
}

} // namespace ppl::detail
