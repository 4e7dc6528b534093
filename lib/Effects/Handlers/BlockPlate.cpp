#include "ppl/Effects/BlockPlate.h"

#include "ppl/Effects/Plate.h"

#include <fmt/core.h>

namespace ppl {

BlockPlateMessenger::BlockPlateMessenger(BlockPlateOptions options, std::source_location location)
    : options_(std::move(options)), location_(location) {
  if (options_.dim.has_value() == options_.name.has_value())
    throw Error(ErrorKind::BadBlockPlate,
                fmt::format("blockPlate is given {}; pick the plate by exactly one of them",
                            options_.dim ? "both a dim and a name" : "neither a dim nor a name"),
                location_);
  if (options_.dim && *options_.dim >= 0)
    throw Error(ErrorKind::BadBlockPlate,
                fmt::format("the dim of blockPlate is {}, but must be negative: it counts batch "
                            "axes from the right, starting at -1",
                            *options_.dim),
                location_);
}

void BlockPlateMessenger::enter() {
  std::string active;
  blocked_.plates.emplace([&](const Messenger &messenger) {
    const auto *use = dynamic_cast<const PlateMessenger *>(&messenger);
    if (!use)
      return false;
    const Plate &plate = use->plate();
    active += fmt::format("{}'{}'{}", active.empty() ? "" : ", ", plate.name(),
                          plate.dim() ? fmt::format(" at dim {}", *plate.dim()) : "");
    return options_.name ? plate.name() == *options_.name : plate.dim() == options_.dim;
  });
  const size_t matches = blocked_.plates->messengers().size();
  if (!options_.strict || matches == 1)
    return;
  blocked_.plates.reset();
  throw Error(
      ErrorKind::BadBlockPlate,
      fmt::format("blockPlate needs one plate {}, but finds {}; {}. Pick one that is "
                  "active, or set .strict = false",
                  options_.name ? fmt::format("named '{}'", *options_.name)
                                : fmt::format("at dim {}", options_.dim.value_or(0)),
                  matches,
                  active.empty() ? "no plate is active" : "the active plates are " + active),
      location_);
}

} // namespace ppl
