#include "ppl/JIT/CompiledFunction.h"

#include "Bridge/Emitter.h"
#include "Dialect/PPL/IR/Conversions.h"
#include "Effects/ControlFlow/ScanRecorder.h"
#include "JIT/Entries.h"
#include "JIT/Executable.h"
#include "JIT/Functions/ArgumentRewriter.h"
#include "JIT/Session.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

namespace ppl {

using namespace detail;

namespace {

/// A tensor in the flat inputs or outputs of the code.
struct Slot {
  std::string name;
  DType dtype;
  Shape shape;
};

Slot slotFor(const std::string &name, const Tensor &tensor) {
  return {name, tensor.dtype(), Shape(tensor.shape().peek())};
}

/// The code for inputs of one set of shapes.
class Specialization {
public:
  Specialization(const CompiledFunction::Function &function, const Data &inputs,
                 const FunctionOptions &options)
      : form_(inputs) {
    Session session;
    std::map<std::string, Tensor> arguments;
    for (const std::string &key : inputs.keys()) {
      Slot &slot = inputs_.emplace_back(slotFor(key, inputs[key]));
      arguments[key] = makePlaceholder(slot.dtype, slot.shape);
      if (options.wrt.contains(key))
        gradients_.push_back(slot);
    }
    std::vector<Recording::Check> checks;
    Data results;
    keepingScans([&](ScanRecorder &scans) {
      results = trace(function, inputs, arguments, options.wrt, scans, checks);
    });
    chooseResult(results, options);

    ir::Emitter emitter(session.context());
    for (const Slot &slot : inputs_)
      emitter.input(slot.name, arguments[slot.name]);
    ArgumentRewriter rewrite([&](const Tensor &entry) { return arguments.at(nodeOf(entry).key); });
    Deferral defer;
    for (const std::string &name : results.keys()) {
      Tensor result = rewrite(results.given(name));
      outputs_.push_back(slotFor(name, result));
      emitter.output(name, result);
      if (name == chosen_ && !options.wrt.empty())
        emitter.objective(cast(result, DType::Real));
    }
    for (const Recording::Check &check : checks) {
      Tensor holds = rewrite(check.holds);
      emitter.check(
          {.kind = check.kind, .statement = check.statement, .holds = holds, .value = holds});
    }
    llvm::append_range(assumptions_, rewrite.assumptions);
    emitter.moveInto(ir::createModel(session.module(), "function"));

    executable_.emplace(
        session,
        PipelineOptions{.wrt = std::vector<std::string>(options.wrt.begin(), options.wrt.end()),
                        .isFunction = true,
                        .reciprocals = false,
                        .fuse = options.fuse,
                        .target = codegen::Target::host(options.vectorWidth)},
        Stage::Function);
    Deferral now(false);
    kernel_ = executable_->bind({});
  }

  bool fits(const Data &inputs) const {
    if (DataForm(inputs) != form_)
      return false;
    for (const Slot &slot : inputs_)
      if (Tensor given = inputs[slot.name];
          given.dtype() != slot.dtype || !compatible(given.shape(), slot.shape))
        return false;
    auto valueOfLeaf = [&](const Tensor &leaf) {
      return rawNode(leaf)->op == Op::Data ? lookUp(leaf, inputs) : valueOf(leaf);
    };
    return std::ranges::all_of(assumptions_, [&](const ir::Assumption &assumption) {
      return sameValue(evaluate({&assumption.value, 1}, valueOfLeaf)[0], assumption.expected);
    });
  }

  /// Nothing if an index was invalid or a check has failed.
  std::optional<FunctionResult> run(const Data &inputs) const {
    std::vector<Element> in;
    for (const Slot &slot : inputs_) {
      Tensor given = inputs[slot.name];
      in.insert(in.end(), nodeOf(given).elements, nodeOf(given).elements + nodeOf(given).count);
    }
    // The last output counts the failures.
    std::vector<Element> out(countOf(outputs_) + countOf(gradients_) + 1);
    (*kernel_)(reinterpret_cast<const double *>(in.data()), &out.data()->real);
    if (out.back().real != 0)
      return std::nullopt;

    const Element *next = out.data();
    FunctionResult result{.values = unpack(outputs_, next), .gradients = unpack(gradients_, next)};
    result.value = result.values.given(chosen_);
    return result;
  }

private:
  /// The inputs to differentiate by are abstract. C++ may look at the others, which is noted.
  Data trace(const CompiledFunction::Function &function, const Data &inputs,
             const std::map<std::string, Tensor> &arguments, const Names &wrt, ScanRecorder &scans,
             std::vector<Recording::Check> &checks) {
    Recording recording(entriesOf(inputs), Recording::Captured::Constant);
    Data inside = inputFor(recording, inputs);
    for (const std::string &key : inputs.keys())
      if (wrt.contains(key))
        inside.set(key, arguments.at(key));
    Data returned = function(inside);
    Data results;
    for (const std::string &name : returned.keys())
      results.set(name, resolved(returned.given(name)));
    scans.finish(results);
    assumptions_.clear();
    for (const auto &[tensor, location] : recording.assumptions())
      assumptions_.push_back({tensor, valueOf(tensor), location});
    checks = recording.checks();
    for (const Tensor &holds : recording.undecided)
      if (!dependsOnLatent(holds))
        checks.push_back({ErrorKind::BadParameter, "a site must be valid", holds, holds});
    return results;
  }

  void chooseResult(const Data &results, const FunctionOptions &options) {
    if (results.empty())
      throw Error(ErrorKind::BadUsage, "the function returns no tensor");
    chosen_ = options.of.empty() ? results.keys().front() : options.of;
    if (Tensor chosen = results[chosen_]; !options.wrt.empty() && chosen.rank() != 0)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("only a scalar has a gradient, but the result '{}' has the shape {}",
                              chosen_, chosen.shape().str()));
  }

  static int64_t countOf(const std::vector<Slot> &slots) {
    int64_t count = 0;
    for (const Slot &slot : slots)
      count += slot.shape.numel().peek();
    return count;
  }

  static Data unpack(const std::vector<Slot> &slots, const Element *&next) {
    Data tensors;
    for (const Slot &slot : slots) {
      int64_t count = slot.shape.numel().peek();
      tensors.set(slot.name, makeConstant(slot.dtype, slot.shape,
                                          [&](Element *out) { std::copy_n(next, count, out); }));
      next += count;
    }
    return tensors;
  }

  DataForm form_;
  std::vector<Slot> inputs_;
  std::vector<Slot> outputs_;
  std::vector<Slot> gradients_;
  std::string chosen_;
  std::vector<ir::Assumption> assumptions_;
  std::optional<Executable> executable_;
  std::unique_ptr<BoundKernel> kernel_;
};

} // namespace

struct CompiledFunction::State {
  /// The inputs as constants, with those to differentiate by as reals.
  Data normalise(const Data &inputs) const {
    Data plain;
    for (const std::string &key : inputs.keys())
      plain.set(key, valueOf(inputs[key]));
    for (const std::string &key : options.wrt)
      plain.set(key, cast(valueOf(inputs[key]), DType::Real));
    return plain;
  }

  std::shared_ptr<const Specialization> codeFor(const Data &inputs) {
    std::scoped_lock lock(mutex);
    if (!latest || !latest->fits(inputs))
      latest = std::make_shared<Specialization>(function, inputs, options);
    return latest;
  }

  Function function;
  FunctionOptions options;
  std::mutex mutex;
  std::shared_ptr<const Specialization> latest;
};

CompiledFunction::CompiledFunction(Function function, const Data &inputs, FunctionOptions options)
    : state_(std::make_shared<State>()) {
  Recording::Pause pause;
  state_->function = std::move(function);
  state_->options = std::move(options);
  state_->codeFor(state_->normalise(inputs));
}

FunctionResult CompiledFunction::operator()(const Data &given) const {
  revealed(given);
  Recording::Pause pause;
  Data inputs = state_->normalise(given);
  if (std::optional<FunctionResult> result = state_->codeFor(inputs)->run(inputs))
    return *std::move(result);
  // An eager run says what is wrong, and where. It needs variables if it calls grad().
  for (const std::string &key : state_->options.wrt)
    inputs.set(key, variable(inputs[key]));
  FreshStack fresh;
  std::scoped_lock lock(state_->mutex);
  state_->function(inputs);
  throw Error(ErrorKind::BadIndex,
              "an index is out of range, or an integer result does not fit in 64 bits");
}

} // namespace ppl
