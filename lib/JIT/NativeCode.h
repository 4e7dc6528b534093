#pragma once

#include "Codegen/Target.h"
#include "Model/Abi.h"

#include <memory>

namespace ppl::detail {

class Session;

/// The object file of the one function in the session's module, which is at Stage::LLVM.
std::string compileObject(Session &session, const codegen::Target &target);

/// Such a file, linked into this process.
class NativeCode {
public:
  explicit NativeCode(const std::string &object);
  ~NativeCode();

  /// Valid for as long as this is.
  EvalFunction eval() const { return eval_; }

private:
  struct Linker;

  std::unique_ptr<Linker> linker_;
  EvalFunction eval_ = nullptr;
};

} // namespace ppl::detail
