#include "Dialect/PPL/IR/SiteShapes.h"

#include "Tensor/Graph/Node.h"
#include "Tensor/Limits.h"
#include "ppl/Tensor/Elementwise.h"

#include <fmt/core.h>

namespace ppl::ir {

using namespace ppl::detail;

namespace {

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

} // namespace

void checkPlate(const PlateFrame &plate) {
  if (plate.dim && (*plate.dim >= 0 || *plate.dim < -limits::plates.most))
    throw Error(ErrorKind::BadPlate, fmt::format("plate '{}' needs a dim from {} to -1", plate.name,
                                                 -limits::plates.most));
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
      fmt::format("a value of shape {} does not fit the batch shape {} and the event shape {}",
                  value.str(), site.fn.batchShape().str(), event.str()));
}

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
        found = fmt::format("{} adds elements to the site, whose shape is {}, so its terms would "
                            "count more than once; give it the site's shape, narrow its scope",
                            what, terms.str());
    }
  return found;
}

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
  if (site.kind == Site::Kind::Param && site.own.rank() < site.support->eventRank())
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the support {} needs {} or more axes, but the value has the shape {}",
                            site.support->name(), site.support->eventRank(),
                            site.own.shape().str()));
  if (site.kind != Site::Kind::Sample && site.kind != Site::Kind::Factor)
    return;
  if (auto widening = findWidening(site); widening && !site.widens)
    throw Error(ErrorKind::ShapeMismatch, *widening + ", or set strict to false");
}

Tensor makeUnknown(DType dtype, const Shape &shape) {
  double count = 1;
  for (const Size &size : shape)
    count *= size.peek() == Size::unknown ? 1 : static_cast<double>(size.peek());
  if (count > limits::storedElements)
    throw Error(ErrorKind::TooLarge,
                fmt::format("the shape {} is too large: a latent has at most {} elements",
                            shape.str(), limits::storedElements));
  return makePlaceholder(dtype, shape);
}

Shape stepShape(std::span<const Loop> loops) {
  Shape shape;
  for (const Loop &loop : loops)
    shape.append(loop.length);
  return shape;
}

Tensor atSteps(Tensor stacked, std::span<const Loop> loops) {
  for (const Loop &loop : loops)
    stacked = stacked[loop.index];
  return stacked;
}

Tensor makeResult(const Site &site, DType dtype) {
  if (site.isFree())
    return makeUnknown(site.kind == Site::Kind::Sample ? site.fn.dtype() : DType::Real,
                       naturalShape(site));
  const Tensor &value = site.given.defined() ? site.given : site.own;
  // The values of a discrete distribution are whole numbers, whatever type they arrive in.
  DType narrowest = value.dtype();
  if (site.kind == Site::Kind::Sample)
    narrowest =
        std::min(narrowest, site.support->isDiscrete() ? std::min(site.fn.dtype(), DType::Int)
                                                       : site.fn.dtype());
  if (dtype < narrowest)
    throw Error(ErrorKind::BadProgram,
                fmt::format("the result's element type cannot hold the value; declare it as {}",
                            narrowest == DType::Real ? "f64" : "i64"));
  return makeAlias(cast(value, dtype));
}

} // namespace ppl::ir
