#include "JIT/Native/CodeCache.h"

#include "Dialect/PPL/IR/Conversions.h"
#include "JIT/Native/Digest.h"
#include "JIT/Native/DiskCache.h"
#include "JIT/Session.h"
#include "Tensor/Remarks.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"

#include <link.h>

#include <deque>
#include <map>
#include <mutex>

namespace ppl::detail {

namespace {

/// The linker's hash of a loaded library or program, or nothing.
llvm::StringRef buildIdOf(const dl_phdr_info &object) {
  for (const ElfW(Phdr) &segment : llvm::ArrayRef(object.dlpi_phdr, object.dlpi_phnum)) {
    if (segment.p_type != PT_NOTE)
      continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    llvm::StringRef notes(reinterpret_cast<const char *>(object.dlpi_addr + segment.p_vaddr),
                          segment.p_memsz);
    auto padded = [&](size_t size) {
      return llvm::alignTo(size, std::max<size_t>(segment.p_align, 4));
    };
    while (notes.size() >= sizeof(ElfW(Nhdr))) {
      const auto *note = reinterpret_cast<const ElfW(Nhdr) *>(notes.data());
      size_t start = padded(sizeof(*note) + note->n_namesz);
      if (note->n_type == NT_GNU_BUILD_ID && notes.substr(sizeof(*note)).starts_with("GNU"))
        return notes.substr(start, note->n_descsz);
      notes = notes.substr(padded(start + note->n_descsz));
    }
  }
  return {};
}

/// Tells this build of pplc, MLIR and LLVM from any other. It is empty if pplc's has no id.
std::string identifyBuild() {
  struct Ids {
    std::string own;
    std::string others = PPL_VERSION " " LLVM_VERSION_STRING;
  } ids;
  auto visit = [](dl_phdr_info *object, size_t, void *context) {
    auto holdsThisCode = [&](const ElfW(Phdr) & segment) {
      auto address = reinterpret_cast<uintptr_t>(identifyBuild);
      return segment.p_type == PT_LOAD &&
             address - (object->dlpi_addr + segment.p_vaddr) < segment.p_memsz;
    };
    llvm::StringRef name = object->dlpi_name;
    if (llvm::any_of(llvm::ArrayRef(object->dlpi_phdr, object->dlpi_phnum), holdsThisCode))
      static_cast<Ids *>(context)->own = buildIdOf(*object);
    else if (name.contains("libLLVM") || name.contains("libMLIR"))
      static_cast<Ids *>(context)->others += buildIdOf(*object);
    return 0;
  };
  dl_iterate_phdr(visit, &ids);
  return ids.own.empty() ? "" : ids.own + ids.others;
}

/// The user's line that gave most of the module's ops.
Location longestLine(mlir::ModuleOp module) {
  llvm::MapVector<mlir::Location, size_t> counts;
  module.walk([&](mlir::Operation *op) { ++counts[op->getLoc()]; });
  counts.remove_if([](const auto &line) { return !ir::fromLocation(line.first).known(); });
  const auto *most = llvm::max_element(counts, llvm::less_second());
  return counts.empty() ? Location() : ir::fromLocation(most->first);
}

/// What is cached: a line for each remark that LLVM's side has made, a zero byte, and the object
/// file. Models at other locations share it, so the remarks are kept without theirs.
std::string compileEntry(Session &session, const PipelineOptions &options) {
  const Remarks remarks;
  session.run(options, Stage::Sizeless, Stage::LLVM);
  const std::string object = compileObject(session, options.target);
  return llvm::join(llvm::map_range(remarks.all(), std::mem_fn(&Remark::text)), "\n") + '\0' +
         object;
}

struct LoadedEntry {
  explicit LoadedEntry(llvm::StringRef entry)
      : remarks(entry.split('\0').first), code(entry.split('\0').second.str()) {}

  std::string remarks;
  NativeCode code;
};

/// The code in this process. It lives while something uses it, or while it is among the latest.
class SharedCode {
public:
  using Code = std::shared_ptr<const LoadedEntry>;

  Code find(const std::string &key) {
    std::scoped_lock lock(mutex_);
    auto found = live_.find(key);
    Code code = found == live_.end() ? nullptr : found->second.lock();
    if (code)
      keep(code);
    return code;
  }

  void add(const std::string &key, const Code &code) {
    std::scoped_lock lock(mutex_);
    keep(code);
    std::erase_if(live_, [](const auto &entry) { return entry.second.expired(); });
    live_[key] = code;
  }

private:
  static constexpr size_t mostKept = 16;

  void keep(const Code &code) {
    std::erase(latest_, code);
    latest_.push_front(code);
    if (latest_.size() > mostKept)
      latest_.pop_back();
  }

  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<const LoadedEntry>> live_;
  std::deque<Code> latest_;
};

} // namespace

FoundCode findOrCompile(Session &session, const PipelineOptions &options) {
  // Neither is destroyed, since a thread may compile while the process exits.
  static const auto &build = *new std::string(identifyBuild());
  static auto &shared = *new SharedCode();

  const codegen::Target &target = options.target;
  Digest digest;
  digest.add(build).add(target.cpu).add(target.width).add(target.avx512).add(session.module());
  for (const std::string &feature : target.features)
    digest.add(feature);
  std::string key = digest.hex();

  DiskCache disk(build.empty() ? std::filesystem::path() : options.cacheFolder);
  // Code that was made for one folder has not been written to another.
  std::string sharedKey = key + disk.folder().native();
  SharedCode::Code loaded = shared.find(sharedKey);
  CodeOrigin origin = CodeOrigin::Shared;
  if (!loaded) {
    std::optional<std::string> entry = disk.load(key);
    origin = entry ? CodeOrigin::Loaded : CodeOrigin::Compiled;
    if (!entry)
      entry = compileEntry(session, options);
    loaded = std::make_shared<const LoadedEntry>(*entry);
    if (origin == CodeOrigin::Compiled)
      disk.store(key, *entry);
    shared.add(sharedKey, loaded);
  }
  for (const llvm::StringRef text : llvm::split(loaded->remarks, '\n'))
    if (!text.empty())
      remark(longestLine(session.module()), text.str());
  return {{loaded, &loaded->code}, origin};
}

} // namespace ppl::detail
