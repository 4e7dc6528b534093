#pragma once

// How well a fit predicts observations that it has not seen, by leave-one-out cross-validation with
// Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry 2017; Vehtari, Simpson, Gelman,
// Yao and Gabry 2024). For the same `reff`, the estimates agree with those of ArviZ 1.3.

#include "ppl/Data/Names.h"
#include "ppl/Inference/Draws.h"

#include <functional>
#include <optional>

namespace ppl {

struct LooOptions {
  /// What a message calls the observation at a position, from 0. By default it is named by that
  /// position, within its site if it has one.
  std::function<std::string(size_t)> nameOf = {};
  /// The effective number of draws over their number, which sets how many of them count as the
  /// tail. By default, it is the relativeEfficiency() of the log likelihoods. ArviZ's default is
  /// that of the posterior's draws.
  std::optional<double> reff = {};
  /// The observed sites to score, each as "y" or as "y_log_lik". By default, all. A name that the
  /// draws lack is an ErrorKind::MissingKey.
  Names sites = {};
  /// With a model, see CompileOptions.
  bool strict = true;
  /// At most this many. 0 stands for all the cores. The result does not depend on it.
  Integer<int> threads = 0;
};

struct Loo {
  /// The estimates and the warnings.
  std::string str() const;

  /// The number of draws in all chains.
  int64_t draws = 0;
  /// The expected log predictive density, which is the sum of `pointwise`. Higher is better.
  double elpd = 0;
  /// The estimate of an observation is reliable if its Pareto k is at most this: 0.7, or less for
  /// fewer than 2155 draws.
  double kThreshold = 0;
  /// A digest of the observed values, or empty if they are unknown. compare() refuses fits whose
  /// digests differ.
  std::string observations;
  /// For each observation, the shape of the tail of its importance weights. It is NaN where too
  /// many of the largest weights are equal to fit one, as for a likelihood that is constant.
  std::vector<double> paretoK;
  /// The effective number of parameters: by how much the fit scores its own data above `elpd`.
  double pLoo = 0;
  /// For each observation, its log density as predicted from all the others.
  std::vector<double> pointwise;
  /// See LooOptions.
  double reff = 1;
  /// The standard error of `elpd`, from the spread of `pointwise`.
  double se = 0;
  /// The positions of the observations whose estimates cannot be trusted, in order.
  std::vector<size_t> unreliable;
  /// What is wrong, what follows from it, and what to try.
  std::vector<std::string> warnings;
};

/// From the sites named "*_log_lik", which predict() gives with `.logLikelihood`. Each element is
/// one observation, site after site in row-major order. Fewer than 25 draws, or no observation, is
/// an ErrorKind::BadUsage, and a log likelihood that is not finite is an ErrorKind::BadData.
Loo loo(const Draws &pointwise, const LooOptions &options = {});
/// The same from log likelihoods as [chain, draw, observation...]. `options.sites` must be empty.
Loo loo(const Tensor &pointwise, const LooOptions &options = {});

/// The effective sample size of the mean over the number of draws, averaged over every element of
/// every site that is finite. It is 1 for a single chain, and for chains of fewer than 4 draws.
double relativeEfficiency(const Draws &draws);

/// Fits of the same observations, from the best to the worst.
struct Comparison {
  struct Row {
    std::string name;
    /// Those of its Loo.
    double elpd = 0;
    double se = 0;
    double pLoo = 0;
    /// Its elpd less that of the best fit, and the standard error of that. The two are paired by
    /// observation, so the error is usually far below `se`.
    double difference = 0;
    double differenceSe = 0;
    /// Its share in the mixture of the fits that predicts best (stacking). The shares sum to 1.
    double weight = 0;
  };

  /// The row with this name. An absent one is an ErrorKind::MissingKey.
  const Row &operator[](const Key &name) const;
  /// A table and the warnings.
  std::string str() const;

  std::vector<Row> rows;
  std::vector<std::string> warnings;
};

/// Ranks named fits. It is an ErrorKind::BadUsage if there are none, if two have one name, or if
/// they differ in the number of their observations or in Loo::observations.
Comparison compare(const std::vector<std::pair<std::string, Loo>> &fits);

/// Each prints str().
std::ostream &operator<<(std::ostream &stream, const Loo &loo);
std::ostream &operator<<(std::ostream &stream, const Comparison &comparison);

} // namespace ppl
