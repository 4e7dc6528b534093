#include "ppl/JIT/CompiledModel.h"

#include "Dialect/PPL/IR/Interpreter.h"
#include "Dialect/PPL/Transforms/Passes.h"
#include "Distributions/Supports/Constraints.h"
#include "JIT/CompiledTransport.h"
#include "JIT/DiscreteQueries.h"
#include "JIT/Entries.h"
#include "JIT/GradientKernel.h"
#include "JIT/Programs/Lifting.h"
#include "JIT/Programs/Lowering.h"
#include "JIT/Starts.h"
#include "JIT/Stopwatch.h"
#include "JIT/Survey/Record.h"
#include "JIT/Survey/Strict.h"
#include "Tensor/Remarks.h"
#include "ppl/Distributions/Transform.h"
#include "ppl/JIT/AxisLabels.h"

#include <fmt/core.h>

#include <cmath>

namespace ppl {

using namespace detail;

namespace {

/// What a model is compiled from, again if other data needs other code.
struct Source {
  Source(std::variant<Model, Program> form, CompileOptions options)
      : form(std::move(form)), options(std::move(options)) {}

  std::variant<Model, Program> form;
  CompileOptions options;
  /// Held while the model runs, which may change it and its history.
  std::mutex mutex;
  TraceHistory history;
};

PipelineOptions pipelineFor(const Data &data, const CompileOptions &options) {
  return {.data = data,
          .bijections = options.unconstrained,
          .freeParams = options.freeParams,
          .jacobian = options.jacobian,
          .fuse = options.fuse,
          .reduceData = options.reduceData,
          .threads = options.threads,
          .target = codegen::Target::host(options.vectorWidth),
          .cacheFolder = options.cacheFolder};
}

struct Code {
  /// The model with open sizes, and the form of the data that it was made for.
  Program program;
  DataForm form;
  SiteMaps maps;
  std::unique_ptr<Executable> executable;
  /// Null if no site is enumerated.
  std::unique_ptr<DiscreteQueries> queries;
  /// Null if `executable` gives the careful gradient itself.
  std::unique_ptr<LazyCode> careful;
  std::unique_ptr<LazyCode> hessian;
  std::unique_ptr<TransportCompiler> transports;
  std::vector<Remark> remarks = {};
};

std::shared_ptr<const Code> generate(Session &session, const Program &program, const Data &data,
                                     const CompileOptions &options) {
  if (options.threads < 0)
    throw Error(ErrorKind::BadUsage,
                "threads must be 0 or more, but it is " + std::to_string(options.threads));
  PipelineOptions pipeline = pipelineFor(data, options);

  const Remarks remarks;
  mlir::Operation *model = session.onlyModel();
  if (options.strict) {
    const Survey survey = Survey::of(model, data);
    checkStrictly(survey);
    warnOfUnobserved(survey);
  }
  session.run(pipeline, Stage::Model, Stage::Unconstrained);
  auto code = std::make_shared<Code>(Code{
      program, DataForm(data), SiteMaps(liftSiteFormulas(model, options.unconstrained), data)});
  session.run(pipeline, Stage::Unconstrained, Stage::Rolled);
  const Program rolled = session.save();
  code->transports = std::make_unique<TransportCompiler>(rolled, pipeline);
  if (ir::hasEnumeratedSites(model))
    code->queries = std::make_unique<DiscreteQueries>(rolled, pipeline);

  PipelineOptions second = pipeline;
  second.hessian = true;
  code->hessian = std::make_unique<LazyCode>(program, Stage::Model, second);
  if (suitsPlainCode(session)) {
    code->careful = std::make_unique<LazyCode>(program, Stage::Model, pipeline);
    pipeline.plain = true;
  }
  code->executable = std::make_unique<Executable>(session, pipeline, Stage::Rolled);
  code->remarks = remarks.all();
  remarks.passOn();
  return code;
}

// The errors are out of line, since the gradient of a small model takes only nanoseconds.
[[noreturn, gnu::noinline]] void rejectSize(size_t dimension, size_t size, const char *what) {
  throw Error(
      ErrorKind::ShapeMismatch,
      fmt::format("the model has {} coordinates, but the {} has {}", dimension, what, size));
}

[[noreturn, gnu::noinline]] void rejectOverlap() {
  throw Error(ErrorKind::BadUsage, "the point and its gradient overlap in memory");
}

void requireSize(size_t dimension, std::span<const double> numbers, const char *what) {
  if (numbers.size() != dimension)
    rejectSize(dimension, numbers.size(), what);
}

} // namespace

struct CompiledModel::State {
  /// Does no more than the data needs, given any code that was made for other data.
  State(std::shared_ptr<Source> from, const Data &given, std::shared_ptr<const Code> earlier)
      : source(std::move(from)), data(revealed(given)), code(std::move(earlier)) {
    Recording::Pause pause;
    Stopwatch watch;
    const auto *program = std::get_if<Program>(&source->form);
    const DataForm form(data);
    bool mayReuse = code && (program ? form.hasLabelsOf(code->form) : form == code->form);
    if (!mayReuse || !code->executable->fits(data)) {
      if (program)
        compile(*program);
      else if (!mayReuse || !compileWithoutTracing())
        traceAndCompile();
      report.code = code->executable->origin();
      report.codeSeconds = code->executable->codeSeconds();
      report.passSeconds = watch.lap() - report.traceSeconds - report.codeSeconds;
    }
    report.remarks = code->remarks;
    dimension = code->maps.layout().dimension();
    const double compiling = report.passSeconds + report.codeSeconds;
    kernel.emplace(*code->executable, code->careful.get(), data,
                   GradientKernel::Signature{.variables = dimension}, &report);
    hessian.emplace(*code->hessian, data);
    report.bindSeconds = watch.lap() - (report.passSeconds + report.codeSeconds - compiling);
  }

  void compile(const Program &program) {
    Session session(program);
    code = generate(session, program, data, source->options);
  }

  /// Returns false if the program of the earlier code refuses the data. The model may not, and if
  /// it does, its error says more.
  bool compileWithoutTracing() {
    // A program takes an empty plate, which the model refuses.
    auto isEmpty = [&](const std::string &key) { return data.given(key).numel().peek() == 0; };
    if (std::ranges::any_of(data.keys(), isEmpty))
      return false;
    try {
      compile(code->program);
    } catch (const Error &) {
      return false;
    }
    return true;
  }

  void traceAndCompile() {
    Session session;
    Stopwatch watch;
    {
      std::scoped_lock lock(source->mutex);
      data = lowerModel(session, std::get<Model>(source->form), data, source->options.strict,
                        source->history);
    }
    Program program = session.save();
    report.traceSeconds = watch.lap();
    code = generate(session, program, data, source->options);
  }

  Data ask(Query query, std::span<const double> q, std::optional<uint64_t> seed = {}) const {
    requireSize(dimension, q, "point");
    Recording::Pause pause;
    return code->queries ? queries.ask(*code->queries, data, query, q, seed) : Data();
  }

  std::shared_ptr<Source> source;
  Data data;
  std::shared_ptr<const Code> code;
  std::optional<GradientKernel> kernel;
  std::optional<LazyKernel> hessian;
  mutable BoundQueries queries;
  mutable std::mutex transportMutex;
  mutable std::optional<std::unique_ptr<Transport>> transport;
  CompileReport report;
  size_t dimension = 0;
};

CompiledModel CompiledModel::bind(const Data &data) const {
  return CompiledModel(std::make_shared<State>(state_->source, data, state_->code));
}

size_t CompiledModel::dimension() const { return state_->dimension; }
const Layout &CompiledModel::layout() const { return state_->code->maps.layout(); }

double CompiledModel::logDensity(std::span<const double> q, std::span<double> gradient) const {
  size_t size = state_->dimension;
  std::less<const double *> before;
  requireSize(size, q, "point");
  requireSize(size, gradient, "gradient");
  if (before(q.data(), gradient.data() + size) && before(gradient.data(), q.data() + size))
    rejectOverlap();
  return (*state_->kernel)(q.data(), gradient.data());
}

double CompiledModel::logDensity(std::span<const double> q) const {
  std::vector<double> gradient(dimension());
  return logDensity(q, gradient);
}

double CompiledModel::hessianProduct(std::span<const double> q, std::span<const double> direction,
                                     std::span<double> product) const {
  requireSize(dimension(), q, "point");
  requireSize(dimension(), direction, "direction");
  requireSize(dimension(), product, "product");
  std::vector<double> inputs(2 * dimension());
  std::ranges::copy(direction, std::ranges::copy(q, inputs.begin()).out);
  return state_->hessian->get()(inputs.data(), product.data());
}

Data CompiledModel::constrain(std::span<const double> q) const {
  Recording::Pause pause;
  return state_->code->maps.constrain(q, state_->data);
}

std::vector<double> CompiledModel::unconstrain(const Data &values) const {
  revealed(values);
  Recording::Pause pause;
  return state_->code->maps.unconstrain(values, state_->data);
}

Data CompiledModel::constrainRows(const Tensor &points) const {
  Recording::Pause pause;
  return state_->code->maps.constrainRows(points, state_->data);
}

Data CompiledModel::drawSummedOut(std::span<const double> q, uint64_t seed) const {
  return state_->ask(Query::Draw, q, seed);
}

std::vector<double> CompiledModel::startingPoint(const Init &init, uint64_t seed) const {
  std::vector<double> uniform = Density::startingPoint({.radius = init.radius}, seed);
  if (init.from == Start::Uniform && init.values.empty() && state_->source->options.unconstrained)
    return uniform;
  Recording::Pause pause;
  return unconstrain(startingValues(*this, init, seed));
}

void CompiledModel::requireFinite(std::span<const double> q) const {
  std::vector<double> gradient(dimension());
  auto isFinite = [](double x) { return std::isfinite(x); };
  if (isFinite(logDensity(q, gradient)) && std::ranges::all_of(gradient, isFinite))
    return;
  Recording::Pause pause;
  explainNotFinite(*this, q);
}

bool CompiledModel::hasJacobian() const {
  if (options().unconstrained && options().jacobian)
    return true;
  Recording::Pause pause;
  return std::ranges::all_of(Survey::of(program(), data()).sites, [&](const Survey::Site &site) {
    if (!site.isLatent() || !site.isFree() || site.enumerate)
      return true;
    // In a site's own coordinates, a set such as the simplex has no volume.
    return options().unconstrained
               ? isUnconstrained(site.fn.support())
               : compatible(bijectTo(site.fn.support()).inverseShape(site.shape()), site.shape());
  });
}

double CompiledModel::gradientCost() const { return state_->code->executable->cycles(); }

const Transport *CompiledModel::transport() const {
  const std::scoped_lock lock(state_->transportMutex);
  if (!state_->transport) {
    const Recording::Pause pause;
    state_->transport = state_->code->transports->bind(data());
  }
  return state_->transport->get();
}

AxisLabels CompiledModel::labels() const { return axisLabels(program(), data()); }

FitRecord CompiledModel::record() const {
  Recording::Pause pause;
  const Survey survey = Survey::of(program(), data());
  return factsOf(survey, AxisClasses(survey)).record();
}

const Program &CompiledModel::program() const { return state_->code->program; }
const Data &CompiledModel::data() const { return state_->data; }
const CompileOptions &CompiledModel::options() const { return state_->source->options; }
const CompileReport &CompiledModel::report() const { return state_->report; }

Data CompiledModel::marginals(std::span<const double> q) const {
  return state_->ask(Query::Marginals, q);
}

Data CompiledModel::inferDiscrete(std::span<const double> q, DiscreteOptions options) const {
  if (options.temperature != 0 && options.temperature != 1)
    throw Error(ErrorKind::BadUsage,
                "the temperature must be 1, for a draw, or 0, for the most probable assignment");
  return state_->ask(options.temperature == 0 ? Query::Map : Query::Draw, q, options.seed);
}

CompiledModel compile(const Model &model, const Data &data, CompileOptions options) {
  auto source = std::make_shared<Source>(model, std::move(options));
  return CompiledModel(std::make_shared<CompiledModel::State>(std::move(source), data, nullptr));
}

CompiledModel compile(const Program &program, const Data &data, CompileOptions options) {
  auto source = std::make_shared<Source>(program, std::move(options));
  return CompiledModel(std::make_shared<CompiledModel::State>(std::move(source), data, nullptr));
}

CompiledModel compileFile(const std::filesystem::path &path, const Data &data,
                          CompileOptions options) {
  return compile(Program::load(path), data, std::move(options));
}

} // namespace ppl
