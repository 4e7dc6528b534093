// The `jit` and `passes` modes of the programs suite.

#include "Execution.h"
#include "Handlers.h"
#include "JIT/Programs/Inspect.h"
#include "Tensor/Graph/Walks.h"
#include "compiled/Pipeline.h"
#include "ppl/ppl.h"

#include <algorithm>

namespace ppl::conformance {

namespace {

const CompileOptions options{.freeParams = true, .strict = false, .unconstrained = false};

/// The entries of `base`, with those of `changes` added or put in their place.
Data overlay(Data base, const Data &changes) {
  for (const std::string &key : changes.keys())
    base.set(key, changes.given(key));
  return base;
}

/// The values of the latent sites that are not differentiated.
Data fixedValues(const Case &program) {
  const Data values = program.values(), probe = program.probe();
  Data fixed;
  for (const std::string &name : values.keys())
    if (!probe.contains(name))
      fixed.set(name, values.given(name));
  return fixed;
}

/// Whether a site was enumerated in an eager run.
bool isEnumerated(const Trace &eager, const std::string &name) {
  const Message *site = eager.find(name);
  return site && site->enumerated && site->enumerated->own;
}

/// The entries of `values` for the sample sites that have no value in the program, and are not to
/// be summed out.
Data valuesOfLatents(const Program &program, const Data &values, const Trace &eager) {
  struct Finder : ir::ModelVisitor {
    Finder(const Data &values, const Trace &eager) : values(values), eager(eager) {}

    Tensor site(const ir::Site &site) override {
      if (site.kind == ir::Site::Kind::Sample && site.isFree() && values.contains(site.name) &&
          !isEnumerated(eager, site.name))
        found.set(site.name, values.given(site.name));
      return site.result;
    }

    const Data &values;
    const Trace &eager;
    Data found;
  } finder(values, eager);
  detail::inspect(program, finder);
  return finder.found;
}

CompiledModel compileWithHandlers(const Case &program, ParamStore &store) {
  using enum ValuesMessenger::Serves;
  auto model = [&store,
                values =
                    ValuesMessenger(fixedValues(program), program.endsIn("enum") ? Unmarked : All),
                body = program.model()](const Data &inputs) {
    auto scope = with(store, values);
    body(inputs);
  };
  return compile(model, program.inputs(), options);
}

CompiledModel compileWithPasses(const Case &program, ParamStore &store, const Trace &eager) {
  const Data inputs = program.inputs();
  const bool enumerates = program.endsIn("enum");
  auto lowered = [&](const Case::Function &body) {
    auto model = [&](const Data &data) {
      // No pass can reach a site that a block inside the model hides.
      auto scope =
          with(store, ValuesMessenger(program.values(), ValuesMessenger::Serves::OnlyHidden));
      body(data);
    };
    return lower(model, inputs, {.strict = false});
  };

  // The guide comes first, as it does eagerly, since its params may be the model's too.
  const std::optional<Program> guide =
      program.guide() ? std::optional(lowered(program.guide())) : std::nullopt;
  Pipeline pipeline(lowered(program.bareModel()), inputs, program.values());
  for (const Json &handler : program.handlers().first(program.handlers().size() - enumerates))
    pipeline.apply(handler);
  if (guide)
    pipeline.link(*guide);
  if (Data fixed = valuesOfLatents(pipeline.program(), fixedValues(program), eager); !fixed.empty())
    pipeline.replay(fixed);
  // A pass may have made params.
  for (const ir::Site &site : pipeline.sites())
    if (site.kind == ir::Site::Kind::Param && site.isFree())
      store.setDefault(site.name,
                       [&] { return detail::evaluate({&site.own, 1}, std::identity()).front(); });
  // This runs --ppl-enumerate, once the data has fixed the shapes.
  return compile(pipeline.program(), pipeline.data(), options);
}

/// The log density, and its gradient by the entries of a point.
using Evaluator = std::function<std::pair<Tensor, Data>(const Data &point)>;

Evaluator evaluatorOf(const CompiledModel &model) {
  return [model](const Data &point) {
    std::vector<double> gradient(model.dimension());
    const Tensor logDensity = model.logDensity(model.layout().pack(point), gradient);
    return std::pair(logDensity, model.layout().unpack(gradient));
  };
}

/// Compiles the difference of the traces of the model and the guide.
Evaluator compileElbo(const Case &program, ParamStore &store, const Data &start) {
  // The names of sites may be those of inputs too.
  auto key = [](const std::string &name) { return "probe." + name; };
  const std::vector<std::string> names = program.probe().keys();
  auto arguments = [=, &program](const Data &point) {
    Data all = program.inputs();
    for (const std::string &name : names)
      all.set(key(name), point.given(name));
    return all;
  };
  auto elbo = [=, &program, &store](const Data &all) {
    Data values = program.values(), params;
    for (const std::string &name : names)
      (values.contains(name) ? values : params).set(name, all[key(name)]);
    auto scope = with(store, ValuesMessenger(values), replay(Data(), {.params = params}));
    return Execution(program, all).logDensity;
  };
  std::vector<std::string> keys;
  std::ranges::transform(names, std::back_inserter(keys), key);
  return [=, compiled = compileFunction(elbo, arguments(start), {.wrt = keys})](const Data &point) {
    const FunctionResult result = compiled(arguments(point));
    Data gradient;
    for (const std::string &name : names)
      gradient.set(name, result.gradients.given(key(name)));
    return std::pair(result.value, gradient);
  };
}

void writeEvaluation(Writer &reply, const Evaluator &evaluate, const Data &point,
                     const std::vector<std::string> &names) {
  const auto [logDensity, gradient] = evaluate(point);
  reply.Key("log_density");
  writeTensor(reply, logDensity);
  reply.Key("grad");
  reply.StartObject();
  for (const std::string &name : names) {
    writeString(reply, name);
    writeTensor(reply, gradient[name]);
  }
  reply.EndObject();
}

} // namespace

void answerCompiledProgram(const Json &request, Mode mode, Writer &reply) {
  const Case program(request);
  ParamStore store;
  // Some of Pyro's errors concern only its way to enumerate or to pair two traces.
  Trace eager;
  if (program.guide() || program.endsIn("enum")) {
    auto scope = with(store, ValuesMessenger(program.values()));
    eager = Execution(program, program.inputs()).model;
  }
  auto tracedPoint = [&] { return overlay(store.values(), program.values()); };
  const Evaluator evaluate = mode == Mode::Passes
                                 ? evaluatorOf(compileWithPasses(program, store, eager))
                             : program.guide() ? compileElbo(program, store, tracedPoint())
                                               : evaluatorOf(compileWithHandlers(program, store));
  const Data traced = tracedPoint(), probe = program.probe();
  writeEvaluation(reply, evaluate, traced, probe.keys());
  reply.Key("probe");
  reply.StartObject();
  writeEvaluation(reply, evaluate, overlay(traced, probe), probe.keys());
  reply.EndObject();
}

} // namespace ppl::conformance
