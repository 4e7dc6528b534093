#include "JIT/Native/Linker.h"

#include "Data/OutputFile.h"
#include "ppl/Tensor/Error.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

#include <fmt/core.h>

#include <dlfcn.h>

namespace fs = std::filesystem;

namespace ppl::detail {

namespace {

std::string findCompiler() {
  for (const char *name : {"c++", "g++", "clang++", "clang++-22"})
    if (auto path = llvm::sys::findProgramByName(name))
      return *path;
  throw Error(ErrorKind::Unsupported, "export links with a C++ compiler, but there is no c++, g++ "
                                      "or clang++ on the PATH; install g++");
}

/// It lies beside the library that holds this code, wherever that has been moved.
fs::path findRuntime() {
  Dl_info self{};
  dladdr(reinterpret_cast<void *>(findRuntime), &self);
  std::error_code ignored;
  fs::path archive = fs::canonical(self.dli_fname ? self.dli_fname : "", ignored).parent_path() /
                     "libpplc-runtime-" PPL_VERSION ".a";
  if (!fs::is_regular_file(archive, ignored))
    throw Error(ErrorKind::Unsupported,
                fmt::format("export needs {}, which belongs beside libpplc; install pplc again",
                            archive.string()));
  return archive;
}

fs::path makeTemporaryFolder() {
  std::error_code code;
  std::string folder = fs::temp_directory_path(code) / "pplc-XXXXXX";
  if (!code && !mkdtemp(folder.data()))
    code = {errno, std::generic_category()};
  if (code)
    throw Error(ErrorKind::BadOutput,
                fmt::format("cannot make a temporary folder: {}; check $TMPDIR", code.message()));
  return fs::absolute(folder);
}

std::optional<std::string> contentsOf(const fs::path &path) {
  auto file = llvm::MemoryBuffer::getFile(path.native());
  return file ? std::optional((*file)->getBuffer().str()) : std::nullopt;
}

} // namespace

Linker::Linker() : compiler_(findCompiler()), runtime_(findRuntime()) {}

std::string Linker::link(std::span<const std::string> objects) const {
  const fs::path folder = makeTemporaryFolder();
  llvm::scope_exit remover([&] {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  });
  const fs::path library = folder / "model.so", script = folder / "symbols", log = folder / "log";
  createFile(script, "{ global: bs_*; local: *; };\n");

  // With its own hidden C++ library, the model suits a host that has any other. -Bsymbolic keeps
  // its calls of bs_* from going to another model, and bs_version_R draws in the whole interface.
  std::vector<std::string> words{compiler_, "-shared", "-s", "-static-libstdc++", "-static-libgcc"};
  words.insert(words.end(), {"-Wl,--gc-sections,-Bsymbolic,-z,now,--undefined=bs_version_R",
                             "-Xlinker", "--version-script=" + script.native(), "-o", library});
  for (size_t i = 0; i < objects.size(); ++i)
    createFile(words.emplace_back(folder / fmt::format("{}.o", i)), objects[i]);
  words.push_back(runtime_);

  std::string problem;
  const int status = llvm::sys::ExecuteAndWait(
      compiler_, std::vector<llvm::StringRef>(words.begin(), words.end()), std::nullopt,
      {llvm::StringRef(), llvm::StringRef(log.native()), llvm::StringRef(log.native())}, 0, 0,
      &problem);
  if (std::optional<std::string> bytes = contentsOf(library); status == 0 && bytes)
    return std::move(*bytes);
  throw Error(ErrorKind::BadOutput,
              fmt::format("{} could not link the library: {}", compiler_,
                          llvm::StringRef(contentsOf(log).value_or("") + problem).trim().str()));
}

} // namespace ppl::detail
