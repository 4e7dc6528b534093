#include "Bridge/StatementTree.h"

#include "Dialect/PPL/IR/Interpreter.h"
#include "Distributions/Registry.h"

#include "mlir/IR/Operation.h"

namespace ppl::ir {

namespace {

class Collector : public ModelVisitor {
public:
  explicit Collector(Emitter &emitter) : emitter_(emitter) {}

  Statements take() { return std::move(open_.front()); }

  Tensor data(const std::string &key, const DataType &type) override {
    return emitter_.data(key, type);
  }
  Tensor input(const std::string &name, const Tensor &placeholder) override {
    open_.back().emplace_back(Input{name, placeholder, core::LocationScope::current()});
    return placeholder;
  }
  Tensor site(const Site &site) override {
    open_.back().emplace_back(site);
    return site.result;
  }
  void check(const Check &check) override { open_.back().emplace_back(check); }
  void assume(const Assumption &assumption) override { open_.front().emplace_back(assumption); }
  void namedOutput(const Output &output) override { open_.back().emplace_back(output); }
  void objective(const Tensor &value) override { open_.back().emplace_back(Objective{value}); }
  void enterScan(const Scan &) override { open_.emplace_back(); }
  std::vector<Tensor> exitScan(const Scan &scan) override {
    Nest nest{scan, std::move(open_.back())};
    open_.pop_back();
    open_.back().emplace_back(std::move(nest));
    return scan.results;
  }

private:
  Emitter &emitter_;
  /// The model's statements, and those of each scan that is open.
  std::vector<Statements> open_{1};
};

/// Each of these returns whether anything has changed.
bool mapIn(Tensor &tensor, const TensorMap &map) {
  if (!tensor.defined())
    return false;
  Tensor old = std::exchange(tensor, map(tensor));
  return core::rawNode(old) != core::rawNode(tensor);
}

template <class Described>
bool mapIn(Described &described, const TensorMap &map) {
  Description description = described.describe();
  bool changed = false;
  for (Argument &argument : description.arguments)
    std::visit(
        [&]<class T>(T &value) {
          if constexpr (!std::same_as<T, int64_t> && !std::same_as<T, Shape>)
            changed |= mapIn(value, map);
        },
        argument.value);
  if (!changed)
    return false;
  if constexpr (std::same_as<Described, Distribution>)
    described = core::makeDistribution(description);
  else if constexpr (std::same_as<Described, Constraint>)
    described = core::makeConstraint(description);
  else
    described = core::makeTransform(description);
  return true;
}

} // namespace

void write(const Statements &statements, Emitter &emitter) {
  for (const Statement &statement : statements) {
    if (const auto *input = statement.as<Input>()) {
      core::LocationScope scope(input->location);
      emitter.input(input->name, input->placeholder);
    } else if (const auto *site = statement.as<Site>()) {
      try {
        emitter.site(*site);
      } catch (Error &error) {
        error.atSite(site->name, site->location);
        throw;
      }
    } else if (const auto *check = statement.as<Check>()) {
      emitter.check(*check);
    } else if (const auto *assumption = statement.as<Assumption>()) {
      emitter.assume(*assumption);
    } else if (const auto *output = statement.as<Output>()) {
      emitter.namedOutput(*output);
    } else if (const auto *objective = statement.as<Objective>()) {
      emitter.objective(objective->value);
    } else if (const auto *nest = statement.as<Nest>()) {
      emitter.enterScan(nest->scan);
      write(nest->body, emitter);
      emitter.exitScan(nest->scan);
    }
  }
}

void rewriteStatements(mlir::Operation *model,
                       const std::function<Statements(Statements)> &rewrite) {
  Emitter emitter(model->getContext());
  Collector collector(emitter);
  interpret(model, collector);
  core::Deferral defer;
  write(rewrite(collector.take()), emitter);
  emitter.moveInto(model);
}

void mapTensors(Statement &statement, const TensorMap &map) {
  auto mapAll = [&](std::vector<Tensor> &tensors) {
    for (Tensor &tensor : tensors)
      mapIn(tensor, map);
  };
  if (auto *site = statement.as<Site>()) {
    core::LocationScope scope(site->location);
    if (site->kind == Site::Kind::Sample && mapIn(site->fn, map))
      site->support = site->fn.support();
    if (site->kind == Site::Kind::Param && site->support)
      mapIn(*site->support, map);
    mapIn(site->own, map);
    mapIn(site->given, map);
    mapAll(site->scales);
    mapAll(site->masks);
  } else if (auto *check = statement.as<Check>()) {
    mapIn(check->holds, map);
    mapIn(check->value, map);
  } else if (auto *assumption = statement.as<Assumption>()) {
    mapIn(assumption->value, map);
  } else if (auto *output = statement.as<Output>()) {
    mapIn(output->value, map);
  } else if (auto *objective = statement.as<Objective>()) {
    mapIn(objective->value, map);
  } else if (auto *nest = statement.as<Nest>()) {
    for (core::Carry &carry : nest->scan.loop.carries)
      mapIn(carry.init, map);
    for (Statement &inner : nest->body)
      mapTensors(inner, map);
    for (core::Carry &carry : nest->scan.loop.carries)
      mapIn(carry.next, map);
    mapAll(nest->scan.outputs);
  }
}

std::vector<Tensor> tensorsOf(Statement statement) {
  std::vector<Tensor> tensors;
  mapTensors(statement, [&](const Tensor &tensor) { return tensors.emplace_back(tensor); });
  return tensors;
}

} // namespace ppl::ir
