#include "Inference/Diagnostics/Series.h"

#include <unsupported/Eigen/FFT>

#include <bit>

namespace ppl::detail {
namespace {

using Eigen::Index;

/// The mean over the chains of their autocovariances. Chains that mix need only a few lags, which
/// are cheapest one by one.
class Autocovariance {
public:
  explicit Autocovariance(const Series &chains)
      : centred_(chains.rowwise() - chains.colwise().mean()) {}

  double operator()(Index lag) {
    constexpr Index directLags = 128;
    const auto count = static_cast<double>(centred_.size());
    if (lag < directLags) {
      const Index overlap = centred_.rows() - lag;
      double sum = 0;
      for (const auto &chain : centred_.colwise())
        sum += (chain.head(overlap) * chain.tail(overlap)).sum();
      return sum / count;
    }
    if (sums_.empty())
      transform();
    return sums_[lag] / count;
  }

private:
  void transform() {
    Eigen::FFT<double> fft;
    std::vector<double> padded(std::bit_ceil(2 * static_cast<size_t>(centred_.rows())));
    std::vector<std::complex<double>> spectrum, power(padded.size());
    for (const auto &chain : centred_.colwise()) {
      std::copy(chain.begin(), chain.end(), padded.begin());
      fft.fwd(spectrum, padded);
      for (size_t i = 0; i < power.size(); ++i)
        power[i] += std::norm(spectrum[i]);
    }
    fft.inv(sums_, power);
  }

  Series centred_;
  std::vector<double> sums_;
};

double varianceWithin(const Series &chains) {
  double sum = 0;
  for (Index chain = 0; chain < chains.cols(); ++chain)
    sum += variance(chains.col(chain));
  return sum / static_cast<double>(chains.cols());
}

/// The estimate of the variance that counts the disagreement of the chains too.
double varianceOverall(const Series &chains, double within) {
  const auto length = static_cast<double>(chains.rows());
  return within * (length - 1) / length + variance(Series(chains.colwise().mean()));
}

} // namespace

Series splitChains(const Series &chains) {
  const Index half = chains.rows() / 2;
  Series halves(half, 2 * chains.cols());
  halves << chains.topRows(half), chains.bottomRows(half);
  return halves;
}

double variance(const Eigen::Ref<const Series> &values) {
  // Subtracting the first value makes the variance of a constant exactly 0.
  const auto shifted = values - values(0, 0);
  return (shifted - shifted.mean()).square().sum() / static_cast<double>(values.size() - 1);
}

double scaleReduction(const Series &chains) {
  const double within = varianceWithin(chains);
  return std::sqrt(varianceOverall(chains, within) / within);
}

double effectiveSize(const Series &chains) {
  const auto count = static_cast<double>(chains.size());
  if (!chains.allFinite())
    return NAN;
  if (chains.minCoeff() == chains.maxCoeff())
    return count;
  const double within = varianceWithin(chains);
  const double overall = varianceOverall(chains, within);
  Autocovariance autocovariance(chains);
  auto correlation = [&](Index lag) { return 1 - (within - autocovariance(lag)) / overall; };

  // Sum pairs of lags while their sums are positive, capping each at the pair before.
  double even = 1;
  double pair = even + correlation(1);
  double least = pair;
  double time = -1;
  for (Index lag = 2; lag < chains.rows() - 2 && pair > 0; lag += 2) {
    least = std::min(least, pair);
    time += 2 * least;
    even = correlation(lag);
    pair = even + correlation(lag + 1);
  }
  // The last even lag steadies the estimate for antithetic chains.
  if (even > 0 || pair >= 0)
    time += even;
  return std::isnan(pair) ? NAN : count / std::max(time, 1 / std::log10(count));
}

} // namespace ppl::detail
