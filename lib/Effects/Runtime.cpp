#include "ppl/Effects/Runtime.h"

#include "Effects/Stack.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl {

using detail::Stack;

namespace {

// The compiler records a model without its outermost handlers, and runs those as passes, unless it
// meets a messenger that it does not know. A witness is one: the model that installs it depends on
// which handlers are round it.

Message inspect(Location location) {
  Messenger witness;
  detail::Installation installation(witness);
  Message message{.type = MessageType::Inspect, .location = location};
  applyStack(message);
  return message;
}

void checkNegative(std::string_view what, int64_t dim, ErrorKind kind, Location location) {
  if (dim >= 0)
    throw Error(kind,
                fmt::format("{} is {}, but must be negative: it counts batch axes from the right, "
                            "starting at -1",
                            what, dim),
                location);
}

} // namespace

Tensor getMask(std::source_location location) { return inspect(location).mask; }

std::vector<CondIndepStackFrame> getPlates(std::source_location location) {
  return inspect(location).condIndepStack;
}

BlockedMessengers::BlockedMessengers(const std::function<bool(const Messenger &)> &predicate)
    : installation_(witness_) {
  if (!predicate)
    throw Error(ErrorKind::BadUsage, "blockMessengers is given an empty function");
  std::vector<Messenger *> &stack = Stack::current().messengers;
  // A recording starts with the recorder and its trace.
  for (size_t i = Stack::current().recorder ? 2 : 0; i < stack.size(); ++i) {
    const Messenger &messenger = *stack[i];
    const std::type_info &type = typeid(messenger);
    bool isOurs = type == typeid(Messenger) || type == typeid(detail::StandIn) ||
                  type == typeid(detail::StepMessenger);
    if (isOurs || !predicate(messenger))
      continue;
    messengers_.push_back(stack[i]);
    standIns_.push_back(std::make_unique<detail::StandIn>(*stack[i]));
  }
  // Only now, since the predicate may throw.
  for (size_t i = 0; i < messengers_.size(); ++i)
    std::ranges::replace(stack, messengers_[i], standIns_[i].get());
}

BlockedMessengers::~BlockedMessengers() {
  for (size_t i = 0; i < messengers_.size(); ++i)
    std::ranges::replace(Stack::current().messengers, standIns_[i].get(), messengers_[i]);
}

int64_t allocatePlateDim(const std::string &name, std::optional<int64_t> dim,
                         std::source_location location) {
  checkNegative("the plate's dim", dim.value_or(-1), ErrorKind::BadPlate, location);
  return Stack::current().dims.allocate(name, dim, location);
}

void freePlateDim(int64_t dim) noexcept { Stack::current().dims.release(dim); }

void setFirstAvailableDim(int64_t dim, std::source_location location) {
  checkNegative("the first available dim", dim, ErrorKind::BadUsage, location);
  detail::EnumAllocator &allocator = Stack::current().enumDims;
  allocator.firstAvailableDim = dim;
  allocator.ids.clear();
}

EnumDim allocateEnumDim(const std::optional<std::set<int64_t>> &scopeDims,
                        std::source_location location) {
  detail::EnumAllocator &allocator = Stack::current().enumDims;
  if (allocator.firstAvailableDim == 0)
    throw Error(ErrorKind::BadUsage,
                "this thread has no axes of enumeration yet; call setFirstAvailableDim first",
                location);
  EnumDim next{allocator.firstAvailableDim, allocator.nextId++};
  while (allocator.ids.contains(next.dim) || (scopeDims && scopeDims->contains(next.dim)))
    --next.dim;
  if (!scopeDims)
    allocator.ids[next.dim] = next.id;
  return next;
}

} // namespace ppl
