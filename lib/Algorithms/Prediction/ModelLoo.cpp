#include "Algorithms/Prediction/ModelLoo.h"

#include "Algorithms/Prediction/Prediction.h"
#include "Tensor/Failure.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/format.h>

#include <algorithm>

namespace ppl {

using namespace detail;

namespace {

using Site = Survey::Site;

/// Whether a tensor has the numbers of some entry's rows in it, and not only as indices.
bool readsMeasurements(const Tensor &terms) {
  std::set<const Node *> measured;
  auto isFree = [](const Node &node) { return !(node.dependence & OnData); };
  for (const Tensor &tensor : topologicalOrder({&terms, 1}, isFree)) {
    const Node &node = *rawNode(tensor);
    bool reads = node.op == Op::Data && !node.shape.empty();
    for (size_t i = 0; i < node.operands.size(); ++i)
      reads |= measured.contains(rawNode(node.operands[i])) &&
               operandRole(node, i) != OperandRole::Index &&
               operandRole(node, i) != OperandRole::Size;
    if (reads)
      measured.insert(&node);
  }
  return measured.contains(rawNode(terms));
}

/// The same for a factor, to which they may also come through a scan.
bool readsMeasurements(const Site &factor, const Survey &survey) {
  return readsMeasurements(factor.own) ||
         std::ranges::any_of(survey.sourcesOf(factor.own), [&](const Tensor &source) {
           const Tensor definition = survey.definitionOf(source);
           return definition.defined() && readsMeasurements(definition);
         });
}

/// Sites with the same key have the same rows. One with no plate and no scan has rows of its own.
std::string rowsOf(const Site &site, const Survey &survey) {
  std::string key;
  for (size_t scan : site.scans)
    key += fmt::format("scan {}\n", survey.scans[scan].loop.length.peek());
  for (const ir::PlateFrame &plate : site.plates)
    key += fmt::format("plate {} {} {}\n", plate.name, plate.dim.value_or(0),
                       plate.iteration.value_or(0));
  return key.empty() ? "site " + site.name : key;
}

/// The sites that the user has chosen, or else those that score the data. A factor may also be a
/// prior.
std::vector<const Site *> chooseSites(const Survey &survey, const Names &chosen) {
  std::set<std::string> observedRows, seen;
  for (const Site &site : survey.sites)
    if (site.observed)
      observedRows.insert(rowsOf(site, survey));
  std::vector<const Site *> sites;
  std::vector<std::string> names;
  for (const Site &site : survey.sites) {
    if (!site.isScored() || site.isLatent() || !seen.insert(site.name).second)
      continue;
    names.push_back(site.name);
    if (chosen.empty()
            ? observedRows.empty() || observedRows.contains(rowsOf(site, survey)) ||
                  readsMeasurements(site, survey)
            : chosen.contains(site.name) || chosen.contains(logLikelihoodName(site.name)))
      sites.push_back(&site);
  }
  for (const std::string &name : chosen)
    if (std::ranges::none_of(names, [&](const std::string &own) {
          return name == own || name == logLikelihoodName(own);
        }))
      throw Error(
          ErrorKind::UnknownSite,
          fmt::format("sites names '{}', which is no observed site or factor of the model{}", name,
                      suggestNearest(name, names)));
  return sites;
}

/// Adds the numbers that a site observes, in all its steps, but for those that are missing.
void addNumbers(const Survey &survey, const std::string &name, ObservedRows &rows) {
  for (const Site &site : survey.sites) {
    if (!site.observed || site.name != name)
      continue;
    if (dependsOnLatent(site.observations))
      rows.hasNumbers = false;
    else
      std::ranges::copy_if(numbersOf(site.observations).toVector(),
                           std::back_inserter(rows.numbers), [](double x) { return x == x; });
  }
}

} // namespace

std::vector<ObservedRows> detail::observedRows(const Model &model, const Draws &draws,
                                               const Data &data, const LooOptions &options) {
  if (draws.size() == 0)
    throw Error(ErrorKind::BadUsage, "there are no draws to score");
  const PredictOptions each{.strict = options.strict, .threads = options.threads};
  Prediction prediction(model, draws, data, each);
  if (!hasFittedObservations(prediction.rows()))
    throw Error(ErrorKind::BadData,
                "leave-one-out needs the data of the fit, but these observations differ; to score "
                "other rows, predict them with their log likelihood");
  const Survey &survey = prediction.survey();
  const std::vector<const Site *> sites = chooseSites(survey, options.sites);
  const Draws terms = prediction.logLikelihoods();

  std::vector<ObservedRows> groups;
  std::map<std::string, size_t> places;
  for (const Site *site : sites) {
    const Tensor own = terms[logLikelihoodName(site->name)];
    const auto [place, isNew] =
        places.try_emplace(rowsOf(*site, survey) + own.shape().str(), groups.size());
    if (isNew)
      groups.push_back({site->name, own});
    else
      groups[place->second].terms += own;
    addNumbers(survey, site->name, groups[place->second]);
  }
  return groups;
}

std::pair<std::vector<int64_t>, Tensor> ObservedRows::scored() const {
  // A sum over states may leave its rounding in a row that counts for nothing.
  constexpr double rounding = 1e-14;
  const Tensor flat = reshape(terms, terms.shape().first(2) + Shape{-1});
  const std::vector<double> counts =
      (!(maximum(max(flat, {0, 1}), -min(flat, {0, 1})) <= rounding)).toVector();
  std::vector<int64_t> kept;
  for (int64_t i = 0; i < std::ssize(counts); ++i)
    if (counts[i] != 0)
      kept.push_back(i);
  return {kept,
          kept.size() == counts.size() ? flat : gather(flat, 2, tensor(kept, {1, 1, kept.size()}))};
}

std::string detail::nameOfObservation(const std::string &site, const Shape &rows,
                                      int64_t position) {
  return rows.empty() ? site : fmt::format("{}[{}]", site, position);
}

std::string detail::digestOfObservations(const std::vector<ObservedRows> &groups) {
  std::vector<double> numbers;
  for (const ObservedRows &group : groups) {
    if (!group.hasNumbers)
      return {};
    numbers.insert(numbers.end(), group.numbers.begin(), group.numbers.end());
  }
  std::ranges::sort(numbers);
  return numbers.empty() ? "" : digestOf(tensor(numbers));
}

void detail::requireObservations(size_t count) {
  if (count == 0)
    throw Error(ErrorKind::BadUsage,
                "the model observes nothing, so there is nothing to leave out");
}

Loo loo(const Model &model, const Draws &draws, const Data &data, const LooOptions &options) {
  const std::vector<ObservedRows> groups = observedRows(model, draws, data, options);
  std::vector<Tensor> columns;
  std::vector<std::string> names;
  for (const ObservedRows &group : groups) {
    const auto [positions, terms] = group.scored();
    for (int64_t position : positions)
      names.push_back(nameOfObservation(group.site, group.rowShape(), position));
    columns.push_back(terms);
  }
  requireObservations(names.size());

  Loo result = loo(columns.size() == 1 ? columns.front() : cat(columns, 2),
                   {.nameOf = options.nameOf ? options.nameOf : [&](size_t i) { return names[i]; },
                    .reff = options.reff ? *options.reff : relativeEfficiency(draws),
                    .threads = options.threads});
  result.observations = digestOfObservations(groups);
  return result;
}

} // namespace ppl
