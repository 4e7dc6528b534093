// The `jit` and `passes` modes of the programs suite.

#include "Case.h"
#include "Handlers.h"
#include "JIT/Inspect.h"
#include "ppl/ppl.h"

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

/// The entries of `values` for the sample sites that have no value in the program.
Data valuesOfLatents(const Program &program, const Data &values) {
  struct Finder : ir::ModelVisitor {
    explicit Finder(const Data &values) : values(values) {}

    Tensor site(const ir::Site &site) override {
      if (site.kind == ir::Site::Kind::Sample && site.isFree() && values.contains(site.name))
        found.set(site.name, values.given(site.name));
      return site.result;
    }

    const Data &values;
    Data found;
  } finder(values);
  detail::inspect(program, finder);
  return finder.found;
}

CompiledModel compileWithHandlers(const Case &program, ParamStore &store) {
  auto model = [&store, fixed = fixedValues(program), body = program.model()](const Data &inputs) {
    auto scope = with(store, ValuesMessenger(fixed));
    body(inputs);
  };
  return compile(model, program.inputs(), options);
}

CompiledModel compileWithPasses(const Case &program, ParamStore &store) {
  auto model = [&store, body = program.bareModel()](const Data &inputs) {
    auto scope = with(store);
    body(inputs);
  };
  const Data inputs = program.inputs();
  Program module = lower(model, inputs, {.strict = false});

  Pipeline pipeline(inputs);
  for (const Json &handler : program.handlers())
    module = pipeline.apply(module, *makeMessenger(Environment(inputs), handler));
  if (Data fixed = valuesOfLatents(module, fixedValues(program)); !fixed.empty())
    module = pipeline.apply(module, ReplayMessenger(fixed));
  return compile(module, pipeline.data(), options);
}

void writeEvaluation(Writer &reply, const CompiledModel &model, const Data &point,
                     const std::vector<std::string> &names) {
  std::vector<double> flat(model.dimension());
  reply.Key("log_density");
  writeTensor(reply, model.logDensity(model.layout().pack(point), flat));

  const Data gradient = model.layout().unpack(flat);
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
  if (program.guide())
    throw Error(ErrorKind::Unsupported, "a case with a guide cannot be compiled");

  ParamStore store;
  const CompiledModel model = mode == Mode::Passes ? compileWithPasses(program, store)
                                                   : compileWithHandlers(program, store);
  const Data traced = overlay(program.values(), store.values());
  const Data probe = program.probe();
  writeEvaluation(reply, model, traced, probe.keys());
  reply.Key("probe");
  reply.StartObject();
  writeEvaluation(reply, model, overlay(traced, probe), probe.keys());
  reply.EndObject();
}

} // namespace ppl::conformance
