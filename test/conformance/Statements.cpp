#include "Statements.h"

#include "Handlers.h"
#include "ppl/Effects/Effects.h"

namespace ppl::conformance {

namespace {

Constraint readConstraint(const Json &json) {
  static const std::map<std::string, Constraint> constraints = {{"positive", positive},
                                                                {"real", real},
                                                                {"simplex", simplex},
                                                                {"unit_interval", unitInterval}};
  return lookUp(constraints, readString(json), "constraint");
}

/// One run of a model or a guide.
class Run {
public:
  Run(const Data &inputs, InnerTraces *innerTraces)
      : environment_(inputs), innerTraces_(innerTraces) {}

  const Tensor &result() const { return result_; }

  /// Runs statements under handlers, of which the last is the outermost.
  void handle(std::span<const Json> handlers, const Json &statements) {
    if (handlers.empty())
      return run(statements);
    std::unique_ptr<Messenger> messenger = makeMessenger(environment_, handlers.back());
    auto scope = with(*messenger);
    handle(handlers.first(handlers.size() - 1), statements);
    if (auto *collapse = dynamic_cast<CollapseMessenger *>(messenger.get()))
      collapse->finish();
    if (auto *tracer = dynamic_cast<TraceMessenger *>(messenger.get()); tracer && innerTraces_)
      (*innerTraces_)[readString(member(handlers.back(), "name"))] = tracer->getTrace();
  }

private:
  void run(const Json &statements) {
    static const std::map<std::string, void (Run::*)(const Json &)> operations = {
        {"deterministic", &Run::runDeterministic},
        {"factor", &Run::runFactor},
        {"for_plate", &Run::runForPlate},
        {"if", &Run::runIf},
        {"let", &Run::runLet},
        {"markov", &Run::runMarkov},
        {"param", &Run::runParam},
        {"plate", &Run::runPlate},
        {"return", &Run::runReturn},
        {"sample", &Run::runSample},
        {"subsample", &Run::runSubsample},
        {"with", &Run::runWith},
    };
    for (const Json &statement : readArray(statements))
      (this->*lookUp(operations, readString(member(statement, "op")), "statement"))(statement);
  }

  std::string name(const Json &s) const { return environment_.name(member(s, "name")); }
  Tensor value(const Json &s) const { return environment_.expression(member(s, "value")); }
  Tensor optionalExpression(const Json &s, std::string_view key) const {
    const Json *found = findMember(s, key);
    return found ? environment_.expression(*found) : Tensor();
  }
  void bind(const Json &s, const Tensor &value) {
    if (const Json *variable = findMember(s, "to"))
      environment_.bind(readString(*variable), value);
  }

  Plate makePlate(const Json &s) const {
    PlateOptions options{.dim = optionalInteger(s, "dim"),
                         .subsample = optionalExpression(s, "subsample")};
    if (auto count = optionalInteger(s, "subsample_size"))
      options.subsampleSize = *count;
    return plate(name(s), readInteger(member(s, "size")), options);
  }
  template <class Range>
  void loop(const Json &s, const Range &range) {
    for (int64_t index : range) {
      bind(s, index);
      run(member(s, "body"));
    }
  }

  void runSample(const Json &s) {
    Distribution fn = environment_.distribution(member(s, "dist"));
    const Json *infer = findMember(s, "infer");
    bind(s, sample(name(s), fn,
                   {.infer = infer ? readInfer(*infer) : Infer(),
                    .obs = optionalExpression(s, "obs")}));
  }
  void runParam(const Json &s) {
    bind(s, param(name(s), readTensor(member(s, "init")),
                  {.constraint = readConstraint(member(s, "constraint")),
                   .eventDim = optionalInteger(s, "event_dim")}));
  }
  void runDeterministic(const Json &s) {
    bind(s, deterministic(name(s), value(s), {.eventDim = optionalInteger(s, "event_dim")}));
  }
  void runFactor(const Json &s) { factor(name(s), value(s)); }
  void runSubsample(const Json &s) {
    bind(s, subsample(value(s), readInteger(member(s, "event_dim"))));
  }
  void runLet(const Json &s) { bind(s, value(s)); }
  void runReturn(const Json &s) { result_ = value(s); }
  void runIf(const Json &s) { run(member(s, value(s).item<bool>() ? "then" : "else")); }
  void runWith(const Json &s) { handle({&member(s, "handler"), 1}, member(s, "body")); }
  void runPlate(const Json &s) {
    auto found = plates_.find(name(s));
    if (found == plates_.end())
      found = plates_.emplace(name(s), makePlate(s)).first;
    auto scope = with(found->second);
    bind(s, scope->indices());
    run(member(s, "body"));
  }
  void runForPlate(const Json &s) { loop(s, makePlate(s)); }
  void runMarkov(const Json &s) {
    loop(s, markov(readInteger(member(s, "size")), {.history = readInteger(member(s, "history"))}));
  }

  Environment environment_;
  InnerTraces *innerTraces_;
  std::map<std::string, Plate> plates_;
  Tensor result_;
};

} // namespace

Tensor runStatements(const Json &statements, std::span<const Json> handlers, const Data &inputs,
                     InnerTraces *innerTraces) {
  Run run(inputs, innerTraces);
  run.handle(handlers, statements);
  return run.result();
}

} // namespace ppl::conformance
