#pragma once

#include "Codegen/Target.h"
#include "Model/Abi.h"

#include <memory>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace ppl::detail {

class Session;

/// The machine code of the one function in a module of the LLVM dialect.
class NativeCode {
public:
  NativeCode(Session &session, const codegen::Target &target);
  ~NativeCode();

  /// Valid for as long as this is.
  EvalFunction eval() const { return eval_; }

private:
  std::unique_ptr<llvm::orc::LLJIT> jit_;
  EvalFunction eval_ = nullptr;
};

} // namespace ppl::detail
