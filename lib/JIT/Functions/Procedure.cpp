#include "JIT/Functions/Procedure.h"

#include "Bridge/Emitter.h"
#include "JIT/Functions/ArgumentRewriter.h"
#include "JIT/Functions/RecordedRun.h"
#include "JIT/GradientKernel.h"
#include "JIT/Session.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

namespace ppl::detail {

namespace {

constinit thread_local bool explainsFailures = true;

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

Procedure::Unexplained::Unexplained() : outer_(std::exchange(explainsFailures, false)) {}
Procedure::Unexplained::~Unexplained() { explainsFailures = outer_; }

class Procedure::Tracer final : public Context {
public:
  explicit Tracer(Procedure &procedure) : procedure_(procedure) {}

  Tensor declare(const std::string &name, const Shape &shape) override {
    procedure_.arguments_.append(name, shape);
    return arguments.emplace_back(makePlaceholder(DType::Real, Shape(shape.peek())));
  }

  Data settle(const std::function<Data()> &function) override {
    const size_t before = procedure_.noise_.size();
    Data values = function();
    Settled own{.noiseCount = procedure_.noise_.size() - before};
    for (const std::string &name : values.keys()) {
      const Tensor &value = settled.emplace_back(resolved(values.given(name)));
      own.values.append(name, value.shape());
      own.types.push_back(value.dtype());
    }
    procedure_.settled_.push_back(std::move(own));
    return values;
  }

  std::vector<Tensor> arguments, settled;

private:
  Procedure &procedure_;
};

class Procedure::Explainer final : public Context {
public:
  Explainer(const Procedure &procedure, std::span<const double> arguments, uint64_t seed,
            const double *settled)
      : arguments_(procedure.arguments_.unpack(arguments)), noise_(procedure.noise_, seed),
        next_(procedure.settled_.begin()), numbers_(settled) {}

  Tensor declare(const std::string &name, const Shape &) override {
    return variable(arguments_.given(name));
  }

  Data settle(const std::function<Data()> &) override {
    const auto &[layout, types, noiseCount] = *next_++;
    noise_.skip(noiseCount);
    const Data reals = layout.unpack({numbers_, layout.dimension()});
    numbers_ += layout.dimension();
    Data values;
    for (auto type = types.begin(); const std::string &name : reals.keys())
      values.set(name, cast(reals.given(name), *type++));
    return values;
  }

private:
  Data arguments_;
  NoisePlan::Replayer noise_;
  std::vector<Settled>::const_iterator next_;
  const double *numbers_;
};

Procedure::Procedure(Body body, const Data &data, const ProcedureOptions &options)
    : body_(std::move(body)), data_(revealed(data)), options_(options) {
  Session session;
  std::vector<Tensor> inputs, settled, conditions;
  Data results;
  auto record = [&](ScanRecorder &scans) {
    arguments_ = {};
    noise_ = {};
    settled_.clear();
    results = {};
    RecordedRun run(data, options.captured, options.newData);
    NoisePlan::Recorder noise(noise_);
    Tracer tracer(*this);
    const Data returned = body_(run.input, tracer);
    for (const std::string &name : returned.keys())
      results.set(name, resolved(returned.given(name)));
    scans.finish(results);
    inputs = tracer.arguments;
    llvm::append_range(inputs, noise.placeholders);
    settled = tracer.settled;
    conditions = run.recording.undecided;
  };
  options_.scans = keepingScans(record, options.scans);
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
    for (const Tensor &value : settled) {
      emitter.output("settled " + std::to_string(&value - settled.data()),
                     cast(rewrite(value), DType::Real));
      settledCount_ += peekCount(value.shape());
    }
    for (const Tensor &condition : conditions)
      emitter.check({.statement = "a site must be valid",
                     .holds = rewrite(condition),
                     .value = rewrite(condition)});
    emitter.moveInto(ir::createModel(session.module(), "procedure"));
  }
  compile(session, entries, wrt);
}

void Procedure::compile(Session &session, const Data &entries,
                        const std::vector<std::string> &wrt) {
  PipelineOptions pipeline{.data = entries,
                           .wrt = wrt,
                           .isFunction = true,
                           .fuse = options_.fuse,
                           .target = codegen::Target::host(options_.vectorWidth)};
  GradientKernel::Signature signature;
  if (!wrt.empty() && suitsPlainCode(session)) {
    careful_ = std::make_unique<LazyCode>(session.save(), Stage::Function, pipeline);
    pipeline.plain = true;
    signature = {.variables = arguments_.dimension(),
                 .otherInputs = std::vector<Element>(noise_.size()),
                 .outputsBeforeGradient = results_.dimension() + settledCount_,
                 .outputsAfterGradient = 1};
    noise_.fill(0, signature.otherInputs.data());
  }
  executable_ = std::make_unique<Executable>(session, pipeline, Stage::Function);
  kernel_ = std::make_unique<GradientKernel>(*executable_, careful_.get(), entries, signature);
}

Procedure::~Procedure() = default;

double Procedure::operator()(std::span<const double> arguments, uint64_t seed,
                             std::span<double> results, std::span<double> gradient) const {
  const size_t argumentCount = arguments_.dimension(), resultCount = results_.dimension();
  const size_t gradientCount = options_.differentiate ? argumentCount : 0;
  checkSpan("params", arguments.size(), argumentCount);
  checkSpan("gradient", gradient.size(), gradientCount);
  checkSpan("results", results.size(), results.empty() ? 0 : resultCount);

  // The inputs, the outputs, the gradient, and the number of failed checks.
  const size_t outputCount = resultCount + settledCount_;
  thread_local std::vector<Element> buffer;
  buffer.resize(argumentCount + noise_.size() + outputCount + gradientCount + 1);
  double *in = &buffer.data()->real, *out = in + argumentCount + noise_.size();
  std::ranges::copy(arguments, in);
  noise_.fill(seed, buffer.data() + argumentCount);
  (*kernel_)(in, out);
  std::copy_n(out, results.size(), results.data());
  std::copy_n(out + outputCount, gradientCount, gradient.data());

  const double first = out[0];
  const bool failed = out[outputCount + gradientCount] != 0;
  const size_t watched = options_.differentiate ? 1 : resultCount;
  if (explainsFailures &&
      (failed || std::any_of(out, out + watched, [](double x) { return std::isnan(x); })))
    runEagerly(arguments, seed, out + resultCount);
  if (failed)
    throw Error(ErrorKind::BadParameter,
                "an index, a parameter or a value is invalid, or an integer overflows");
  return first;
}

void Procedure::runEagerly(std::span<const double> arguments, uint64_t seed,
                           const double *settled) const {
  Recording::Pause pause;
  // The body may call other procedures on this thread, which share the buffer.
  const std::vector<double> numbers(settled, settled + settledCount_);
  Explainer explainer(*this, arguments, seed, numbers.data());
  const ScanRecorder scans(options_.scans == ScanMode::Loop ? ScanMode::Stepwise : options_.scans);
  // The recording points captured tensors at the data, as it did before.
  RecordedRun run(data_, options_.captured, options_.newData);
  std::scoped_lock lock(bodyMutex_);
  body_(run.input, explainer);
}

} // namespace ppl::detail
