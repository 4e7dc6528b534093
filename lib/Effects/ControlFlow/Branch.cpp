#include "Effects/ControlFlow/Branch.h"

#include "ppl/Effects/Scope.h"

namespace ppl::detail {

namespace {

/// Leaves a branch at a site whose value is not known yet.
struct Suspension : std::exception {};

} // namespace

Branch::Branch(const CondBranch &function, Tensor taken)
    : function_(function), taken_(std::move(taken)) {
  run();
}

void Branch::settle(Tensor value) {
  settled_.push_back({pending_.front().name, std::move(value)});
  run();
}

void Branch::run() {
  pending_.clear();
  position_ = 0;
  live_ = getRngState();
  enterStretch();
  try {
    Installation installation(*this);
    result_ = function_();
  } catch (const Suspension &) {
    result_.reset();
  }
  // A seed scope in the branch may have put back the state of an earlier run.
  if (RngState state = getRngState(); state.seed == live_.seed && state.position < live_.position)
    setRngState(live_);
}

void Branch::enterStretch() {
  if (position_ == stretches_.size())
    stretches_.push_back(live_);
  setRngState(stretches_[position_]);
}

void Branch::processSample(Message &message) {
  if (!message.steps.empty())
    throw Error(ErrorKind::Unsupported,
                "the site is in a scan inside a cond whose branches are merged; put the cond "
                "inside the scan, or mask the scan");
  if (position_ < settled_.size()) {
    const Settled &settled = settled_[position_++];
    if (settled.name != message.name)
      throw Error(ErrorKind::BadUsage,
                  "a branch of cond came to the site '" + settled.name +
                      "' here when it ran before; a merged branch must do the same each time");
    if (settled.value.defined())
      message.value = settled.value;
    enterStretch();
  } else {
    pending_.push_back(message);
    if (!message.value.defined())
      throw Suspension();
  }
  message.done = message.stop = true;
}

} // namespace ppl::detail
