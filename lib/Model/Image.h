#pragma once

// What an exported library holds beside its machine code. The bytes are read only by the runtime of
// the build that wrote them, so they are no stored format, and are trusted.

#include "Model/Binder.h"
#include "Model/SiteMaps.h"

#include <array>

namespace ppl::detail {

struct Image {
  struct Kernel {
    /// Its position in the library's table of machine code.
    size_t code = 0;
    Binder binder;
  };

  /// One compilation of the model.
  struct Variant {
    /// Without the Jacobians, and with them.
    std::array<Kernel, 2> kernels;
    SiteFormulas sites;
  };

  std::string name;
  /// That of pplc.
  std::string version;
  std::string cpu;
  /// The names of the cpuFeatures() that the code may use.
  std::vector<std::string> features;
  /// The first that admits the data serves it.
  std::vector<Variant> variants;
  /// See ExportReport.
  std::vector<std::string> limits;
};

std::string writeImage(Image image);
Image readImage(const char *bytes);

} // namespace ppl::detail
