#pragma once

#include "ppl/Model/Density.h"

namespace ppl {

namespace detail {
struct ChainState;
} // namespace detail

/// What warm-up settled on.
struct Adaptation {
  /// In the coordinates that the chain moves in, which are the unconstrained ones unless there are
  /// `rewrites`. It is a matrix under Metric::Dense, and otherwise a vector.
  Tensor inverseMetric;
  double stepSize = 0;
  /// What a low-rank metric adds to that vector. In units of its square roots, the standard
  /// deviation along each of these orthonormal directions is its stretch. They lie one after
  /// another.
  std::vector<double> directions = {};
  std::vector<double> stretches = {};
  /// How the model was rewritten for the chain, in a sentence for each part, and the coefficients
  /// that were fitted for that.
  std::vector<std::string> rewrites = {};
  std::vector<double> coefficients = {};
  /// Whether a step that goes wrong is taken again as several shorter ones.
  bool refinesSteps = false;
  /// What else warm-up has met and dealt with, in sentences.
  std::vector<std::string> notes = {};
};

/// Draws of a model's sites, in chains. Copies are cheap and independent.
class Draws {
public:
  /// The n draws of one chain.
  struct Chain {
    /// n.
    int64_t size() const;

    /// Absent unless the chain comes from NUTS, and its warm-up has ended.
    std::optional<Adaptation> adaptation = {};
    /// The gradients evaluated, warm-up included.
    int64_t gradients = 0;
    /// The limit on treedepth__, or 0 if the chain does not come from NUTS.
    int maxTreeDepth = 0;
    /// The sites that the run made, but did not keep. See NutsOptions::keep.
    std::vector<std::string> omitted = {};
    double samplingSeconds = 0;
    /// The settings of the chain's run and how far it has come, for resume(). Null unless the chain
    /// comes from nuts(), directly or through its files.
    std::shared_ptr<const detail::ChainState> state = {};
    /// Vectors of n numbers. NUTS gives, in Stan's order, the reals lp__, accept_stat__ and
    /// stepsize__, the integers treedepth__, n_leapfrog__ and divergent__, and the real energy__.
    /// A model with a solver also has the integer failed_solves__. Independent draws have none.
    Data statistics = {};
    /// Each site as [n, ...], in its own dtype.
    Data values = {};
    /// The iterations of warm-up, if they are known.
    std::optional<int64_t> warmup = {};
    double warmupSeconds = 0;
  };

  /// No chains.
  Draws() = default;
  /// The chains may differ in length, but must agree in their sites and statistics, and in the
  /// dtype and the shape of one draw. A chain with no draws may leave out both.
  explicit Draws(std::vector<Chain> chains, bool stopped = false);
  /// One chain of independent draws, from sites that are each [n, ...].
  explicit Draws(Data values);

  const std::vector<Chain> &chains() const { return chains_; }
  /// Whether a stop token ended the run before all its draws were made.
  bool stopped() const { return stopped_; }
  /// The number of draws in all chains together.
  int64_t size() const;

  /// Names, in order. Both are empty if no chain has any.
  const std::vector<std::string> &sites() const;
  const std::vector<std::string> &statistics() const;
  /// The sites that the run made, but did not keep.
  const std::vector<std::string> &omitted() const { return representative().omitted; }
  /// Whether there is such a site or statistic.
  bool contains(const std::string &name) const;

  /// A site or a statistic as [chain, draw, ...]. Of chains that differ in length, as after a stop,
  /// this leaves out those with no draws and cuts the others to the shortest. An absent name is an
  /// ErrorKind::MissingKey.
  Tensor operator[](const Key &name) const;
  /// A site or a statistic as [size(), ...]: every draw, chain after chain.
  Tensor pooled(const Key &name) const;
  /// Every site, pooled.
  Data pooled() const;
  /// The sites at one position of the pooled draws.
  Data draw(int64_t position) const;

  /// What each position along an axis of a site stands for, or nothing. Axis 0 is the first axis of
  /// one draw.
  const std::vector<std::string> &labels(const Key &site, int64_t axis) const;
  /// There must be one label for each position.
  Draws &setLabels(const Key &site, int64_t axis, std::vector<std::string> labels);
  /// Those of the sites that these draws have.
  Draws &setLabels(const AxisLabels &labels);

  /// What predict() needs to know of the fit that made these draws. It is saved with them.
  const FitRecord &record() const { return record_; }
  Draws &setRecord(FitRecord record) {
    record_ = std::move(record);
    return *this;
  }

private:
  const Chain &representative() const;

  std::vector<Chain> chains_;
  AxisLabels labels_;
  FitRecord record_;
  bool stopped_ = false;
};

} // namespace ppl
