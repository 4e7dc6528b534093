#include "Inference/Start.h"

#include "Data/DataEntries.h"
#include "Tensor/Random/Philox.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace ppl::detail {

bool allFinite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double x) { return std::isfinite(x); });
}

bool isFiniteAt(const Density &density, std::span<const double> point) {
  std::vector<double> gradient(density.dimension());
  return point.size() == gradient.size() && allFinite(point) &&
         std::isfinite(density.logDensity(point, gradient)) && allFinite(gradient);
}

void requireJacobian(const Density &density, std::string_view algorithm) {
  if (!density.hasJacobian())
    throw Error(ErrorKind::BadUsage,
                fmt::format("the model was compiled without the Jacobian, which suits only the "
                            "search for a mode, and {} would draw from another distribution than "
                            "the posterior; compile it with the default options",
                            algorithm));
}

std::optional<std::vector<double>> tryStart(const Density &density, const Init &init,
                                            uint64_t seed) {
  try {
    if (std::vector<double> q = density.startingPoint(init, seed); isFiniteAt(density, q))
      return q;
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::BadStart)
      throw;
  }
  return std::nullopt;
}

std::vector<double> findStart(const Density &density, const Init &init, uint64_t seed) {
  constexpr int mostTries = 100;
  if (density.dimension() == 0)
    throw Error(ErrorKind::BadUsage,
                "the model has no continuous latent site, so there is nothing to infer; for sites "
                "that are enumerated, use marginals or inferDiscrete");
  // If values were given but none is readable, as after a failed search, report why.
  if (const auto &entries = DataEntries::of(init.values).byKey;
      init.values.empty() && !entries.empty())
    throw Error(ErrorKind::BadData, entries.begin()->second.problem);
  Philox seeds(seed);
  std::vector<double> last;
  std::optional<Error> failure;
  int tries = 0;
  for (Init narrowed = init; tries < mostTries; ++tries) {
    // With many coordinates, nearly every wide start may have one that is out of bounds.
    if (tries >= mostTries / 2)
      narrowed.radius *= 0.9;
    try {
      std::vector<double> q = density.startingPoint(narrowed, seeds());
      // The same point again means that the start ignores the seed, so more tries cannot help.
      if (q == last)
        break;
      if (isFiniteAt(density, q))
        return q;
      last = std::move(q);
    } catch (const Error &error) {
      if (error.kind() != ErrorKind::BadStart)
        throw;
      failure = error;
    }
  }

  const std::string advice = fmt::format(
      "{} a finite log density and gradient. Check the data and the site's parameters, "
      "or start elsewhere: from the prior, within a smaller radius, or at given values.",
      tries == 1 ? "The one starting point does not have"
                 : fmt::format("None of {} starting points has", tries));
  try {
    if (!last.empty())
      density.requireFinite(last);
  } catch (Error &error) {
    error.addNote(advice);
    throw;
  }
  throw failure.value_or(Error(ErrorKind::BadStart, "the start is not finite")).addNote(advice);
}

} // namespace ppl::detail
