#include "Dialect/PPL/IR/SiteShapes.h"

#include "Tensor/Node.h"
#include "ppl/Tensor/Elementwise.h"

#include <fmt/core.h>

namespace ppl::ir {

using namespace ppl::detail;

namespace {

constexpr int64_t deepestPlateDim = -64;

/// The shape of a site's value, if no handler gave it another.
Shape naturalShape(const Site &site) {
  return site.kind == Site::Kind::Sample ? site.fn.shape() : site.own.shape();
}

void checkPlatesApart(const std::vector<PlateFrame> &plates) {
  for (auto a = plates.begin(); a != plates.end(); ++a)
    for (auto b = plates.begin(); b != a; ++b)
      if (a->name == b->name || (a->dim && a->dim == b->dim))
        throw Error(ErrorKind::PlateCollision,
                    fmt::format("the plates '{}' and '{}' have the same {}", b->name, a->name,
                                a->name == b->name ? "name" : "dim"));
}

/// The shape of the first scale or mask that adds elements to the site, and which it is.
std::optional<std::string> findWidening(const Site &site) {
  Shape terms = termShape(site);
  std::optional<std::string> found;
  for (const auto *list : {&site.scales, &site.masks})
    for (const Tensor &weight : *list) {
      std::string what = fmt::format("a {} of shape {}", list == &site.scales ? "scale" : "mask",
                                     weight.shape().str());
      Shape padded = broadcastShapes(terms, Shape(std::vector<int64_t>(weight.rank(), 1)));
      if (broadcastsTo(weight.shape(), padded))
        continue;
      try {
        broadcastShapes(weight.shape(), terms);
      } catch (const Error &) {
        throw Error(
            ErrorKind::ShapeMismatch,
            fmt::format("{} does not broadcast against the site's shape {}", what, terms.str()));
      }
      if (!found)
        found = what;
    }
  return found;
}

} // namespace

void checkPlate(const PlateFrame &plate) {
  if (plate.dim && (*plate.dim >= 0 || *plate.dim < deepestPlateDim))
    throw Error(ErrorKind::BadPlate,
                fmt::format("plate '{}' needs a dim from {} to -1", plate.name, deepestPlateDim));
  if (plate.size.peek() < 0 && plate.size.peek() != Size::unknown)
    throw Error(ErrorKind::BadPlate,
                fmt::format("plate '{}' has the negative size {}", plate.name, plate.size.peek()));
}

Shape termShape(const Site &site) {
  if (site.kind == Site::Kind::Factor)
    return site.withPlates(site.own.shape());
  if (!site.given.defined())
    return site.fn.batchShape();
  const Shape &value = site.given.shape();
  const Shape &event = site.fn.eventShape();
  try {
    if (compatible(value.last(event.rank()), event))
      return broadcastShapes(site.fn.batchShape(), value.dropLast(event.rank()));
  } catch (const Error &) { // NOLINT(bugprone-empty-catch): the error below says more.
  }
  throw Error(
      ErrorKind::ShapeMismatch,
      fmt::format("a value of shape {} does not fit {} of batch shape {} and event shape {}",
                  value.str(), site.fn.name(), site.fn.batchShape().str(), event.str()));
}

bool isWidened(const Site &site) { return findWidening(site).has_value(); }

void resolveShapes(Site &site) {
  checkPlatesApart(site.plates);
  if (site.kind == Site::Kind::Sample) {
    if (Shape batch = site.withPlates(site.fn.batchShape());
        !identical(batch, site.fn.batchShape()))
      site.fn = site.fn.expand(batch);
    site.support = site.fn.support();
  }
  if (site.exact && site.given.defined() && !compatible(site.given.shape(), naturalShape(site)))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the value given has the shape {}, but the site has {}",
                            site.given.shape().str(), naturalShape(site).str()));
  if (site.kind != Site::Kind::Sample && site.kind != Site::Kind::Factor)
    return;
  if (auto widening = findWidening(site); widening && !site.widens)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("{} adds elements to the site, whose shape is {}, so its terms would "
                            "count more than once; give it the site's shape, narrow its scope, or "
                            "set strict to false",
                            *widening, termShape(site).str()));
}

Tensor makeResult(const Site &site, DType dtype) {
  if (site.isFree())
    return makePlaceholder(site.kind == Site::Kind::Sample ? site.fn.dtype() : DType::Real,
                           naturalShape(site));
  return makeAlias(cast(site.given.defined() ? site.given : site.own, dtype));
}

} // namespace ppl::ir
