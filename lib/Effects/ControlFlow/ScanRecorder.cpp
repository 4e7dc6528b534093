#include "Effects/ControlFlow/ScanRecorder.h"

#include "Distributions/Noise.h"
#include "Effects/ControlFlow/Branch.h"
#include "Effects/ControlFlow/Dependents.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Tensor/Graph/Recording.h"
#include "Tensor/Remarks.h"
#include "ppl/Effects/Handlers.h"
#include "ppl/Effects/ParamStore.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::detail {

namespace {

constinit thread_local bool areLoopedSitesShown = false;

/// Draws each request for all steps at once, and answers with the part of the present step.
class StepNoise final : public NoiseAdapter {
public:
  explicit StepNoise(int64_t length) : length_(length) {}

  void beginStep(Tensor step) {
    step_ = std::move(step);
    next_ = 0;
  }

private:
  Tensor answer(const Request &request) override {
    if (next_ == drawn_.size())
      drawn_.push_back(request({length_}));
    return drawn_[next_++][step_];
  }

  int64_t length_;
  Tensor step_;
  std::vector<Tensor> drawn_;
  size_t next_ = 0;
};

/// Whether a messenger may see all steps of a scan as one, or else says so by an Error. A user's
/// own may count its messages, or keep them.
bool isStepBlind(const Messenger *messenger) {
  return dynamic_cast<const StepBlindMessenger *>(messenger) ||
         typeid(*messenger) == typeid(Branch) ||
         (!messenger->hasOperations() &&
          isOneOf<BlockMessenger, BlockPlateMessenger, BroadcastMessenger, CollapseMessenger,
                  ConditionMessenger, ConfigEnumerateMessenger, EqualizeMessenger, IndepMessenger,
                  InferConfigMessenger, InterveneMessenger, LiftMessenger, MarkovMessenger,
                  MaskMessenger, Messenger, ParamStoreMessenger, PlateMessenger, ReparamMessenger,
                  ReplayMessenger, ScaleMessenger, SeedMessenger, StandIn, StepMessenger,
                  SubsampleMessenger, SubstituteMessenger, TraceMessenger, UnconditionMessenger>(
              messenger));
}

std::span<Tensor> undecidedChecks() {
  Recording *recording = Recording::current();
  return recording ? std::span(recording->undecided) : std::span<Tensor>();
}

} // namespace

ScanRecorder::ScanRecorder(ScanMode mode) : mode_(mode) { Stack::current().scanRecorder = this; }

size_t ScanRecorder::positionOf(const Tensor &step) const {
  const auto owner = owners_.find(rawNode(step));
  if (owner == owners_.end())
    throw Error(ErrorKind::BadUsage, "the site is from a scan of another compiled function");
  return owner->second;
}

void ScanRecorder::requireSteps(const std::string &cause) {
  refusal_.emplace(ErrorKind::Unsupported, cause);
  throw Error(*refusal_);
}

void ScanRecorder::requireStepBlindHandlers() {
  if (!std::ranges::all_of(Stack::current().messengers, isStepBlind))
    requireSteps("a Messenger of your own is installed round them; install it in the body");
}

ScanStep ScanRecorder::scan(const Size &length, const std::vector<Tensor> &init,
                            const ScanBody &body,
                            const std::function<ScanStep(const ScanBody &)> &unroll) {
  struct Exit {
    ~Exit() { path.pop_back(); }
    std::vector<size_t> &path;
  };
  path_.push_back(count_++);
  const Exit exit{path_};
  if (mode_ == ScanMode::Unrolled)
    return unroll(body);
  if (mode_ == ScanMode::Loop)
    return keep(length, init, body);
  // On tracked tensors, cond merges its branches and so asks for noise as it does in a loop.
  StepNoise noise(length);
  return unroll([&](std::vector<Tensor> carry, const Tensor &t) {
    std::ranges::transform(carry, carry.begin(), makeAlias);
    const Tensor step = makeAlias(t);
    noise.beginStep(step);
    return body(carry, step);
  });
}

ScanStep ScanRecorder::keep(const Size &length, const std::vector<Tensor> &init,
                            const ScanBody &body) {
  KeptScan &scan = kept_.emplace_back(
      KeptScan{LocationScope::current(), {int64_t{length}, makeStepIndex()}, path_.size() > 1});
  requireStepBlindHandlers();
  Loop &loop = scan.loop;
  owners_[rawNode(loop.index)] = path_.back();
  std::vector<Tensor> carry;
  for (const Tensor &first : init) {
    carry.push_back(makeStepValue(first.dtype(), first.shape()));
    owners_[rawNode(carry.back())] = path_.back();
  }

  const size_t firstUnknown = hidesAll_ ? 0 : unknowns_.size();
  ScanStep step;
  {
    StepNoise noise(length);
    noise.beginStep(loop.index);
    step = body(carry, loop.index);
  }
  for (size_t i = 0; i < init.size(); ++i)
    loop.carries.push_back({carry[i], resolved(init[i]), resolved(step.carry[i])});

  Dependents unknown;
  for (const Tensor &placeholder : std::span(unknowns_).subspan(firstUnknown))
    unknown.add(placeholder);
  unknown.addCarries(loop);
  Loop known = loop;
  std::erase_if(known.carries, [&](const Carry &own) { return unknown.contains(own.previous); });
  const Deferral defer;
  scan.stacker = std::make_unique<StepStacker>(known);

  auto stacked = [&](const Tensor &output) {
    if (!unknown.contains(output))
      return scan.stacker->expanded(resolved(output));
    const Shape shape = Shape{length} + output.shape();
    scan.outputs.push_back(output);
    return unknowns_.emplace_back(
        scan.results.emplace_back(scan.isNested ? makeStepValue(output.dtype(), shape)
                                                : makePlaceholder(output.dtype(), shape)));
  };
  for (Tensor &last : step.carry)
    last = select(stacked(last), 0, -1);
  for (Tensor &output : step.outputs)
    output = stacked(output);
  return step;
}

Tensor ScanRecorder::unknown(DType dtype, const Shape &shape) {
  return unknowns_.emplace_back(mode_ == ScanMode::Loop && !path_.empty()
                                    ? makeStepValue(dtype, shape)
                                    : makePlaceholder(dtype, shape));
}

Tensor ScanRecorder::overAllSteps(Tensor tensor) const {
  auto isSameInEachStep = [](const Node &node) { return !(node.dependence & OnStep); };
  while (dependsOnStep(tensor)) {
    // A scan begins after those round it, so the last is the innermost.
    std::optional<size_t> last;
    for (const Tensor &source : topologicalOrder({&tensor, 1}, isSameInEachStep))
      if (const auto owner = owners_.find(rawNode(source)); owner != owners_.end())
        last = std::max(last.value_or(0), owner->second);
    const Tensor before = tensor;
    if (last && kept_[*last].stacker)
      tensor = (*kept_[*last].stacker)(tensor);
    if (rawNode(tensor) == rawNode(before))
      break;
  }
  return tensor;
}

void ScanRecorder::stackChecks() const {
  for (Tensor &holds : undecidedChecks())
    holds = overAllSteps(holds);
  // What is left is from the body of a whileLoop, where an invalid value gives NaN.
  if (Recording *recording = Recording::current())
    std::erase_if(recording->undecided, dependsOnStep);
}

void ScanRecorder::finish(const Data &results) {
  stackChecks();
  if (kept_.empty() && runs_.empty())
    return;
  std::vector<Tensor> roots = Recording::current()->undecided;
  for (const std::string &name : results.keys())
    roots.push_back(results.given(name));
  Dependents ofOneRun;
  for (const Tensor &run : runs_)
    ofOneRun.add(run);
  for (const Tensor &root : roots)
    if (dependsOnStep(root) || ofOneRun.contains(root))
      requireSteps("a tensor of a step leaves its scan by way of a C++ variable; use the carry");

  std::vector<Tensor> ofData = Recording::current()->undecided;
  std::erase_if(ofData, dependsOnLatent);
  for (const Tensor &holds : evaluate(ofData, valueOf))
    if (!all(holds).item<bool>())
      requireSteps("a check of the data fails in some step");
}

Data ScanRecorder::meanOfBatch(int64_t count, const std::function<Data()> &run) {
  // It is no step of a scan, so that enumeration takes it for any other input.
  const Tensor number = runs_.emplace_back(makePlaceholder(DType::Int, {}));
  requireStepBlindHandlers();
  const size_t firstCheck = undecidedChecks().size();
  StepNoise noise(count);
  noise.beginStep(number);
  const Data one = run();

  const Deferral defer;
  Batcher all({count}, OnLatent);
  all.replace(number, arange(count));
  for (Tensor &holds : undecidedChecks().subspan(firstCheck))
    holds = all(overAllSteps(holds));
  Data means;
  for (const std::string &name : one.keys())
    means.set(name, mean(all.expanded(resolved(one.given(name))), 0));
  return means;
}

ScanMode keepingScans(const std::function<void(ScanRecorder &)> &run, ScanMode first) {
  std::optional<Error> refusal;
  Location firstScan;
  {
    ScanRecorder recorder(first);
    try {
      run(recorder);
      // The function may have caught what requireSteps() threw, or what cut a body short.
      auto hasEnded = [](const KeptScan &scan) { return scan.stacker != nullptr; };
      if (!recorder.refusal_ && std::ranges::all_of(recorder.kept_, hasEnded))
        return first;
      refusal = recorder.refusal_;
    } catch (const Error &error) {
      if (recorder.kept_.empty() && recorder.runs_.empty())
        throw;
      refusal = error;
    }
    if (!recorder.kept_.empty())
      firstScan = recorder.kept_.front().location;
  }
  ScanRecorder recorder(ScanMode::Unrolled);
  run(recorder);
  remark(refusal && refusal->location().known() ? refusal->location() : firstScan,
         "scans and particles are written out, so the time to start grows with their number: " +
             (refusal ? refusal->cause().substr(0, refusal->cause().find('\n'))
                      : "an exception has cut the body of a scan short"));
  return ScanMode::Unrolled;
}

Data meanOfRuns(int64_t count, const std::function<Data()> &run) {
  ScanRecorder *recorder = ScanRecorder::current();
  if (recorder && recorder->mode() == ScanMode::Loop)
    return recorder->meanOfBatch(count, run);
  std::optional<StepNoise> noise;
  if (recorder && recorder->mode() == ScanMode::Stepwise)
    noise.emplace(count);
  Data means;
  for (int64_t i = 0; i < count; ++i) {
    if (noise)
      noise->beginStep(i);
    const Data one = run();
    for (const std::string &name : one.keys())
      means.set(name, (means.contains(name) ? means.given(name) : 0.0) + one.given(name) / count);
  }
  return means;
}

bool isLooped(const Message &site) { return hasAbstractSteps(site) && ScanRecorder::current(); }

Tensor overSteps(const Message &site, Tensor tensor) {
  if (!isLooped(site))
    return tensor;
  const ScanRecorder &recorder = *ScanRecorder::current();
  for (auto step = site.steps.rbegin(); step != site.steps.rend(); ++step) {
    const KeptScan &scan = recorder.kept()[recorder.positionOf(*step)];
    // In the body, the steps so far are not to be had.
    if (!scan.stacker)
      ScanRecorder::current()->requireSteps("the body of a scan reads a site of its earlier steps");
    tensor = scan.stacker->expanded(resolved(tensor));
  }
  return tensor;
}

Tensor sumOverSteps(const Message &site, const Tensor &tensor) {
  Tensor total = overSteps(site, tensor);
  while (total.rank() > tensor.rank())
    total = sum(total, 0);
  return total;
}

Tensor atSteps(const Message &site, const Tensor &stacked) {
  return site.steps.empty() ? stacked : index(stacked, site.steps);
}

Tensor inStepsOf(const Message &to, const Message &from, const Tensor &tensor) {
  if (!isLooped(from))
    return tensor;
  const ScanRecorder &recorder = *ScanRecorder::current();
  Batcher move;
  Message outerFrom, outerTo;
  for (size_t depth = 0; depth < from.steps.size(); ++depth) {
    move.replace(outerFrom.steps.emplace_back(from.steps[depth]),
                 outerTo.steps.emplace_back(to.steps[depth]));
    for (const Carry &carry : recorder.kept()[recorder.positionOf(from.steps[depth])].loop.carries)
      move.replace(carry.previous, atSteps(outerTo, overSteps(outerFrom, carry.previous)));
  }
  return move(resolved(tensor));
}

LoopedSitesShown::LoopedSitesShown() : outer_(std::exchange(areLoopedSitesShown, true)) {}
LoopedSitesShown::~LoopedSitesShown() { areLoopedSitesShown = outer_; }
bool LoopedSitesShown::isActive() { return areLoopedSitesShown; }

Trace showLoopedSites(const Trace &trace) {
  const LoopedSitesShown shown;
  if (std::ranges::none_of(trace, isLooped))
    return trace;
  Trace copy(trace.graphType());
  for (const Message &node : trace)
    copy.addNode(node);
  return copy;
}

} // namespace ppl::detail
