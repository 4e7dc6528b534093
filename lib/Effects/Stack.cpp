#include "Effects/Stack.h"

#include "Effects/Site.h"
#include "Tensor/Limits.h"
#include "Tensor/PerThread.h"
#include "ppl/Effects/ParamStore.h"
#include "ppl/Effects/Scope.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl {

namespace detail {

const DimAllocator::Use *DimAllocator::find(int64_t dim) const {
  auto found = std::ranges::find(uses_, dim, &Use::dim);
  return found == uses_.end() ? nullptr : &*found;
}

int64_t DimAllocator::allocate(const std::string &name, std::optional<int64_t> dim,
                               Location location) {
  if (auto same = std::ranges::find(uses_, name, &Use::name); same != uses_.end())
    throw Error(ErrorKind::PlateCollision,
                fmt::format("plate '{}' is entered inside the plate of that name{}; give one of "
                            "them another name",
                            name, at(same->location)),
                location);
  int64_t free = -1;
  while (find(free))
    --free;
  if (const Use *other = dim ? find(*dim) : nullptr)
    throw Error(ErrorKind::PlateCollision,
                fmt::format("plate '{}' needs dim {}, which plate '{}'{} is using; give one of "
                            "them a free axis, such as {{.dim = {}}}",
                            name, *dim, other->name, at(other->location), free),
                location);
  if (dim.value_or(free) < -limits::plates.most) {
    LocationScope scope(location);
    limits::plates.refuse();
  }
  uses_.push_back({name, dim.value_or(free), location});
  return uses_.back().dim;
}

void DimAllocator::release(int64_t dim) noexcept {
  std::erase_if(uses_, [&](const Use &use) { return use.dim == dim; });
}

void StepMessenger::processSample(Message &message) {
  message.steps.insert(message.steps.begin(), step_);
}

void StepMessenger::postprocessSample(Message &message) {
  // A param that was lifted further out has no step.
  if (!message.steps.empty() && rawNode(message.steps.front()) == rawNode(step_))
    message.steps.erase(message.steps.begin());
}

Stack &Stack::current() { return perThread<Stack>(); }

Installation::Installation(Messenger &messenger) : messenger_(&messenger) {
  std::vector<Messenger *> &messengers = Stack::current().messengers;
  const uint64_t identity = messenger.identity_;
  auto same = std::ranges::find_if(messengers, [&](const Messenger *other) {
    return other == &messenger || (identity != 0 && other->identity_ == identity);
  });
  if (same != messengers.end()) {
    if (identity == 0)
      throw Error(ErrorKind::BadUsage,
                  "a messenger cannot be installed twice at once; install a copy of it");
    messenger_ = *same;
    reenters_ = true;
  }
  limits::handlers.enforce(std::ssize(messengers) + !reenters_);
  messenger_->enter();
  if (!reenters_)
    messengers.push_back(messenger_);
}

Installation::~Installation() {
  std::vector<Messenger *> &messengers = Stack::current().messengers;
  // This is the innermost one, unless scopes were put on the heap and end out of order. Then it may
  // also be blocked.
  if (!reenters_ && std::erase(messengers, messenger_) == 0)
    std::erase_if(messengers, [&](const Messenger *other) {
      const auto *standIn = dynamic_cast<const StandIn *>(other);
      return standIn && standIn->blocked() == messenger_;
    });
  messenger_->exit();
}

} // namespace detail

namespace {

void checkHasValue(const Message &message) {
  // An effect may have no result, which its caller knows.
  if (!message.value.defined() && message.type != MessageType::Effect &&
      message.type != MessageType::Inspect)
    throw Error(ErrorKind::BadUsage, "a handler has left the site without a value");
}

void readParam(Message &message) {
  ParamStore &store = ParamStore::current();
  message.value = message.init ? store.setDefault(message.name, message.init, message.constraint)
                               : store[message.name];
  message.constraint = store.constraint(message.name);
}

} // namespace

void defaultProcessMessage(Message &message) {
  bool undecided = !message.done && !message.value.defined();
  if (message.type == MessageType::Sample) {
    detail::checkSampleSite(message);
    if (undecided)
      message.value = detail::draw(message);
  } else if (message.type == MessageType::Param && undecided) {
    readParam(message);
  } else if (message.type == MessageType::Effect && undecided) {
    message.value = message.effect().fn(message.effect());
  }
  if (!message.continuation)
    checkHasValue(message);
  // The initialiser may refer to the caller's locals, which a trace outlives.
  message.init = nullptr;
  message.done = true;
}

void applyStack(Message &message) {
  detail::atSite(message, [&] {
    // A hook may install handlers of its own, so the vector is indexed afresh at each step.
    const std::vector<Messenger *> &stack = detail::Stack::current().messengers;
    size_t depth = stack.size();
    size_t outermost = depth;
    while (outermost > 0) {
      stack[--outermost]->process(message);
      if (message.stop)
        break;
    }
    defaultProcessMessage(message);
    for (size_t i = outermost; i < std::min(depth, stack.size()); ++i)
      stack[i]->postprocess(message);
    if (message.continuation) {
      message.continuation(message);
      checkHasValue(message);
    }
  });
}

bool amIWrapped() { return !detail::Stack::current().messengers.empty(); }

} // namespace ppl
