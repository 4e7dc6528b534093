#pragma once

#include "llvm/Support/CommandLine.h"

namespace ppl {

/// Has --version name this tool and pplc's version, and hides the hundreds of options that the LLVM
/// library has registered. Call it before the tool registers its own.
inline void prepareLlvmFlags(const char *tool) {
  for (auto &[name, option] : llvm::cl::getRegisteredOptions())
    if (name != "help" && name != "help-hidden" && name != "version")
      option->setHiddenFlag(llvm::cl::ReallyHidden);
  llvm::cl::SetVersionPrinter(
      [tool](llvm::raw_ostream &stream) { stream << tool << " " PPL_VERSION "\n"; });
}

} // namespace ppl
