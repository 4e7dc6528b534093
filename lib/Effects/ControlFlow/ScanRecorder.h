#pragma once

// Scans in functions that trace models themselves: losses, guides and predictions.
//
// The body of a scan runs once, on placeholders for the step and the carries. Its noise is drawn
// for all steps at once, and its results are stacked as soon as it ends. They are ordinary tensors,
// but stay abstract until compiled code or evaluate() computes them. A trace holds each site of the
// body once, with the tensors of one step: such a site is *looped*, and overSteps() stacks those.

#include "Effects/Stack.h"
#include "Tensor/Regions/Recurrence.h"
#include "ppl/Effects/Trace.h"

#include <deque>

namespace ppl::detail {

enum class ScanMode : uint8_t {
  /// The body runs once.
  Loop,
  /// It runs for each step, but on the noise that Loop gets, so that an error can be traced.
  Stepwise,
  /// It runs for each step, as it does eagerly.
  Unrolled,
};

/// A messenger of the library's that treats all steps of a scan alike, and so may see them as one.
class StepBlindMessenger : public Messenger {};

/// A scan whose body has run once.
struct KeptScan {
  Location location;
  Loop loop;
  bool isNested = false;
  /// The outputs that depend on an unknown, and the placeholder that stands for all steps of each.
  std::vector<Tensor> outputs, results;
  /// Null until the body has ended. It knows the carries that depend on no unknown.
  std::unique_ptr<StepStacker> stacker;
};

/// While alive, gives this thread an empty handler stack, and runs the scans on it.
class ScanRecorder {
public:
  explicit ScanRecorder(ScanMode mode);

  /// Null if there is none, or if a FreshStack hides it.
  static ScanRecorder *current() { return Stack::current().scanRecorder; }

  ScanMode mode() const { return mode_; }
  /// The number of scans that have begun.
  size_t count() const { return count_; }
  /// For each scan whose body is running, outermost first, the number that had begun before it.
  const std::vector<size_t> &path() const { return path_; }
  /// In ScanMode::Loop, all scans in the order in which they began. Otherwise none.
  const std::deque<KeptScan> &kept() const { return kept_; }
  /// The position among those of the scan with this placeholder as its step.
  size_t positionOf(const Tensor &step) const;

  /// `unroll` runs a body for each step.
  ScanStep scan(const Size &length, const std::vector<Tensor> &init, const ScanBody &body,
                const std::function<ScanStep(const ScanBody &)> &unroll);

  /// A placeholder that has a value of its own in each step. What a scan computes from its own
  /// unknowns cannot be stacked, so those results are placeholders too.
  Tensor unknown(DType dtype, const Shape &shape);
  /// From now on, so are the results that a scan computes from the unknowns before it.
  void hideAllUnknownResults() { hidesAll_ = true; }

  /// Gives the undecided checks of the active Recording the axes of their steps.
  void stackChecks() const;
  /// After a recorded function. It makes sure that no tensor of a single step has slipped out of
  /// its scan into the results, and that the undecided checks which depend on data alone hold.
  void finish(const Data &results);

  /// Gives up this run, for one that is unrolled. See keepingScans().
  [[noreturn]] void requireSteps(const std::string &cause);

private:
  friend ScanMode keepingScans(const std::function<void(ScanRecorder &)> &, ScanMode);
  friend Data meanOfRuns(int64_t, const std::function<Data()> &);

  void requireStepBlindHandlers();
  ScanStep keep(const Size &length, const std::vector<Tensor> &init, const ScanBody &body);
  Data meanOfBatch(int64_t count, const std::function<Data()> &run);
  /// Stacks a tensor along each scan that it has a placeholder of.
  Tensor overAllSteps(Tensor tensor) const;

  FreshStack fresh_;
  ScanMode mode_;
  size_t count_ = 0;
  std::vector<size_t> path_;
  std::deque<KeptScan> kept_;
  /// The position in `kept_` of the scan that has each placeholder as its step or as a carry.
  std::unordered_map<const Node *, size_t> owners_;
  std::vector<Tensor> unknowns_;
  /// The placeholder for the number of the run, in each meanOfRuns().
  std::vector<Tensor> runs_;
  bool hidesAll_ = false;
  /// What requireSteps() has thrown.
  std::optional<Error> refusal_;
};

/// Calls `run` under a ScanRecorder. If that throws an Error after a scan has stayed a loop, it
/// calls it again with scans unrolled: then C++ can look at the step, and a handler or a loss at
/// each site by its name, and a true fault is reported as it would be eagerly. A remark gives the
/// cause, if the second call finishes. Returns the mode of the call that has.
ScanMode keepingScans(const std::function<void(ScanRecorder &)> &run,
                      ScanMode first = ScanMode::Loop);

/// The mean of each result of `count` runs of a random function. In ScanMode::Loop it runs once,
/// and the runs are a batch axis.
Data meanOfRuns(int64_t count, const std::function<Data()> &run);

/// Whether a message stands for all steps of the scans that it has left.
bool isLooped(const Message &site);
/// A tensor of a looped site's step, with a first axis for each of its scans. For any other site,
/// the tensor itself.
Tensor overSteps(const Message &site, Tensor tensor);
/// The sum of that along those axes.
Tensor sumOverSteps(const Message &site, const Tensor &tensor);
/// The part of a tensor with such axes that belongs to the site's step.
Tensor atSteps(const Message &site, const Tensor &stacked);
/// A tensor of a step of the site `from`, whose scans have ended, in terms of the same step of
/// `to`. The scans round the two have the same lengths.
Tensor inStepsOf(const Message &to, const Message &from, const Tensor &tensor);

/// Code that does not know of looped sites would take each for a single step. So a trace that holds
/// one calls ScanRecorder::requireSteps() when it is asked for its nodes, unless one of these is
/// alive, or was when the site was added.
class LoopedSitesShown {
public:
  LoopedSitesShown();
  LoopedSitesShown(const LoopedSitesShown &) = delete;
  LoopedSitesShown &operator=(const LoopedSitesShown &) = delete;
  ~LoopedSitesShown();

  static bool isActive();

private:
  bool outer_;
};

/// A trace with the same nodes, which shows its looped sites to any reader.
Trace showLoopedSites(const Trace &trace);

} // namespace ppl::detail
