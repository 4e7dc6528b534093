#include "Codegen/Target.h"

#include "ppl/Tensor/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"

namespace ppl::codegen {

Target Target::host(int width) {
  if (width != 0 && width != 1 && width != 2 && width != 4 && width != 8)
    throw Error(ErrorKind::BadUsage,
                "the vector width must be 0, 1, 2, 4 or 8, but it is " + std::to_string(width));
  static const llvm::StringMap<bool> has = llvm::sys::getHostCPUFeatures();
  bool avx512 = has.lookup("avx512f") && has.lookup("avx512dq") && has.lookup("avx512vl");

  Target target;
  target.cpu = llvm::sys::getHostCPUName();
  target.width = width ? width : avx512 ? 8 : has.lookup("avx") ? 4 : 2;
  target.avx512 = avx512 && target.width == 8;
  for (const auto &[name, present] : has) {
    bool isWide = name.starts_with("avx512") || name.starts_with("avx10");
    target.features.push_back((present && (target.avx512 || !isWide) ? "+" : "-") + name.str());
  }
  llvm::sort(target.features);
  return target;
}

} // namespace ppl::codegen
