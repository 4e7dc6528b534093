#pragma once

#include "Effects/Stack.h"

#include <algorithm>

namespace ppl::detail {

/// Whether the compiler is recording a scan that began inside a messenger.
inline bool isInRecordedScan(const Messenger &messenger) {
  const Stack &stack = Stack::current();
  return std::any_of(std::ranges::find(stack.messengers, &messenger), stack.messengers.end(),
                     [](const Messenger *inner) {
                       const auto *scan = dynamic_cast<const StepMessenger *>(inner);
                       return scan && scan->step().isAbstract();
                     });
}

} // namespace ppl::detail
