#include "ppl/Tensor/Integer.h"

namespace ppl {

void detail::refuseOption(const std::string &number) {
  throw Error(ErrorKind::BadUsage, "an option is " + number + ", which is too far from 0");
}

void detail::refuseUnsigned(uint64_t number, Location location) {
  throw Error(ErrorKind::BadUsage,
              "the unsigned number " + std::to_string(number) + " is too large; it may be " +
                  std::to_string(static_cast<int64_t>(number)) + ", wrapped round",
              location);
}

} // namespace ppl
