#include "ppl/Effects/Block.h"

#include "Effects/NameObserver.h"
#include "Tensor/Graph/Node.h"

#include <fmt/core.h>

namespace ppl {

using detail::NameObserver;

namespace {

bool lists(const OptionalNames &names, std::string_view name) {
  return names && names->contains(name);
}

std::string_view typeOf(const Message &message) {
  return message.type == MessageType::Sample && message.isObserved ? "observe" : message.typeName();
}

void checkDisjoint(const OptionalNames &hidden, const OptionalNames &exposed, const char *what) {
  for (const std::string &name : hidden.value_or(Names()))
    if (lists(exposed, name))
      throw Error(ErrorKind::BadBlock,
                  fmt::format("block cannot both hide and expose the {} '{}'", what, name));
}

/// Any text may be the type of an effect, but these are more likely to be slips.
void checkTypes(const OptionalNames &types) {
  for (const std::string &type : types.value_or(Names()))
    for (const std::string &known : Names{"observe", "param", "sample", "subsample"})
      if (type != known && (known.starts_with(type) || type == known + "s" || type == known + "d"))
        throw Error(ErrorKind::BadBlock,
                    fmt::format("block is given the type '{}'; write '{}', or for an effect of "
                                "that name use hideFn or exposeFn",
                                type, known));
}

} // namespace

BlockMessenger::BlockMessenger(BlockOptions options, std::source_location location)
    : options_(std::move(options)) {
  detail::LocationScope scope(location);
  if (options_.hideFn && options_.exposeFn)
    throw Error(ErrorKind::BadBlock, "block takes hideFn or exposeFn, but not both");
  if (options_.hideFn || options_.exposeFn)
    return;
  if (options_.hideAll && options_.exposeAll)
    throw Error(
        ErrorKind::BadBlock,
        "block cannot both hide and expose all sites; with exposeAll, set hideAll to false");
  checkDisjoint(options_.hide, options_.expose, "site");
  checkDisjoint(options_.hideTypes, options_.exposeTypes, "type");
  checkTypes(options_.hideTypes);
  checkTypes(options_.exposeTypes);
}

bool BlockMessenger::hides(const Message &message) const {
  const BlockOptions &o = options_;
  if (o.hideFn || o.exposeFn)
    return o.hideFn ? o.hideFn(message) : !o.exposeFn(message);
  const std::string_view type = typeOf(message);
  if (lists(o.hide, message.name) || lists(o.hideTypes, type))
    return true;
  const bool hidesRest = o.exposeTypes || (!o.hideTypes && (o.expose || (!o.hide && o.hideAll)));
  return hidesRest && !lists(o.expose, message.name) && !lists(o.exposeTypes, type);
}

void BlockMessenger::enter() {
  for (const OptionalNames *names : {&options_.hide, &options_.expose})
    if (*names)
      NameObserver::given("block", NameObserver::Target::Any, {(*names)->begin(), (*names)->end()});
}

void BlockMessenger::process(Message &message) {
  NameObserver::matched("block", message);
  message.stop = hides(message);
}

} // namespace ppl
