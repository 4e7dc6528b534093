#include "Mpi/ShardPrediction.h"

#include "Algorithms/Prediction/Matching.h"
#include "Algorithms/Prediction/Predictor.h"
#include "Mpi/ShardRecord.h"
#include "Tensor/Random/Streams.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

namespace {

/// The values of each chain.
std::vector<Data> valuesOf(const Draws &draws) {
  std::vector<Data> all;
  for (const Draws::Chain &chain : draws.chains())
    all.push_back(chain.values);
  return all;
}

Draws drawsOf(const std::vector<Data> &values, bool stopped) {
  std::vector<Draws::Chain> chains;
  for (const Data &own : values)
    chains.push_back({.values = own});
  return Draws(std::move(chains), stopped);
}

int64_t lengthOf(const Data &values) { return Draws::Chain{.values = values}.size(); }

Data firstDraws(const Data &values, int64_t count) {
  Data cut;
  for (const std::string &site : values.keys())
    cut.set(site, slice(values.given(site), 0, 0, count));
  return cut;
}

/// The latents without rows that a prediction has drawn, such as the effects of new groups.
std::vector<Data> commonLatents(const Shard &shard, const Draws &predicted) {
  std::vector<Data> common;
  for (const Draws::Chain &chain : predicted.chains()) {
    Data &own = common.emplace_back();
    for (const std::string &site : chain.values.keys())
      if (shard.layout().commonLatents.contains(site))
        own.set(site, chain.values.given(site));
  }
  return common;
}

/// A prediction that takes those as given.
Draws predictGiven(const Shard &shard, const Draws &fit, const std::vector<Data> &common,
                   PredictOptions options) {
  std::vector<Data> values = fit.size() > 0 ? valuesOf(fit) : common;
  for (size_t chain = 0; chain < values.size(); ++chain)
    values[chain] = firstDraws(values[chain], lengthOf(common[chain])).merge(common[chain]);
  std::vector<std::string> resample(options.resample.begin(), options.resample.end());
  std::erase_if(resample, [&](const std::string &site) { return common.front().contains(site); });
  options.resample = std::move(resample);
  // Given some draws, an observed site would pass on its value, and not its replicate.
  const Program program = fit.size() > 0 ? shard.program : shard.program.run("ppl-uncondition");
  const Draws own =
      predict(program, drawsOf(values, false).setRecord(fit.record()), shard.data(), options);
  values = valuesOf(own);
  for (size_t chain = 0; chain < values.size(); ++chain)
    values[chain] = firstDraws(common[chain], lengthOf(values[chain])).merge(values[chain]);
  return drawsOf(values, own.stopped());
}

} // namespace

std::optional<int64_t> rowAxisOf(const Shard &shard, const std::string &name) {
  for (const auto &[site, axis] : shard.layout().sites)
    if (name == site || name == logLikelihoodName(site))
      return axis;
  return std::nullopt;
}

Draws fitForShard(const Shard &shard, const Draws &draws, const Names &resample) {
  const FitRecord record = recordForShard(shard, draws.record());
  const std::vector<std::string> &latents = FitFacts::of(record).latents;
  std::vector<Data> values = valuesOf(draws);
  for (Data &chain : values) {
    const Data all = std::exchange(chain, {});
    for (const std::string &site : all.keys()) {
      const Tensor rows = all.given(site);
      const std::optional<int64_t> axis = rowAxisOf(shard, site);
      if (!axis || *axis + 1 >= rows.rank())
        chain.set(site, rows);
      else if (rows.size(*axis + 1).peek() == shard.allRows())
        chain.set(site, slice(rows, *axis + 1, shard.firstRow(), shard.firstRow() + shard.rows()));
      else if (std::ranges::count(latents, site) > 0 && !resample.contains(site))
        throw Error(
            ErrorKind::BadData,
            fmt::format("the fit has this latent for {} rows, and the ranks now have {}. To "
                        "draw it from its prior, name it in resample; to match some rows "
                        "to the fit's, predict in one process",
                        rows.size(*axis + 1).peek(), shard.allRows()))
            .atSite(site);
    }
  }
  return drawsOf(values, draws.stopped()).setLabels(labelsOf(draws)).setRecord(record);
}

Draws predictShard(const Shard &shard, const Draws &draws, PredictOptions options) {
  if (!shard.layout().commonObservations.empty())
    throw Error(ErrorKind::Unsupported,
                "the rows read the result of this observed site, of which each rank would make a "
                "replicate of its own; have them read its entry, or predict in one process")
        .atSite(*shard.layout().commonObservations.begin());
  const Draws fit = fitForShard(shard, draws, options.resample);
  const bool isFirst = shard.ranks.rank() == shard.firstHolder();
  if (!isFirst)
    options.seed = mix(options.seed, shard.ranks.rank());
  Draws own;
  shard.withRows([&] {
    own = fit.size() > 0 ? predict(shard.program, fit, shard.data(), options)
                         : predict(shard.program, shard.data(), options);
  });
  const std::vector<Data> common = shard.ranks.from(shard.firstHolder(), commonLatents(shard, own));
  if (common.front().empty())
    return own;
  if (fit.size() == 0 && options.logLikelihood)
    throw Error(ErrorKind::Unsupported,
                "the log likelihood under draws from the prior needs one process");
  shard.withRows([&] {
    if (!isFirst)
      own = predictGiven(shard, fit, common, options).setLabels(labelsOf(own));
  });
  return own;
}

Draws joinPredictions(const Shard &shard, const Draws &own) {
  std::vector<std::vector<Data>> shares = shard.ranks.gather(valuesOf(own));
  const std::vector<int> stops = shard.ranks.gather(int{own.stopped()});
  const AxisLabels labels = shard.ranks.from(shard.firstHolder(), labelsOf(own));
  std::erase_if(shares, [](const std::vector<Data> &share) { return share.empty(); });
  if (shares.empty())
    return {};
  std::vector<Data> whole;
  for (size_t chain = 0; chain < shares.front().size(); ++chain) {
    int64_t length = INT64_MAX;
    for (const std::vector<Data> &share : shares)
      length = std::min(length, lengthOf(share[chain]));
    Data &values = whole.emplace_back(firstDraws(shares.front()[chain], length));
    for (const std::string &site : std::vector(values.keys()))
      if (const std::optional<int64_t> axis = rowAxisOf(shard, site); axis && length > 0) {
        std::vector<Tensor> parts;
        for (const std::vector<Data> &share : shares)
          parts.push_back(slice(share[chain].given(site), 0, 0, length));
        values.set(site, cat(parts, *axis + 1));
      }
    if (length == 0)
      values = {};
  }
  return drawsOf(whole, std::ranges::max(stops) > 0).setLabels(labels);
}

} // namespace ppl::detail
