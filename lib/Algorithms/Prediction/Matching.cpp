#include "Algorithms/Prediction/Matching.h"

#include "Data/Table/Cells.h"
#include "JIT/Survey/Record.h"
#include "Tensor/Failure.h"
#include "ppl/Effects/Validation.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace ppl::detail {

namespace {

using Site = Survey::Site;
using Source = Match::Source;

/// The places of an axis whose first positions are known.
std::vector<int64_t> firstPlaces(int64_t known, int64_t size) {
  std::vector<int64_t> places(size, newPlace);
  std::iota(places.begin(), places.begin() + known, 0);
  return places;
}

class Matcher {
public:
  Matcher(const Survey &survey, const AxisClasses &axes, const Draws &draws, const NewRows &rows,
          bool sameRows)
      : survey_(survey), axes_(axes), example_(firstDraw(draws)), rows_(rows), sameRows_(sameRows),
        shared_(rows.hasRecord() ? rows.fit().sharedSites : findSharedSites(survey)) {
    for (const Site &site : survey.sites) {
      if (site.kind == ir::Site::Kind::Sample && (site.observed || !isDrawn(site.name)))
        predicted_.insert(site.name);
      if (site.observed)
        imputed_[imputedName(site.name)] = &site;
    }
    findChains();
  }

  Match match(const Site &site, bool resamples) {
    Match match{.shape = survey_.drawShape(site)};
    const bool isShared = std::ranges::count(shared_, site.name) > 0;
    const bool isThere = isDrawn(site.name);
    match.isSummed = site.enumerate && !(isShared && (isThere || resamples));
    if (resamples)
      return match;
    if (isThere) {
      keep(site, example_.given(site.name).shape().peek(), Source::Draws, match);
    } else if (std::ranges::count(rows_.fit().latents, site.name) > 0) {
      refuse(site, ErrorKind::MissingKey, "the fit had this latent, but its draws were not kept");
    }
    if (site.enumerate && !example_.empty() && !match.isWhole() && !(isShared && isThere))
      infer(site, isShared, match);
    match.isLacking = !isThere && !site.enumerate && !imputed_.contains(site.name);
    return match;
  }

private:
  [[noreturn]] static void refuse(const Site &site, ErrorKind kind, const std::string &cause) {
    throw Error(kind, cause + "; name it in resample to draw it from its prior", site.location)
        .atSite(site.name);
  }

  bool isDrawn(const std::string &name) const { return example_.contains(name); }

  /// Finds the enumerated sites of scans whose steps depend on the states of earlier ones.
  void findChains() {
    std::unordered_map<const Node *, std::string> states;
    for (const Site &site : survey_.sites)
      if (site.enumerate && !site.scans.empty())
        states[&nodeOf(site.result)] = site.name;
    for (const Site &site : survey_.sites) {
      if (!site.enumerate || site.scans.empty() || chains_.contains(site.name))
        continue;
      for (const Tensor &source : survey_.sourcesOf(site.formula()))
        if (const auto state = states.find(rawNode(source)); state != states.end())
          chains_.insert({site.name, state->second});
    }
  }

  void infer(const Site &site, bool isShared, Match &match) {
    if (isShared && !rows_.absent().empty())
      refuse(site, ErrorKind::MissingKey,
             fmt::format("the draws lack this enumerated site, and without '{}' it cannot be "
                         "inferred. Fit the model again, which draws it",
                         rows_.absent().front()));
    const auto fitted = rows_.fit().summedShapes.find(site.name);
    // The states of a chain follow from the history that is given, whichever series that is.
    if (chains_.contains(site.name) || (site.plates.empty() && site.scans.empty())) {
      match.source = Source::Inferred;
      match.places.clear();
      for (int64_t size : match.shape)
        match.places.push_back(firstPlaces(size, size));
    } else if (match.source == Source::Prior && fitted != rows_.fit().summedShapes.end()) {
      keep(site, fitted->second, Source::Inferred, match);
    }
  }

  void keep(const Site &site, const std::vector<int64_t> &fitted, Source source, Match &match) {
    if (fitted.size() != match.shape.size())
      refuseShape(site, fitted, match);
    match.source = source;
    match.places.clear();
    for (size_t axis = 0; axis < fitted.size(); ++axis) {
      const AxisClass &own = *axes_.bySite.at(site.name)[axis];
      const int64_t now = match.shape[axis];
      const bool isJoint = std::ssize(fitted) - static_cast<int64_t>(axis) <= site.jointRank() &&
                           !imputed_.contains(site.name);
      const bool isPredicted = std::ranges::any_of(
          own.sites, [&](const std::string &name) { return predicted_.contains(name); });
      const bool isSeries = axis < site.scans.size() || (own.isAccumulated && isPredicted);
      const bool isRows = isSeries || isPredicted || isDisposable(site);
      if (isRows && !isJoint && !isSeries && !isDisposable(site) && !own.isIndexed && !sameRows_)
        if (auto places = placesByName(rows_, fitted[axis], now)) {
          match.places.push_back(std::move(*places));
          continue;
        }
      const std::optional<int64_t> known =
          knownAlong(site, axis, fitted[axis], now, source, isRows, isSeries);
      if (!known || (isJoint && fitted[axis] != now))
        refuseShape(site, fitted, match);
      if (*known == 0 && (isJoint || isSeries) && !isDisposable(site))
        refuse(site, ErrorKind::BadData,
               "the draws are for the rows of the fit, and these are other rows, of which they say "
               "nothing by themselves");
      if (*known == 0)
        match.source = Source::Prior;
      match.places.push_back(firstPlaces(*known, now));
    }
    checkRoom(site, match);
  }

  [[noreturn]] static void refuseShape(const Site &site, const std::vector<int64_t> &fitted,
                                       const Match &match) {
    refuse(site, ErrorKind::ShapeMismatch,
           fmt::format("a draw has the shape {}, but for this data the site has {}",
                       Shape(fitted).str(), Shape(match.shape).str()));
  }

  /// Whether each row has the site only as a means of scoring that row.
  bool isDisposable(const Site &site) const {
    return site.enumerate || imputed_.contains(site.name);
  }

  /// How many positions along an axis are those of the fit, or nothing if that cannot be told.
  std::optional<int64_t> knownAlong(const Site &site, size_t axis, int64_t fitted, int64_t now,
                                    Source source, bool isRows, bool isSeries) {
    const AxisClass &own = *axes_.bySite.at(site.name)[axis];
    const int64_t both = std::min(fitted, now);
    if (const auto base = imputed_.find(site.name);
        base != imputed_.end() && site.fn.name() == "ImproperUniform" && axis == 0)
      return hasSameGaps(*base->second, fitted == now) ? both : 0;
    if (own.isIndexed && axis >= site.scans.size()) {
      checkGroups(site, own, now != fitted);
      return both;
    }
    if (!isRows || !rows_.hasRecord())
      return fitted == now        ? std::optional(now)
             : isDisposable(site) ? std::optional<int64_t>(0)
                                  : std::nullopt;

    const bool firstOnly = !isSeries && !isDisposable(site);
    const RowEvidence &evidence =
        evidence_.try_emplace({fitted, firstOnly}, rows_, fitted, firstOnly).first->second;
    const bool areSame = source == Source::Inferred
                             ? canInfer(site, evidence, fitted == now)
                             : areSameRows(site, evidence, fitted == now, isSeries);
    return areSame ? both : 0;
  }

  /// Whether the data has the fit's own observations of an enumerated site's rows.
  bool canInfer(const Site &site, const RowEvidence &evidence, bool asMany) const {
    if (evidence.sameObservations)
      return sameRows_ || *evidence.sameObservations;
    if (rows_.absent().empty())
      return sameRows_ || (!evidence.sameCovariates && asMany);
    if (sameRows_ || (evidence.sameCovariates == true && hasRowsOfItsOwn(site)))
      refuse(site, ErrorKind::MissingKey,
             fmt::format("the posterior of this enumerated site follows from '{}', which the data "
                         "lacks. Give that too, or fit with drawSummedOut or --discrete",
                         rows_.absent().front()));
    return false;
  }

  /// Whether a site is that of a group, such as a patient, whose rows lie in a further plate.
  bool hasRowsOfItsOwn(const Site &site) const {
    return std::ranges::any_of(survey_.sites, [&](const Site &other) {
      return other.observed &&
             other.plates.size() + other.scans.size() > site.plates.size() + site.scans.size();
    });
  }

  bool areSameRows(const Site &site, const RowEvidence &evidence, bool asMany,
                   bool isSeries) const {
    const auto &[observations, covariates] = evidence;
    // The same outcomes under other covariates ask what would have happened to those very rows.
    if (sameRows_ || observations == true || covariates == true)
      return true;
    if (!observations && !covariates)
      return isSeries || asMany;
    if (!asMany || isSeries || isDisposable(site))
      return false;
    // As many rows, and nothing but outcomes: those of the same players in another season.
    if (!covariates)
      return true;
    refuse(site, ErrorKind::BadData,
           "the site has an element for each row, and the data has as many rows as the fit's but "
           "other numbers in them. They may be the same things, which sameRows or --same-rows "
           "says, or new ones");
  }

  /// Refuses new groups that would change what the fitted ones mean.
  void checkGroups(const Site &site, const AxisClass &axis, bool isResized) const {
    if (isResized && axis.isPooled)
      refuse(site, ErrorKind::BadData,
             "the model sums over the site's groups, as in a - mean(a), so with other groups the "
             "draws of the fitted ones no longer hold");
    for (const std::string &key : axis.indexParts) {
      const FitFacts::Entry *entry = rows_.fit().find(key);
      if (axis.indexParts.size() == 1 || !entry || !rows_.data().contains(key))
        continue;
      if (rows_.data().labels(key).size() > entry->labels.size() ||
          (entry->shape.empty() && !beginsAsFitted(*entry, rows_.data(), /*fills=*/false)))
        refuse(site, ErrorKind::BadData,
               fmt::format("the site's index is computed from several entries, and '{}' has new "
                           "groups, which would take the places of fitted ones. Give the site an "
                           "axis for each column, as in index(a, {{g, h}})",
                           key));
    }
  }

  /// The missing values of a site lie in a row, so they are the fit's only if its gaps are.
  bool hasSameGaps(const Site &observed, bool asMany) const {
    if (!rows_.hasRecord())
      return asMany;
    const std::vector<Tensor> leaves = survey_.entriesIn({&observed.given, 1});
    return !(leaves.empty() && !asMany) && rawNode(observed.given)->op != Op::Placeholder &&
           std::ranges::all_of(leaves, [&](const Tensor &leaf) {
             const FitFacts::Entry *entry = rows_.fit().find(rawNode(leaf)->key);
             return entry && (!rows_.data().contains(entry->key) ||
                              beginsAsFitted(*entry, rows_.data(), /*fills=*/false));
           });
  }

  void checkRoom(const Site &site, const Match &match) const {
    for (size_t axis = 0; axis < match.shape.size(); ++axis) {
      const AxisClass &own = *axes_.bySite.at(site.name)[axis];
      const int64_t size = match.shape[axis];
      for (const std::string &key : own.columns) {
        if (std::ssize(own.labels) <= size || !rows_.data().contains(key) ||
            rows_.fit().find(key) == nullptr || rows_.fit().find(key)->isObserved)
          continue;
        if (const auto last = max(valueOf(rows_.data().given(key))).item<int64_t>(); last >= size)
          throw Error(ErrorKind::BadData,
                      fmt::format("the site has room for {0} groups, but '{1}' has the new label "
                                  "{2}; give the site the size data[\"{1}_count\"]",
                                  size, key, quote(own.labels[last])),
                      site.location)
              .atSite(site.name);
      }
    }
  }

  const Survey &survey_;
  const AxisClasses &axes_;
  Data example_;
  const NewRows &rows_;
  bool sameRows_;
  std::vector<std::string> shared_;
  /// The sample sites of which the draws say nothing.
  std::set<std::string> predicted_;
  /// The observed sites, by the names that their missing values would have.
  std::map<std::string, const Site *> imputed_;
  std::set<std::string> chains_;
  std::map<std::pair<int64_t, bool>, RowEvidence> evidence_;
};

void checkNames(const Survey &survey, const Matches &matches, const Draws &draws,
                const Names &resample) {
  std::vector<std::string> latents;
  for (const auto &[name, match] : matches)
    latents.push_back(name);
  for (const std::string &name : resample)
    if (!matches.contains(name))
      throw Error(ErrorKind::UnknownSite,
                  fmt::format("resample names '{}', which is no latent site of the model{}", name,
                              suggestNearest(name, latents)));
  if (draws.stopped())
    warn({"the posterior draws are from a run that was stopped early"});
  std::set<std::string_view> sites;
  for (const Site &site : survey.sites)
    sites.insert(site.name);
  auto isUsed = [&](const std::string &name) { return sites.contains(name); };
  // Other gaps leave a model without the site that held the fit's.
  const auto stray = std::ranges::find_if(draws.sites(), [&](const std::string &name) {
    return !isUsed(name) && !name.ends_with(imputedName(""));
  });
  if (stray == draws.sites().end())
    return;
  if (std::ranges::none_of(draws.sites(), isUsed))
    throw Error(ErrorKind::UnknownSite, "the draws have none of the model's latent sites");
  if (std::ranges::any_of(matches, [](const auto &match) { return match.second.isLacking; }))
    warn({fmt::format("the draws have '{}', but the model has no such site. If they are another "
                      "model's, the latents that they lack come from the prior",
                      *stray)});
}

} // namespace

bool Match::isWholeBefore(int64_t end) const {
  auto hasNew = [](const auto &along) { return std::ranges::count(along, newPlace) > 0; };
  return source != Source::Prior &&
         (places.empty() || (firstNewStep() >= std::min(end, std::ssize(places.front())) &&
                             std::none_of(places.begin() + 1, places.end(), hasNew)));
}

int64_t Match::firstNewStep() const {
  return std::ranges::find(places.front(), newPlace) - places.front().begin();
}

Matches matchSites(const Survey &survey, const AxisClasses &axes, const Draws &draws,
                   const NewRows &rows, const PredictOptions &options) {
  Matcher matcher(survey, axes, draws, rows, options.sameRows);
  Matches matches;
  for (const Site &site : survey.sites)
    if (site.isLatent() && site.isFree() && !matches.contains(site.name))
      matches[site.name] = matcher.match(site, options.resample.contains(site.name));
  checkNames(survey, matches, draws, options.resample);
  return matches;
}

AxisLabels labelsOf(const Draws &draws) {
  AxisLabels labels;
  const Data one = firstDraw(draws);
  for (const std::string &site : one.keys())
    for (int64_t axis = 0; axis < one.given(site).rank(); ++axis)
      if (!draws.labels(site, axis).empty())
        labels[{site, axis}] = draws.labels(site, axis);
  return labels;
}

} // namespace ppl::detail
