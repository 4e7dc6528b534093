#include "ppl/Effects/Effectful.h"

#include "Effects/Site.h"

#include <fmt/core.h>

namespace ppl {

Error EffectCall::badArgument(size_t position) const {
  if (position >= args.size())
    return {ErrorKind::BadUsage, fmt::format("effect '{}' has {} arguments, and so none at {}",
                                             type, args.size(), position)};
  return {ErrorKind::BadUsage,
          fmt::format("argument {} of effect '{}' has another type than the one asked for; use the "
                      "type of the function's parameter, without const and reference",
                      position, type)};
}

void detail::checkEffectType(const std::string &type, Location location) {
  // Block has "observe" for a type.
  bool taken = type.empty() || type == "observe";
  for (MessageType own : {MessageType::Sample, MessageType::Param, MessageType::Subsample,
                          MessageType::Input, MessageType::Return, MessageType::Inspect})
    taken |= type == Message{.type = own}.typeName();
  if (taken)
    throw Error(ErrorKind::BadUsage,
                fmt::format("an effect cannot have the type '{}'; give it a name of its own", type),
                location);
}

Tensor detail::sendEffect(EffectCall call, EffectOptions options, bool hasResult,
                          Location location) {
  if (!amIWrapped())
    return call.fn(call);
  Message message{.type = MessageType::Effect,
                  .isObserved = options.obs.defined(),
                  .name = std::move(options.name),
                  .location = location,
                  .value = std::move(options.obs),
                  .infer = std::move(options.infer),
                  .payload = std::move(call)};
  applyStack(message);
  if (hasResult && !message.value.defined())
    throw Error(ErrorKind::BadUsage,
                fmt::format("a handler has left effect '{}' without a value", message.typeName()),
                location);
  return std::move(message.value);
}

} // namespace ppl
