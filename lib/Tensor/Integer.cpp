#include "ppl/Tensor/Integer.h"

namespace ppl {

void detail::refuseOption(const std::string &number) {
  throw Error(ErrorKind::BadUsage, "an option is " + number + ", which is too far from 0");
}

} // namespace ppl
