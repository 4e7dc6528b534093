#pragma once

#include <Eigen/Core>

namespace ppl::detail {

/// The draws of one number, with a column for each chain.
using Series = Eigen::ArrayXXd;

/// Each chain's halves as chains of their own. The middle draw of an odd length is left out.
Series splitChains(const Series &chains);
/// The sample variance of all the elements.
double variance(const Eigen::Ref<const Series> &values);
/// Gelman and Rubin's potential scale reduction.
double scaleReduction(const Series &chains);
/// The effective sample size of the mean, by Geyer's initial monotone sequence. That of a constant
/// is its number of draws.
double effectiveSize(const Series &chains);

} // namespace ppl::detail
