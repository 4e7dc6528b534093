#include "Algorithms/Prediction/History.h"

#include "Effects/Missing.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>

namespace ppl::detail {

namespace {

using Site = Survey::Site;
using Source = Match::Source;
constexpr int64_t never = History::never;

bool isLooped(const Site &site, const Survey &survey) {
  return !site.scans.empty() && survey.scans[site.scans.front()].loop.index.defined();
}

/// The first step in which a site's values may have a gap, and the step after the last in which
/// they may have none. A site that is not looped counts as one step.
struct Gaps {
  int64_t first, end;
};

Gaps gapsOf(const Site &site, const Survey &survey) {
  // A placeholder stands for a value that is not given.
  if (rawNode(site.given)->op == Op::Placeholder)
    return {0, 0};
  if (site.given.dtype() != DType::Real)
    return {never, never};
  if (dependsOnLatent(site.observations))
    return {0, never};
  const Tensor values = numbersOf(site.observations);
  const int64_t steps = isLooped(site, survey) ? values.size(0).peek() : 1;
  const Tensor gaps = reshape(findGaps(site.fn, values), {steps, -1});
  const Tensor step = arange(steps);
  const auto first = min(where(any(gaps, 1), step, steps)).item<int64_t>();
  return {first == steps ? never : first, max(where(all(gaps, 1), 0, step + 1)).item<int64_t>()};
}

/// The step after the last in which a site may tell something of the states.
int64_t endOf(const Site &site, const Survey &survey, const Matches &matches) {
  if (!site.isScored())
    return 0;
  if (site.observed)
    return gapsOf(site, survey).end;
  if (!site.isLatent() || !site.isFree())
    return never;
  const Match &match = matches.at(site.name);
  if (match.isSummed || match.source == Source::Prior)
    return 0;
  return isLooped(site, survey) ? match.firstNewStep() : never;
}

} // namespace

History findHistory(const Survey &survey, Matches &matches) {
  History history;
  for (const Site &site : survey.sites)
    if (site.observed && !site.scans.empty())
      history.firstGaps[site.name] =
          std::min(history.firstGap(site.name), gapsOf(site, survey).first);
  if (std::ranges::none_of(survey.sites, [&](const Site &site) { return isLooped(site, survey); }))
    return history;

  // The last site with given values, and the others of its scan.
  auto isInformative = [&](const Site &site) { return endOf(site, survey, matches) > 0; };
  auto end = std::find_if(survey.sites.rbegin(), survey.sites.rend(), isInformative).base();
  std::span<const Site> last;
  if (end != survey.sites.begin() && !std::prev(end)->scans.empty()) {
    auto isInScan = [scan = std::prev(end)->scans.front()](const Site &site) {
      return !site.scans.empty() && site.scans.front() == scan;
    };
    end = std::find_if(survey.sites.rbegin(), survey.sites.rend(), isInScan).base();
    last = {std::ranges::find_if(survey.sites, isInScan), end};
  }

  auto inferredMatch = [&](const Site &site) -> Match * {
    const auto found = matches.find(site.name);
    return found != matches.end() && found->second.source == Source::Inferred ? &found->second
                                                                              : nullptr;
  };
  for (const Site &site : std::span(end, survey.sites.end()))
    if (Match *match = inferredMatch(site))
      *match = {.shape = match->shape};

  int64_t steps = 0;
  for (const Site &site : last)
    steps = std::max(steps, endOf(site, survey, matches));
  if (std::ranges::none_of(last, &Site::enumerate) || steps >= survey.drawShape(last.front())[0])
    return history;
  for (const Site &site : last) {
    history.ends[site.name] = steps;
    if (Match *match = inferredMatch(site))
      std::ranges::fill(std::span(match->places[0]).subspan(steps), newPlace);
  }
  return history;
}

} // namespace ppl::detail
