#pragma once

#include "JIT/Native/NativeCode.h"
#include "JIT/Pipeline.h"
#include "ppl/JIT/CompileReport.h"

namespace ppl::detail {

struct FoundCode {
  std::shared_ptr<const NativeCode> code;
  CodeOrigin origin = CodeOrigin::Compiled;
};

/// The machine code of the session's module, which is at Stage::Sizeless and holds nothing but
/// functions, without their numbers. It is looked for in this process and then on disk, and is
/// otherwise compiled and left in both. Any number of threads may call this at once.
FoundCode findOrCompile(Session &session, const PipelineOptions &options);

} // namespace ppl::detail
