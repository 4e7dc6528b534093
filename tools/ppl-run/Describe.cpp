#include "Commands.h"
#include "Tensor/Node.h"
#include "ppl/Distributions/Description.h"

#include <fmt/format.h>

#include <algorithm>

namespace ppl::run {

namespace {

using Kind = ir::Site::Kind;
using Row = std::vector<std::string>;

/// Aligned columns after a blank line, or nothing if there is only the heading. An empty cell shows
/// as a dash.
std::string formatTable(std::vector<Row> rows) {
  if (rows.size() == 1)
    return "";
  std::vector<size_t> widths(rows.front().size());
  for (Row &row : rows)
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = row[i].empty() ? "-" : printable(row[i]);
      widths[i] = std::max(widths[i], detail::textWidth(row[i]));
    }
  std::string text = "\n";
  for (const Row &row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i)
      text += row[i] + std::string(widths[i] - detail::textWidth(row[i]) + 2, ' ');
    text += row.back() + '\n';
  }
  return text;
}

std::string shapeName(const Shape &shape) {
  Row sizes;
  for (const Size &size : shape)
    sizes.push_back(sizeName(size));
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

/// "positive" or "interval(0, 100)". A bound that is neither a number nor an entry shows as "...".
std::string supportName(const Constraint &support) {
  const Description description = support.describe();
  Row bounds;
  for (const Argument &argument : description.arguments) {
    if (const auto *base = std::get_if<Constraint>(&argument.value))
      return supportName(*base);
    if (const auto *bound = std::get_if<Tensor>(&argument.value)) {
      std::optional<double> number = detail::literalOf(*bound);
      bounds.push_back(number ? fmt::format("{}", *number) : keyOf(*bound).value_or("..."));
    }
  }
  return bounds.empty() ? description.name
                        : fmt::format("{}({})", description.name, fmt::join(bounds, ", "));
}

std::string kindName(Kind kind) {
  switch (kind) {
  case Kind::Sample:
    return "sample";
  case Kind::Factor:
    return "factor";
  case Kind::Deterministic:
    return "deterministic";
  case Kind::Param:
    return "param";
  }
  return "";
}

/// Where the site's value comes from, and what weighs its terms.
std::string stateName(const ir::Site &site) {
  Row words;
  if (isLatent(site)) {
    words.emplace_back(site.enumerate ? "enumerated" : "latent");
  } else if (site.given.defined()) {
    words.emplace_back(isObserved(site) ? "observed" : "replayed");
    if (std::optional<std::string> key = keyOf(site.given); key && *key != site.name)
      words.back() += " as " + *key;
  }
  if (site.subtracted)
    words.emplace_back("subtracted");
  if (!site.scales.empty())
    words.emplace_back("scaled");
  if (!site.masks.empty())
    words.emplace_back("masked");
  return fmt::format("{}", fmt::join(words, ", "));
}

std::string plateNames(const ir::Site &site) {
  Row names;
  for (const ir::PlateFrame &plate : site.plates)
    names.push_back(plate.name);
  return fmt::format("{}", fmt::join(names, ", "));
}

/// The number of unconstrained coordinates, if the site has any.
std::optional<Size> countCoordinates(const Outline &outline, const ir::Site &site) {
  if (!isLatent(site) || site.support->isDiscrete() || site.fn.point())
    return std::nullopt;
  Size count = 1;
  for (const Size &size :
       outline.withSteps(site, bijectTo(*site.support).inverseShape(site.result.shape())))
    count = detail::isStaticOne(count) ? size : count * size;
  return count;
}

std::string siteTable(const Outline &outline) {
  std::vector<Row> rows{
      {"site", "kind", "family", "shape", "plates", "state", "support", "coordinates"}};
  for (const ir::Site &site : outline.sites) {
    std::optional<Size> coordinates = countCoordinates(outline, site);
    rows.push_back(
        {site.name, kindName(site.kind), site.kind == Kind::Sample ? familyName(site.fn) : "",
         shapeName(outline.withSteps(site, site.result.defined()
                                               ? site.result.shape()
                                               : site.withPlates(site.own.shape()))),
         plateNames(site), stateName(site), site.support ? supportName(*site.support) : "",
         coordinates ? sizeName(*coordinates) : ""});
  }
  return formatTable(std::move(rows));
}

std::string plateTable(const Outline &outline) {
  std::vector<Row> rows{{"plate", "size", "dim"}};
  for (const ir::PlateFrame &plate : outline.plates)
    rows.push_back(
        {plate.name, sizeName(plate.size), plate.dim ? std::to_string(*plate.dim) : "sequential"});
  return formatTable(std::move(rows));
}

std::string dataTable(const Outline &outline) {
  std::vector<Row> rows{{"data", "type", "shape"}};
  for (const auto &[key, type] : outline.data)
    rows.push_back({key,
                    type.dtype == DType::Real  ? "real"
                    : type.dtype == DType::Int ? "integer"
                                               : "boolean",
                    type.sizes ? shapeName(Shape(*type.sizes)) : "any"});
  return formatTable(std::move(rows));
}

std::string dimensionName(const Outline &outline) {
  int64_t dimension = 0;
  for (const ir::Site &site : outline.sites) {
    int64_t count = countCoordinates(outline, site).value_or(0).peek();
    if (count == Size::unknown)
      return "depends on the data";
    dimension += count;
  }
  return std::to_string(dimension);
}

} // namespace

std::string describe(const Inputs &inputs) {
  const Outline outline = inputs.sizedOutline();
  return fmt::format("model: {}\ndimension: {}\n{}{}{}", printable(outline.name),
                     dimensionName(outline), siteTable(outline), plateTable(outline),
                     dataTable(outline));
}

} // namespace ppl::run
