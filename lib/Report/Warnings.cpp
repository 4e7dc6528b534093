#include "Report/Warnings.h"

#include "Inference/Runs/RunSettings.h"
#include "Report/ChainSeries.h"
#include "Report/SummaryTable.h"
#include "Report/Text.h"
#include "ppl/Inference/Diagnostics.h"
#include "ppl/Tensor/Reductions.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace ppl::detail {

namespace {

using Kind = Summary::Warning::Kind;
using Row = Summary::Row;
using Warnings = std::vector<Summary::Warning>;

/// The rows that have some fault, and the one that has it worst.
struct Offenders {
  /// Counts the rows whose score is above `limit`, and finds the highest.
  Offenders(const std::vector<Row> &rows, double limit, double (*score)(const Row &)) {
    for (const Row &row : rows)
      if (score(row) > limit && (count++ == 0 || score(row) > score(*worst)))
        worst = &row;
  }

  /// "tau (1.2)" or "tau (1.2) and 3 other elements".
  std::string str(const std::string &figure) const {
    return abbreviate(printable(worst->name), 60) + (figure.empty() ? "" : " (" + figure + ")") +
           (count > 1 ? " and " + counted(count - 1, "other element") : "");
  }

  size_t count = 0;
  const Row *worst = nullptr;
};

void checkExtent(const Draws &draws, const EvenPart &checked, Warnings &warnings) {
  if (draws.stopped()) {
    std::string message = draws.size() == 0
                              ? "The run was stopped before it made any draws."
                              : fmt::format("The run was stopped early, after {} in all.",
                                            counted(draws.size(), "draw"));
    if (checked.chains * checked.length < draws.size())
      message += fmt::format(" The chains differ in length, so R-hat, ESS and MCSE use only {}.",
                             checked.chains * checked.length);
    warnings.push_back({Kind::Stopped, message + " Let it finish for results to rely on."});
  }
  if (draws.statistics().empty() || draws.size() == 0)
    return;
  if (checked.length < 4)
    warnings.push_back({Kind::Unchecked, "There are too few draws to tell whether the chains have "
                                         "mixed. Take several hundred in each chain."});
  else if (checked.chains == 1)
    warnings.push_back({Kind::Unchecked, "One chain cannot show whether the sampler has found all "
                                         "of the posterior, and has no R-hat. Run four."});
}

std::string share(int64_t count, const Draws &draws) {
  return fmt::format("{} of {} draws ({:.3g}%)", count, draws.size(),
                     100.0 * static_cast<double>(count) / static_cast<double>(draws.size()));
}

/// A sentence on the sites whose values tell where the divergences are, if any do.
std::string locateDivergences(const Draws &draws, const Summary &summary, int64_t count) {
  constexpr size_t rowsTried = 100, mostNamed = 3;
  // Three standard errors of the mean rank of so many draws, were they anywhere.
  const double chance = 3 / std::sqrt(12 * static_cast<double>(count));
  const ChainSeries divergent = seriesOf(draws, "divergent__");
  std::vector<std::pair<double, const Row *>> pulls;
  for (const Row *row : worstOfEachSite(summary, rowsTried))
    if (row->sd > 0 && !row->site.ends_with("__"))
      if (const double pull = pullOfDivergences(seriesOf(draws, *row), divergent);
          std::abs(pull) > chance)
        pulls.emplace_back(pull, row);
  std::ranges::stable_sort(pulls, {}, [](const auto &own) { return -std::abs(own.first); });
  std::vector<std::string> places;
  std::set<std::string> named;
  for (const auto &[pull, row] : pulls)
    if (places.size() < mostNamed && named.insert(row->site).second)
      places.push_back(abbreviate(printable(row->name), 60) + (pull < 0 ? " is low" : " is high"));
  return places.empty() ? "" : fmt::format(" They gather where {}.", fmt::join(places, ", and "));
}

void checkSampler(const Draws &draws, const Summary &summary, Warnings &warnings) {
  if (const int64_t count = countDivergences(draws))
    warnings.push_back(
        {Kind::Divergences,
         share(count, draws) +
             " diverged: the sampler met curvature that it could not follow, so the results may be "
             "biased." +
             locateDivergences(draws, summary, count) +
             " Try a higher target acceptance, such as 0.95. If they remain, look for a place "
             "where "
             "the density jumps or ends, or tighten the priors of scales."});

  if (draws.contains("failed_solves__"))
    if (const auto count = sum(draws.pooled("failed_solves__")).item<int64_t>())
      warnings.push_back(
          {Kind::FailedSolves,
           fmt::format("{} solve{} of odeint, solveRoot or integrate failed, and the density was "
                       "taken as zero there, so the results may be biased. If a system is stiff, "
                       "use OdeMethod::Stiff. Otherwise raise maxSteps, or tighten the priors that "
                       "allow such points.",
                       count, count > 1 ? "s" : "")});

  std::vector<std::string> sluggish;
  for (size_t i = 0; i < draws.chains().size(); ++i)
    // With fewer than 20 draws, E-BFMI is too noisy to warn about.
    if (const Draws::Chain &chain = draws.chains()[i];
        chain.size() >= 20 && chain.statistics.contains("energy__"))
      if (const double value = eBfmi(Draws({chain})["energy__"]).item(); value < leastEBfmi)
        sluggish.push_back(fmt::format("{} ({:.2f})", i + 1, value));
  if (!sluggish.empty())
    warnings.push_back(
        {Kind::LowEBfmi,
         fmt::format(
             "E-BFMI is below {} in chain{} {}: the sampler moves slowly between the centre "
             "and the tails, and may miss the tails. Try priors with lighter tails.",
             leastEBfmi, sluggish.size() > 1 ? "s" : "",
             abbreviate(fmt::format("{}", fmt::join(sluggish, ", ")), 100))});

  if (const int64_t count = countSaturatedTrees(draws))
    warnings.push_back(
        {Kind::TreeDepth,
         share(count, draws) +
             " reached the maximum tree depth. That costs time but adds no bias, and points to "
             "strong correlations or to a site that the data does not pin down. Try tighter "
             "priors, "
             "or a greater maximum depth."});
}

void checkMixing(const EvenPart &checked, const std::vector<Row> &rows, Warnings &warnings) {
  const Offenders apart(rows, largestRHat, [](const Row &row) { return row.rHat; });
  if (apart.worst) {
    const bool mayBeChance = apart.count * 100 <= rows.size() && apart.worst->rHat < 1.02;
    warnings.push_back(
        {Kind::RHat,
         fmt::format("R-hat is above {} for {}: {} Try more warm-up and more draws. If it stays "
                     "high, look in the traces for several modes, or for sites that the data "
                     "cannot tell apart.",
                     largestRHat, apart.str(fmt::format("{:.3f}", apart.worst->rHat)),
                     mayBeChance ? "among so many elements, that may be chance."
                                 : "the chains disagree, so do not rely on these results.")});
  }

  const double least = leastEssPerChain * static_cast<double>(checked.chains);
  auto negatedEss = [](const Row &row) { return -std::fmin(row.essBulk, row.essTail); };
  if (const Offenders few(rows, -least, negatedEss); few.worst)
    warnings.push_back(
        {Kind::LowEss,
         fmt::format("The effective sample size is below {} for {}: means, quantiles and R-hat "
                     "are imprecise there. Try more draws.",
                     least, few.str(fmt::format("{:.0f}", std::floor(-negatedEss(*few.worst)))))});
}

/// Where the mass is not finite, warm-up widens its steps as fast as the chains spread, and they
/// end up astronomically far out. On the scale of logarithms that may be next to 0.
void checkProper(const std::vector<Row> &rows, Warnings &warnings) {
  constexpr double vast = 1e6, vanishing = 1e-30, failedEss = 50;
  constexpr size_t mostNamed = 8;
  std::vector<std::string> sites;
  for (const Row &row : rows) {
    const auto isVanishing = [](double x) { return x != 0 && std::abs(x) < vanishing; };
    const std::string site = abbreviate(printable(row.site), 60);
    if (std::fmin(row.essBulk, row.essTail) < failedEss && !(row.rHat < 1.1) &&
        (!(row.sd < vast) || std::ranges::any_of(row.quantiles, isVanishing)) &&
        !row.site.ends_with("__") && sites.size() < mostNamed &&
        (sites.empty() || sites.back() != site))
      sites.push_back(site);
  }
  if (!sites.empty())
    warnings.push_back(
        {Kind::Improper,
         fmt::format(
             "The posterior seems to be improper: the chains drift without bound in {}. The "
             "data does not pin {} down, and so a proper prior must.",
             fmt::join(sites, ", "), sites.size() > 1 ? "those sites" : "that site")});
}

/// Checks the sites that were not kept, from each chain's moments of each coordinate. These give
/// only Gelman and Rubin's original R-hat, which is noisier and so has a looser limit.
void checkOmitted(const Draws &draws, Warnings &warnings) {
  constexpr double largestPlainRHat = 1.05;
  constexpr int64_t fewestDraws = 50;
  std::vector<const Bookmark *> marks;
  for (const Draws::Chain &chain : draws.chains())
    if (const Bookmark *mark =
            chain.state && chain.state->bookmark ? &*chain.state->bookmark : nullptr;
        mark && mark->draws >= fewestDraws && !mark->means.empty() &&
        (marks.empty() || mark->means.size() == marks.front()->means.size()))
      marks.push_back(mark);
  if (marks.size() < 2 || std::ranges::count(warnings, Kind::RHat, &Summary::Warning::kind) > 0)
    return;
  const auto count = static_cast<double>(marks.size());
  double worst = 0;
  for (size_t i = 0; i < marks.front()->means.size(); ++i) {
    double centre = 0, within = 0, between = 0;
    for (const Bookmark *mark : marks) {
      centre += mark->means[i] / count;
      within += mark->squares[i] / static_cast<double>(mark->draws) / count;
    }
    for (const Bookmark *mark : marks)
      between += std::pow(mark->means[i] - centre, 2) / (count - 1);
    worst = std::fmax(worst, std::sqrt(1 + between / within));
  }
  if (worst > largestPlainRHat)
    warnings.push_back(
        {Kind::RHat,
         fmt::format(
             "R-hat is {:.3f} for a site that was not kept ({}): the chains disagree, so do "
             "not rely on these results. Keep every site to see where.",
             worst,
             abbreviate(printable(fmt::format("{}", fmt::join(draws.omitted(), ", "))), 60))});
}

} // namespace

Warnings findWarnings(const Draws &draws, const EvenPart &checked, const Summary &summary) {
  const std::vector<Row> &rows = summary.rows;
  Warnings warnings;
  checkExtent(draws, checked, warnings);
  checkSampler(draws, summary, warnings);
  // One chain without statistics is of independent draws, which have no mixing to do.
  if (draws.chains().size() > 1 || !draws.statistics().empty())
    checkMixing(checked, rows, warnings);
  if (draws.contains("divergent__"))
    checkProper(rows, warnings);
  checkOmitted(draws, warnings);
  auto notFinite = [](const Row &row) { return std::isfinite(row.mean) ? 0.0 : 1.0; };
  if (const Offenders broken(rows, 0, notFinite); broken.worst)
    warnings.push_back({Kind::NotFinite,
                        fmt::format("Some draws are NaN or infinite for {}. Look for an overflow, "
                                    "a division by zero or the logarithm of a negative number.",
                                    broken.str(""))});
  std::ranges::sort(warnings, {}, &Summary::Warning::kind);
  return warnings;
}

} // namespace ppl::detail
