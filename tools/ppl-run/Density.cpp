#include "Commands.h"
#include "Data/JsonWriter.h"
#include "ppl/JIT/CompiledModel.h"

#include <fmt/format.h>

#include <cmath>
#include <unordered_set>

namespace ppl::run {

namespace {

/// Warns of each value in the point that has no effect. Those of deterministic sites pass, so that
/// a whole draw can be given.
void warnOfIgnoredValues(const Data &point, const std::string &file, const Layout &layout,
                         const Outline &outline) {
  std::unordered_set<std::string> derived;
  for (const ir::Site &site : outline.sites)
    if (site.kind == ir::Site::Kind::Deterministic)
      derived.insert(site.name);
  for (const std::string &key : point.keys())
    if (!layout.contains(key) && !derived.contains(key))
      warn(fmt::format("'{}' in {} is ignored: it is not a latent site", key, file));
}

std::vector<double> readPoint(const DensityOptions &options, const Layout &layout,
                              const Outline &outline) {
  if (options.at.empty()) {
    if (!layout.entries().empty())
      throw UsageError(fmt::format("the model has latent sites, such as '{}'; give their values "
                                   "with --at POINT.json",
                                   layout.entries().front().name));
    return {};
  }

  const Data point = loadData(options.at);
  const std::string file = displayName(options.at);
  warnOfIgnoredValues(point, file, layout, outline);
  try {
    return layout.pack(point);
  } catch (const Error &error) {
    // The reader's errors name the file already.
    if (error.kind() == ErrorKind::BadData)
      throw;
    throw Error(error.kind(), file + ": " + error.what());
  }
}

} // namespace

std::string density(const Inputs &inputs, const DensityOptions &options) {
  const CompiledModel model = inputs.compile({.unconstrained = options.unconstrained});
  const std::vector<double> point = readPoint(options, model.layout(), inputs.outline);

  std::vector<double> gradient(point.size());
  const double logDensity = model.logDensity(point, gradient);
  // Where the density is not finite, the gradient means nothing.
  return fmt::format("{{\"log_density\": {}, \"gradient\": {}}}\n", detail::jsonNumber(logDensity),
                     std::isfinite(logDensity) ? model.layout().unpack(gradient).toJson() : "null");
}

} // namespace ppl::run
