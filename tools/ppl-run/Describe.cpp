#include "Commands.h"
#include "JIT/Programs/Profile.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Distributions/Description.h"
#include "ppl/JIT/CompiledModel.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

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

/// The fastest of the batches that fit in a few hundredths of a second.
double secondsPerGradient(const CompiledModel &model) {
  using Clock = std::chrono::steady_clock;
  const std::vector<double> q = model.startingPoint({.radius = 0.1}, 0);
  std::vector<double> gradient(q.size());
  double best = INFINITY, elapsed = 0;
  for (int calls = 1; elapsed < 0.02; calls *= 2) {
    const auto start = Clock::now();
    for (int call = 0; call < calls; ++call)
      model.logDensity(q, gradient);
    elapsed = std::chrono::duration<double>(Clock::now() - start).count();
    best = std::min(best, elapsed / calls);
  }
  return best;
}

std::string workTable(const detail::Profile &profile, const Outline &outline) {
  std::vector<Row> rows{{"work", "site", "line"}};
  for (const auto &[location, share] : profile.lines) {
    const auto site = std::ranges::find(outline.sites, location.str(),
                                        [](const ir::Site &site) { return site.location.str(); });
    if (share >= 0.02)
      rows.push_back({fmt::format("{:.0f}%", 100 * share),
                      site == outline.sites.end() ? "" : site->name, location.str()});
  }
  return formatTable(std::move(rows));
}

std::string describeCode(const Inputs &inputs, const Outline &outline) {
  try {
    const CompiledModel model = inputs.compile();
    const CompileReport &report = model.report();
    const detail::Profile profile = detail::Profile::of(inputs.program, inputs.data);
    std::string text =
        fmt::format("\ncompile: {:.1f} ms of passes, {:.1f} ms {}, {:.1f} ms on the "
                    "data\ngradient: {:.3f} µs\n",
                    1e3 * report.passSeconds, 1e3 * report.codeSeconds,
                    report.code == CodeOrigin::Compiled ? "in LLVM" : "to load cached code",
                    1e3 * report.bindSeconds, 1e6 * secondsPerGradient(model));
    for (const std::string &rewrite : profile.rewrites)
      text += fmt::format("rewrite: {}\n", printable(rewrite));
    for (const Remark &remark : report.remarks)
      text += fmt::format("remark: {}\n", printable(remark.str()));
    return text + workTable(profile, outline);
  } catch (const Error &error) {
    return fmt::format("\nnot compiled: {}\n", error.what());
  }
}

} // namespace

std::string describe(const Inputs &inputs) {
  const Outline outline = inputs.sizedOutline();
  return fmt::format("model: {}\ndimension: {}\n{}{}{}{}", printable(outline.name),
                     dimensionName(outline), siteTable(outline), plateTable(outline),
                     dataTable(outline), inputs.hasData ? describeCode(inputs, outline) : "");
}

} // namespace ppl::run
