#pragma once

// What the primitives, the stack and Trace share about one site.

#include "Tensor/Graph/Node.h"
#include "ppl/Effects/Message.h"

namespace ppl::detail {

/// The payload of a plate's index site. That site has its value from the start, unless the plate
/// draws a subsample.
struct PlateRequest {
  Size size;
  std::optional<int64_t> dim;
};

/// Runs `work` at the site's location, and names the site in an Error that it throws.
template <class Work>
auto atSite(const Message &site, Work work) {
  LocationScope scope(site.location);
  try {
    return work();
  } catch (Error &error) {
    if (!site.name.empty())
      error.atSite(site.name, site.location);
    throw;
  }
}

/// Throws unless the shapes of a sample site fit together and, where no mask is false, its
/// parameters and its observed value are valid. It notes no size, and skips what is abstract.
void checkSampleSite(const Message &site);

/// Message::scoreParts() before scaling.
ScoreParts unscaledScoreParts(const Message &site);
/// A score under the site's scale.
Tensor scaledAt(const Message &site, const Tensor &score);
ScoreParts scaledAt(const Message &site, const ScoreParts &parts);

/// Draws for a site, with gradients if its distribution allows.
Tensor draw(const Message &site, const Shape &sampleShape = {});

/// The distribution of a deterministic site.
Distribution unscoredPoint(const Tensor &value, int64_t eventRank);

/// The sizes of a site's vectorised plates at their axes, and 1 at the axes between them.
Shape plateShape(const Message &site);

/// For an enumerated site whose distribution already varies along the axis that it was given.
Error dimConflict(int64_t dim);

/// " at file:line", or nothing if the location is unknown.
inline std::string at(Location location) { return location.known() ? " at " + location.str() : ""; }

/// Whether two sizes differ now. An open size may match any other.
inline bool differ(const Size &a, const Size &b) {
  int64_t first = a.peek(), second = b.peek();
  return first != second && first != Size::unknown && second != Size::unknown;
}

} // namespace ppl::detail
