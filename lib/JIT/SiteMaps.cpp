#include "JIT/SiteMaps.h"

#include "JIT/DataProgram.h"
#include "Tensor/Graph.h"
#include "ppl/Distributions/Transform.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::detail {

Tensor SiteMaps::input(const std::string &name, const Tensor &placeholder) {
  if (placeholder.dtype() != DType::Real)
    throw Error(ErrorKind::BadProgram, "the input '" + name + "' of a density must be real");
  layout_.append(name, placeholder.shape());
  placeholders_[rawNode(placeholder)] = {placeholder, name};
  return placeholder;
}

void SiteMaps::output(const std::string &, const Tensor &) {
  throw Error(ErrorKind::BadProgram, "a model that is compiled as a density cannot have outputs");
}

Tensor SiteMaps::site(const ir::Site &site) {
  bool hasCoordinates = site.support && layout_.contains(site.name);
  if (hasCoordinates || site.kind == ir::Site::Kind::Deterministic) {
    names_.push_back(site.name);
    values_.push_back(site.result);
  }
  if (hasCoordinates) {
    Tensor value = makePlaceholder(DType::Real, site.result.shape());
    placeholders_[rawNode(value)] = {value, site.name};
    inverses_.push_back({site.name,
                         value,
                         bijections_ ? bijectTo(*site.support).inverse(value) : value,
                         {.kind = ErrorKind::BadObservation,
                          .statement = "the value must be " + site.support->phrase(),
                          .site = site.name,
                          .location = site.location,
                          .holds = bijections_ ? site.support->check(value) : true,
                          .eventRank = bijections_ ? site.support->eventRank() : 0}});
  }
  return site.result;
}

std::vector<Tensor> SiteMaps::evaluateAt(std::span<const Tensor> roots, const Data &coordinates,
                                         const Data &data) const {
  return evaluate(roots, [&](const Tensor &leaf) {
    auto known = placeholders_.find(rawNode(leaf));
    return known == placeholders_.end() ? lookUp(leaf, data)
                                        : coordinates.given(known->second.second);
  });
}

Data SiteMaps::constrain(std::span<const double> q, const Data &data) const {
  std::vector<Tensor> values = evaluateAt(values_, layout_.unpack(q), data);
  Data result;
  for (size_t i = 0; i < names_.size(); ++i)
    result.set(names_[i], values[i]);
  return result;
}

std::vector<double> SiteMaps::unconstrain(const Data &values, const Data &data) const {
  Layout constrained;
  for (const Inverse &inverse : inverses_)
    constrained.append(inverse.name, inverse.value.shape());
  // Each entry turns from a site's value into its coordinates, which later sites' supports may use.
  Data point = constrained.unpack(constrained.pack(values));
  for (const Inverse &inverse : inverses_) {
    std::vector<Tensor> results =
        evaluateAt(std::array{inverse.inSupport.holds, inverse.coordinates}, point, data);
    ir::Check check = inverse.inSupport;
    check.holds = results[0];
    check.value = point.given(inverse.name);
    check.enforce();
    if (bijections_ && !all(isFinite(results[1])).item<bool>())
      throw Error(ErrorKind::BadObservation,
                  "the value lies on the boundary of the support, where it has no unconstrained "
                  "coordinates; move it into the interior",
                  check.location)
          .atSite(inverse.name);
    point.set(inverse.name, results[1]);
  }
  return layout_.pack(point);
}

} // namespace ppl::detail
