#pragma once

#include "Codegen/Target.h"
#include "Model/Abi.h"

#include <memory>

namespace ppl::detail {

class Session;

/// The name of a kernel in this process, and of each in an exported library.
inline constexpr const char *ownEntry = "ppl_eval";
inline std::string exportedEntry(size_t position) { return "ppl_eval" + std::to_string(position); }

/// The object file of the one function in the session's module, which is at Stage::LLVM.
std::string compileObject(Session &session, const codegen::Target &target,
                          const std::string &entryName = ownEntry);

/// The object file that gives lib/Runtime the bytes of an Image, and the table of its kernels.
std::string compileImage(const std::string &image, size_t kernels, const codegen::Target &target);

/// The object file of a kernel, linked into this process.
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
