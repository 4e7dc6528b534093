#pragma once

// The per-thread state behind applyStack.

#include "ppl/Effects/Handler.h"
#include "ppl/Effects/Scan.h"

namespace ppl::detail {

/// The batch axes that vectorised plates occupy.
class DimAllocator {
public:
  /// Takes `dim`, or else the rightmost free axis. Throws ErrorKind::PlateCollision if the axis or
  /// the name is taken.
  int64_t allocate(const std::string &name, std::optional<int64_t> dim, Location location);
  void release(int64_t dim) noexcept;

private:
  struct Use {
    std::string name;
    int64_t dim;
    Location location;
  };
  const Use *find(int64_t dim) const;

  std::vector<Use> uses_;
};

/// The batch axes that enumerated sites occupy for good. They outlast an EnumMessenger, so that the
/// next one can go on from them.
struct EnumAllocator {
  /// 0 until an EnumMessenger has given one.
  int64_t firstAvailableDim = 0;
  int64_t nextId = 0;
  std::map<int64_t, int64_t> ids;
};

class MarkovScopes;
class ScanRecorder;

/// Whether a messenger is of one of these very classes, and of none that a user has derived.
template <class... Known>
bool isOneOf(const Messenger *messenger) {
  return (... ||
          (typeid(*messenger) == typeid(Known) || typeid(*messenger) == typeid(Handler<Known>)));
}

/// Holds the place of a messenger that blockMessengers() has blocked.
class StandIn : public Messenger {
public:
  explicit StandIn(Messenger &blocked) : blocked_(&blocked) {}

  Messenger *blocked() const { return blocked_; }

private:
  Messenger *blocked_;
};

/// What records a model for the compiler.
class ModelRecorder {
public:
  ModelRecorder() = default;
  ModelRecorder(const ModelRecorder &) = delete;
  ModelRecorder &operator=(const ModelRecorder &) = delete;
  virtual ~ModelRecorder() = default;

  /// Calls `body` once, with placeholders. Returns the last carry, and the outputs stacked along a
  /// new first axis. The carry that `body` returns has the shapes and dtypes of `init`.
  virtual ScanStep scan(const Size &length, const std::vector<Tensor> &init,
                        const ScanBody &body) = 0;
};

/// Installed for each step of a scan, to fill in Message::steps. It acts the same whatever the
/// handlers outside it do.
class StepMessenger : public Messenger {
public:
  StepMessenger(Size length, Tensor step) : length_(std::move(length)), step_(std::move(step)) {}

  const Size &length() const { return length_; }
  const Tensor &step() const { return step_; }

  void processSample(Message &message) override;
  void postprocessSample(Message &message) override;

private:
  Size length_;
  Tensor step_;
};

struct Stack {
  static Stack &current();

  /// The installed messengers, outermost first.
  std::vector<Messenger *> messengers;
  DimAllocator dims;
  /// Whether sites check their parameters and observations, or leave that to a compiled model.
  bool validates = true;
  /// Whether plates take all their elements, whatever subsample they are given.
  bool wholePlates = false;
  /// Set while a model is recorded. Marked sites then stay as they are, and a scan stays a loop.
  ModelRecorder *recorder = nullptr;
  /// Set while a loss, a guide or a prediction is run.
  ScanRecorder *scanRecorder = nullptr;
  EnumAllocator enumDims;
  /// Those of the innermost EnumMessenger, or null.
  std::shared_ptr<MarkovScopes> markovScopes;
};

/// While alive, gives this thread an empty Stack. The random state and ParamStore::current() stay.
class FreshStack {
public:
  FreshStack() { std::swap(hidden_, Stack::current()); }
  FreshStack(const FreshStack &) = delete;
  FreshStack &operator=(const FreshStack &) = delete;
  ~FreshStack() { std::swap(hidden_, Stack::current()); }

  const Stack &hidden() const { return hidden_; }

private:
  Stack hidden_;
};

} // namespace ppl::detail
