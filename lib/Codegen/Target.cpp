#include "Codegen/Target.h"

#include "Model/Processor.h"
#include "Tensor/Avx512Switch.h"
#include "Tensor/Failure.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"

namespace ppl::codegen {

namespace {

using Features = llvm::StringMap<bool>;

Target withWidth(const Features &has, int width) {
  bool avx512 = has.lookup("avx512f") && has.lookup("avx512dq") && has.lookup("avx512vl");
  Target target;
  target.width = width ? width : avx512 ? 8 : has.lookup("avx") ? 4 : 2;
  target.avx512 = avx512 && target.width == 8;
  return target;
}

Features featuresOf(const std::string &name) {
  if (name == "native")
    return llvm::sys::getHostCPUFeatures();
  llvm::SmallVector<llvm::StringRef> known, listed;
  llvm::X86::fillValidCPUArchList(known, /*Only64Bit=*/true);
  if (!llvm::is_contained(known, name)) {
    std::vector<std::string> names(known.begin(), known.end());
    names.emplace_back("native");
    throw Error(ErrorKind::BadUsage, "there is no x86-64 processor '" + name + "'" +
                                         ppl::detail::suggestNearest(name, names));
  }
  llvm::X86::getFeaturesForCPU(name, listed);
  Features has;
  for (llvm::StringRef feature : listed) {
    has[feature] = true;
    llvm::X86::updateImpliedFeatures(feature, /*Enabled=*/true, has);
  }
  return has;
}

} // namespace

Target Target::host(int width) {
  if (width != 0 && width != 1 && width != 2 && width != 4 && width != 8)
    throw Error(ErrorKind::BadUsage,
                "the vector width must be 0, 1, 2, 4 or 8, but it is " + std::to_string(width));
  static const Features has = [] {
    Features features = llvm::sys::getHostCPUFeatures();
    if (!ppl::detail::mayUseAvx512())
      features["avx512f"] = false;
    return features;
  }();
  Target target = withWidth(has, width);
  target.cpu = llvm::sys::getHostCPUName();
  for (const auto &[name, present] : has) {
    bool isWide = name.starts_with("avx512") || name.starts_with("avx10");
    target.features.push_back((present && (target.avx512 || !isWide) ? "+" : "-") + name.str());
  }
  llvm::sort(target.features);
  return target;
}

Target Target::portable(const std::string &name) {
  const std::vector<ppl::detail::CpuFeature> testable = ppl::detail::cpuFeatures();
  if (testable.empty())
    throw Error(ErrorKind::Unsupported, "models can be exported only on x86-64");
  const Features has = featuresOf(name);
  Target target = withWidth(has, 0);
  // The processor's own name would enable features that an exported library cannot test for.
  target.cpu = "x86-64";
  target.tuning = name == "native" ? llvm::sys::getHostCPUName().str() : name;
  for (const ppl::detail::CpuFeature &feature : testable)
    if (has.lookup(feature.name))
      target.features.push_back("+" + feature.name);
  llvm::sort(target.features);
  return target;
}

} // namespace ppl::codegen
