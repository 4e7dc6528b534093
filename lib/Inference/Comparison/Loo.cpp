#include "ppl/Inference/Loo.h"

#include "Inference/Comparison/LooTotals.h"
#include "Inference/Comparison/ParetoSmoothing.h"
#include "Inference/Diagnostics/Series.h"
#include "Inference/Options.h"
#include "Tensor/Graph/Node.h"
#include "Tensor/Team.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ostream>

namespace ppl {
namespace {

using namespace detail;
using Eigen::ArrayXd;
using Eigen::Index;

constexpr std::string_view suffix = "_log_lik";

/// Presents draws as one column for each scalar element, which is copied out only on demand.
class Columns {
public:
  Columns(const Draws &draws, const std::vector<std::string> &sites) {
    for (const Draws::Chain &chain : draws.chains())
      if (chain.size() > 0)
        lengths_.push_back(chain.size());
    for (const std::string &name : sites) {
      std::vector<Tensor> blocks;
      for (const Draws::Chain &chain : draws.chains())
        if (chain.size() > 0)
          blocks.push_back(chain.values.given(name));
      if (!blocks.empty())
        add(name, blocks, 1);
    }
  }

  /// Takes the draws from a tensor of shape [chain, draw, ...].
  explicit Columns(const Tensor &draws) : lengths_(draws.size(0).peek(), draws.size(1).peek()) {
    add("", {draws}, 2);
  }

  Index size() const { return sites_.empty() ? 0 : sites_.back().first + sites_.back().width; }
  Index draws() const { return std::reduce(lengths_.begin(), lengths_.end()); }

  /// All draws of one column, chain after chain.
  ArrayXd operator[](Index column) const {
    const Site &site = siteOf(column);
    ArrayXd values(draws());
    Index next = 0;
    for (const Tensor &block : site.blocks) {
      const Node &node = nodeOf(block);
      for (Index at = column - site.first; at < node.count; at += site.width)
        values[next++] = node.asReal(at);
    }
    return values;
  }

  std::string nameOf(Index column) const {
    const Site &site = siteOf(column);
    if (site.name.empty())
      return fmt::format("observation {}", column);
    std::vector<int64_t> place = site.shape;
    Index rest = column - site.first;
    for (size_t axis = place.size(); axis-- > 0; rest /= site.shape[axis])
      place[axis] = rest % site.shape[axis];
    const std::string name = site.name.substr(0, site.name.size() - suffix.size());
    return place.empty() ? name : fmt::format("{}[{}]", name, fmt::join(place, ","));
  }

  /// The mean effective sample size per draw, over the columns. Chains are cut to the shortest.
  double relativeEfficiency(const Team &team) const {
    constexpr Index fewestDraws = 4;
    if (lengths_.size() < 2 || std::ranges::min(lengths_) < fewestDraws)
      return 1;
    ArrayXd shares(size());
    team.run(size(), [&](Index column) {
      const ArrayXd values = (*this)[column];
      Series series(std::ranges::min(lengths_), lengths_.size());
      for (Index chain = 0, first = 0; chain < series.cols(); first += lengths_[chain++])
        series.col(chain) = values.segment(first, series.rows());
      shares[column] = effectiveSize(splitChains(series)) / static_cast<double>(series.size());
    });
    const auto known = static_cast<double>(shares.isFinite().count());
    return known > 0 ? shares.isFinite().select(shares, 0).sum() / known : 1;
  }

private:
  struct Site {
    std::string name;
    /// The tensors that together hold every draw of the site, each as a row of `width` numbers.
    std::vector<Tensor> blocks;
    std::vector<int64_t> shape;
    Index first, width;
  };

  void add(const std::string &name, const std::vector<Tensor> &blocks, int64_t leadingAxes) {
    const Shape shape = blocks[0].shape().last(blocks[0].rank() - leadingAxes);
    sites_.push_back({name, blocks, shape.peek(), size(), peekCount(shape)});
  }
  const Site &siteOf(Index column) const {
    return std::ranges::upper_bound(sites_, column, {}, &Site::first)[-1];
  }

  std::vector<Index> lengths_;
  std::vector<Site> sites_;
};

/// What one observation adds to a Loo.
struct Score {
  double leftOut, leftIn, paretoK;
  bool isReliable;
};

Score score(const ArrayXd &logLikelihoods, double reff, double kThreshold) {
  const auto draws = static_cast<double>(logLikelihoods.size());
  ArrayXd logWeights = -logLikelihoods;
  const double k = paretoSmooth(logWeights, reff);
  // If k is NaN, trust the weights when their effective size is at least a tenth of the draws.
  const bool isReliable =
      std::isnan(k) ? 1 / (2 * logWeights).exp().sum() >= draws / 10 : k <= kThreshold;
  return {logSumOfExps(logWeights + logLikelihoods), logSumOfExps(logLikelihoods) - std::log(draws),
          k, isReliable};
}

Loo estimate(const Columns &columns, const LooOptions &options) {
  if (options.reff)
    requireOption(*options.reff > 0 && std::isfinite(*options.reff), "reff", *options.reff,
                  "positive and finite");
  requireOption(options.threads >= 0, "threads", options.threads, "0 or more");
  if (columns.draws() < fewestDrawsToSmooth)
    throw Error(ErrorKind::BadUsage,
                fmt::format("leave-one-out needs at least {} draws, but there are {}",
                            fewestDrawsToSmooth, columns.draws()));
  if (columns.size() == 0)
    throw Error(ErrorKind::BadUsage, "there are no observations to leave out");
  auto nameOf = [&](size_t i) {
    return options.nameOf ? options.nameOf(i) : columns.nameOf(static_cast<Index>(i));
  };

  const Team team(options.threads);
  Loo result{.draws = columns.draws()};
  result.kThreshold = std::min(1 - 1 / std::log10(result.draws), 0.7);
  result.reff = options.reff ? *options.reff : columns.relativeEfficiency(team);
  std::vector<std::optional<Score>> scores(columns.size());
  team.run(columns.size(), [&](Index i) {
    if (const ArrayXd values = columns[i]; values.allFinite())
      scores[i] = score(values, result.reff, result.kThreshold);
  });

  for (Index i = 0; i < columns.size(); ++i) {
    if (!scores[i]) {
      const ArrayXd values = columns[i];
      const auto bad = std::ranges::find_if_not(values, [](double x) { return std::isfinite(x); });
      throw Error(
          ErrorKind::BadData,
          fmt::format("the log likelihood of {} is {} in draw {}; leave-one-out needs draws "
                      "from the posterior of these very observations",
                      nameOf(i), *bad, bad - values.begin()));
    }
    result.pLoo += scores[i]->leftIn - scores[i]->leftOut;
    result.pointwise.push_back(scores[i]->leftOut);
    result.paretoK.push_back(scores[i]->paretoK);
    if (!scores[i]->isReliable)
      result.unreliable.push_back(i);
  }
  addTotals(result, nameOf);
  return result;
}

/// The sites of log likelihoods that `wanted` picks, in the order of the draws.
std::vector<std::string> chooseSites(const Draws &draws, const Names &wanted) {
  std::vector<std::string> sites = draws.sites();
  std::erase_if(sites, [](const std::string &name) { return !name.ends_with(suffix); });
  if (sites.empty())
    throw Error(ErrorKind::MissingKey, "the draws have no site named '*_log_lik'; get those from "
                                       "predict, with the option logLikelihood");
  std::vector<std::string> chosen;
  for (const std::string &name : wanted) {
    auto found = std::ranges::find(sites, name + std::string(suffix));
    if (found == sites.end())
      found = std::ranges::find(sites, name);
    if (found == sites.end())
      throw Error(ErrorKind::MissingKey,
                  fmt::format("the draws have no log likelihood of '{}'; they have {}", name,
                              fmt::join(sites, ", ")));
    chosen.push_back(*found);
  }
  if (!wanted.empty())
    std::erase_if(sites,
                  [&](const std::string &name) { return !std::ranges::count(chosen, name); });
  return sites;
}

} // namespace

Loo loo(const Draws &pointwise, const LooOptions &options) {
  return estimate(Columns(pointwise, chooseSites(pointwise, options.sites)), options);
}

Loo loo(const Tensor &pointwise, const LooOptions &options) {
  if (pointwise.rank() < 3)
    throw Error(ErrorKind::ShapeMismatch,
                "leave-one-out needs log likelihoods as [chain, draw, observation], but the shape "
                "is " +
                    pointwise.shape().str());
  if (pointwise.isAbstract())
    throw Error(ErrorKind::LatentBranch, "leave-one-out cannot run inside a compiled model");
  if (!options.sites.empty())
    throw Error(ErrorKind::BadUsage, "the option 'sites' is set, but a tensor has no sites");
  return estimate(Columns(pointwise), options);
}

double relativeEfficiency(const Draws &draws) {
  return Columns(draws, draws.sites()).relativeEfficiency(Team());
}

std::string Loo::str() const {
  std::string text =
      fmt::format("Leave-one-out of {} observation{}, from {} draws (reff {:.2f})\n"
                  "elpd_loo {:10.2f}\n"
                  "se       {:10.2f}\n"
                  "p_loo    {:10.2f}\n",
                  pointwise.size(), pointwise.size() == 1 ? "" : "s", draws, reff, elpd, se, pLoo);
  if (unreliable.empty())
    text += fmt::format("No Pareto k is above {:.2f}.\n", kThreshold);
  for (const std::string &warning : warnings)
    text += "Warning: " + warning + "\n";
  return text;
}

std::ostream &operator<<(std::ostream &stream, const Loo &loo) { return stream << loo.str(); }

} // namespace ppl
