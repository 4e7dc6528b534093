#include "Effects/ControlFlow/Computing.h"

#include "Tensor/Regions/Recurrence.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

namespace ppl::detail {

Computing::Computing(const char *function, bool isTraced)
    : function_(function), installation_(*this), outer_(Stack::current().recorder) {
  if (isTraced)
    Stack::current().recorder = this;
}

Computing::~Computing() { Stack::current().recorder = outer_; }

void Computing::refuse(const char *what) const {
  throw Error(ErrorKind::Unsupported,
              fmt::format("the functions of {} cannot {}; do that before it, or use a scan",
                          function_, what));
}

ScanStep Computing::scan(const Size &length, const std::vector<Tensor> &init,
                         const ScanBody &body) {
  Loop loop{length, makeStepIndex()};
  std::vector<Tensor> previous;
  for (const Tensor &first : init)
    previous.push_back(makeStepValue(first.dtype(), first.shape()));
  ScanStep step = body(previous, loop.index);
  for (size_t i = 0; i < init.size(); ++i)
    loop.carries.push_back({previous[i], init[i], step.carry[i]});
  StepStacker stack(loop);
  for (Tensor &carry : step.carry)
    carry = select(stack.expanded(carry), 0, -1);
  for (Tensor &output : step.outputs)
    output = stack.expanded(output);
  return step;
}

} // namespace ppl::detail
