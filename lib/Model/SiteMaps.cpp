#include "Model/SiteMaps.h"

#include "Tensor/Graph/Batching.h"
#include "Tensor/Random/Philox.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

namespace ppl::detail {

/// With the sizes that the data gives.
static Layout layoutOf(const NamedTensors &sites, const Data &data) {
  std::vector<Tensor> open;
  for (const auto &[name, site] : sites)
    for (const Size &size : site.shape())
      if (size.isSymbolic())
        open.emplace_back(size);
  open = evaluateOn(data, open);
  Layout layout;
  for (auto next = open.begin(); const auto &[name, site] : sites) {
    Shape shape;
    for (const Size &size : site.shape())
      shape.append(size.isSymbolic() ? Size(*next++) : size);
    try {
      checkSizes(shape);
    } catch (Error &error) {
      error.atSite(name);
      throw;
    }
    layout.append(name, shape);
  }
  return layout;
}

SiteMaps::SiteMaps(SiteFormulas formulas, const Data &data)
    : formulas_(std::move(formulas)), layout_(layoutOf(formulas_.inputs, data)),
      latentLayout_(layoutOf(formulas_.latents, data)) {
  for (const NamedTensors *list : {&formulas_.inputs, &formulas_.latents})
    for (const auto &[name, placeholder] : *list)
      placeholders_[rawNode(placeholder)] = name;
  // No site has a name that begins with a null character.
  for (const auto &[placeholder, isNormal] : formulas_.noise)
    placeholders_.emplace(rawNode(placeholder), '\0' + std::to_string(placeholders_.size()));
}

Layout SiteMaps::generatedLayout(const Data &data) const {
  return layoutOf(formulas_.generated, data);
}

Data SiteMaps::generate(std::span<const double> q, const Data &data, Philox &engine) const {
  Data named = layout_.unpack(q);
  for (const auto &[placeholder, isNormal] : formulas_.noise) {
    const std::string &name = placeholders_.at(rawNode(placeholder));
    const Shape shape = layoutOf({{name, placeholder}}, data)[name].shape;
    named.set(name, makeConstant(DType::Real, shape, [&](Element *out) {
                for (Element &x : std::span(out, peekCount(shape)))
                  x.real = isNormal ? engine.normal() : engine.uniform();
              }));
  }
  return evaluateAt(formulas_.generated, named, data);
}

Layout SiteMaps::valueLayout(const Data &data) const {
  NamedTensors sites = formulas_.latents;
  for (const auto &site : formulas_.values)
    if (!latentLayout_.contains(site.first))
      sites.push_back(site);
  return layoutOf(sites, data);
}

std::vector<Tensor> SiteMaps::evaluateAt(std::span<const Tensor> roots, const Data &named,
                                         const Data &data) const {
  return evaluate(roots, [&](const Tensor &leaf) {
    auto known = placeholders_.find(rawNode(leaf));
    return known == placeholders_.end() ? lookUp(leaf, data) : named.given(known->second);
  });
}

Data SiteMaps::evaluateAt(const NamedTensors &roots, const Data &named, const Data &data) const {
  std::vector<Tensor> values;
  for (const auto &[name, root] : roots)
    values.push_back(root);
  values = evaluateAt(values, named, data);
  Data result;
  for (size_t i = 0; i < roots.size(); ++i)
    result.set(roots[i].first, values[i]);
  return result;
}

Data SiteMaps::constrain(std::span<const double> q, const Data &data, bool deterministic) const {
  NamedTensors roots;
  for (const auto &site : formulas_.values)
    if (deterministic || latentLayout_.contains(site.first))
      roots.push_back(site);
  return evaluateAt(roots, layout_.unpack(q), data);
}

Data SiteMaps::constrainRows(const Tensor &points, const Data &data) const {
  const auto dimension = static_cast<int64_t>(layout_.dimension());
  if (points.rank() != 2 || points.size(1).peek() != dimension)
    throw Error(
        ErrorKind::ShapeMismatch,
        fmt::format("the points must be the rows of a matrix with {} columns, but the shape "
                    "is {}",
                    dimension, points.shape().str()));
  const Tensor matrix = valueOf(cast(points, DType::Real));
  const Shape rows = matrix.shape().first(1);
  Batcher batcher(rows, OnLatent);
  for (const auto &[name, input] : formulas_.inputs) {
    const Layout::Entry &entry = layout_[name];
    const auto start = static_cast<int64_t>(entry.offset);
    const Tensor columns = slice(matrix, 1, start, start + static_cast<int64_t>(entry.size));
    batcher.replace(input, reshape(columns, rows + entry.shape));
  }
  NamedTensors roots;
  for (const auto &[name, value] : formulas_.values)
    roots.emplace_back(name, batcher.expanded(value));
  return evaluateAt(roots, {}, data);
}

std::vector<double> SiteMaps::unconstrain(const Data &values, const Data &data) const {
  const Data given = latentLayout_.unpack(latentLayout_.pack(values));
  std::vector<Tensor> roots;
  for (const SiteFormulas::Inverse &inverse : formulas_.inverses)
    roots.insert(roots.end(), {inverse.inSupport.holds, inverse.coordinates});
  std::vector<Tensor> results = evaluateAt(roots, given, data);
  Data point;
  for (auto next = results.begin(); const SiteFormulas::Inverse &inverse : formulas_.inverses) {
    ir::Check check = inverse.inSupport;
    check.holds = *next++;
    check.value = given.given(check.site);
    check.enforce();
    if (formulas_.bijections && !all(isFinite(*next)).item<bool>())
      throw Error(ErrorKind::BadObservation,
                  "the value lies on the boundary of the support, where it has no unconstrained "
                  "coordinates; move it into the interior",
                  check.location)
          .atSite(check.site);
    point.set(check.site, *next++);
  }
  return layout_.pack(point);
}

} // namespace ppl::detail
