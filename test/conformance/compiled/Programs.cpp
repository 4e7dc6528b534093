// The `jit` and `passes` modes of the programs suite.

#include "Execution.h"
#include "Handlers.h"
#include "JIT/Inspect.h"
#include "ppl/ppl.h"

#include <algorithm>
#include <sstream>

namespace ppl::conformance {

namespace {

constexpr CompileOptions options{.freeParams = true, .strict = false, .unconstrained = false};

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

/// Turns handlers into the flags of their passes, and their values into entries of the data.
class Pipeline {
public:
  explicit Pipeline(Data inputs) : data_(std::move(inputs)) {}

  const Data &data() const { return data_; }

  Program apply(const Program &program, const Messenger &handler) {
    if (dynamic_cast<const ConfigEnumerateMessenger *>(&handler))
      return program.run("--ppl-config-enumerate");
    return program.run(flag(handler) + " strict=false\"");
  }

private:
  /// Up to its last option, with the quotation mark still open.
  std::string flag(const Messenger &handler) {
    if (const auto *condition = dynamic_cast<const ConditionMessenger *>(&handler))
      return "--ppl-condition=\"" + list("sites", condition->values());
    if (const auto *replay = dynamic_cast<const ReplayMessenger *>(&handler))
      return "--ppl-replay=\"" + list("sites", replay->values()) + " " +
             list("params", replay->params());
    if (const auto *scale = dynamic_cast<const ScaleMessenger *>(&handler))
      return "--ppl-scale=\"" + weight("by", scale->scale());
    if (const auto *mask = dynamic_cast<const MaskMessenger *>(&handler))
      return "--ppl-mask=\"" + weight("keep", mask->mask());
    throw Error(ErrorKind::Unsupported, "there is no pass for this handler");
  }

  std::string list(const std::string &option, const SiteValues &values) {
    std::string text;
    for (const std::string &name : values.names())
      text += (text.empty() ? option + "=" : ",") + name + "=" + addEntry(values.find(name));
    return text;
  }

  /// A scalar goes in the option `literal`, and any other tensor in the data.
  std::string weight(const std::string &literal, const Tensor &value) {
    if (value.rank() > 0)
      return "input=" + addEntry(value);
    std::ostringstream text;
    text.precision(17);
    text << literal << '=' << value.item();
    return text.str();
  }

  std::string addEntry(const Tensor &value) {
    std::string key = "pass." + std::to_string(data_.size());
    data_.set(key, constant(value));
    return key;
  }

  Data data_;
};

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
  auto model = [&store, values = ValuesMessenger(fixedValues(program), program.endsIn("enum")),
                body = program.model()](const Data &inputs) {
    auto scope = with(store, values);
    body(inputs);
  };
  return compile(model, program.inputs(), options);
}

CompiledModel compileWithPasses(const Case &program, ParamStore &store, const Trace &eager) {
  const Data inputs = program.inputs();
  const bool enumerates = program.endsIn("enum");
  Pipeline pipeline(inputs);
  auto lowered = [&](const Case::Function &body) {
    auto model = [&](const Data &data) {
      auto scope = with(store);
      body(data);
    };
    return lower(model, inputs, {.strict = false});
  };

  // The guide comes first, as it does eagerly, since its params may be the model's too.
  const std::optional<Program> guide =
      program.guide() ? std::optional(lowered(program.guide())) : std::nullopt;
  Program module = lowered(program.bareModel());
  for (const Json &handler : program.handlers().first(program.handlers().size() - enumerates))
    module = pipeline.apply(module, *makeMessenger(Environment(inputs), handler));
  if (guide)
    module = module.replay(*guide);
  if (Data fixed = valuesOfLatents(module, fixedValues(program), eager); !fixed.empty())
    module = pipeline.apply(module, ReplayMessenger(fixed));
  // This runs --ppl-enumerate, once the data has fixed the shapes.
  return compile(module, pipeline.data(), options);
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
  auto tracedPoint = [&] { return overlay(program.values(), store.values()); };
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
