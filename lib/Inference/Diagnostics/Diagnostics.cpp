#include "ppl/Inference/Diagnostics.h"

#include "Inference/Diagnostics/Quantity.h"
#include "Inference/Elements.h"
#include "Tensor/Team.h"
#include "ppl/Tensor/Grad.h"

namespace ppl {
namespace {

using namespace detail;
using Eigen::Index;

using Statistic = double (Quantity::*)();

/// A tensor for each statistic, with the shape of one draw.
std::vector<Tensor> compute(const Tensor &draws, const std::vector<Statistic> &statistics) {
  if (draws.rank() < 2)
    throw Error(ErrorKind::ShapeMismatch,
                "a diagnostic needs draws as [chain, draw, ...], but the shape is " +
                    draws.shape().str());
  const Index chains = draws.size(0), length = draws.size(1);
  const Shape shape = draws.shape().last(draws.rank() - 2);
  const Index elements = shape.numel();
  std::vector results(statistics.size(), std::vector<double>(elements, NAN));
  if (chains > 0 && length >= Quantity::fewestDraws) {
    const Tensor values = constant(draws);
    const NormalScores scores(length, chains);
    Team().run(elements, [&](Index i) {
      Series series(length, chains);
      gatherElement(values, elements, i, {series.data(), static_cast<size_t>(series.size())});
      if (series.hasNaN())
        return;
      Quantity quantity(series, scores);
      for (size_t which = 0; which < statistics.size(); ++which)
        results[which][i] = (quantity.*statistics[which])();
    });
  }
  std::vector<Tensor> tensors;
  for (const std::vector<double> &result : results)
    tensors.push_back(tensor(result, shape));
  return tensors;
}

int64_t countAtLeast(const Draws::Chain &chain, const std::string &statistic, int least) {
  if (!chain.statistics.contains(statistic))
    return 0;
  return std::ranges::count_if(chain.statistics.given(statistic).toVector(),
                               [&](double value) { return value >= least; });
}

} // namespace

Tensor rHat(const Tensor &draws) { return compute(draws, {&Quantity::rHat})[0]; }
Tensor essBulk(const Tensor &draws) { return compute(draws, {&Quantity::essBulk})[0]; }
Tensor essTail(const Tensor &draws) { return compute(draws, {&Quantity::essTail})[0]; }
Tensor mcseMean(const Tensor &draws) { return compute(draws, {&Quantity::mcseMean})[0]; }
Tensor mcseSd(const Tensor &draws) { return compute(draws, {&Quantity::mcseSd})[0]; }

Diagnostics diagnose(const Tensor &draws) {
  const std::vector<Tensor> all =
      compute(draws, {&Quantity::essBulk, &Quantity::essTail, &Quantity::mcseMean,
                      &Quantity::mcseSd, &Quantity::rHat});
  return {all[0], all[1], all[2], all[3], all[4]};
}

Tensor eBfmi(const Tensor &energy) {
  if (energy.rank() != 2)
    throw Error(ErrorKind::ShapeMismatch,
                "E-BFMI needs energies as [chain, draw], but the shape is " + energy.shape().str());
  const Index chains = energy.size(0), length = energy.size(1);
  const Series series = Series::Map(energy.toVector().data(), length, chains);
  std::vector<double> fractions(chains, NAN);
  for (Index i = 0; i < chains && length > 1; ++i) {
    const auto chain = series.col(i);
    fractions[i] =
        (chain.tail(length - 1) - chain.head(length - 1)).square().mean() / variance(chain);
  }
  return tensor(fractions);
}

int64_t countDivergences(const Draws &draws) {
  int64_t count = 0;
  for (const Draws::Chain &chain : draws.chains())
    count += countAtLeast(chain, "divergent__", 1);
  return count;
}

int64_t countSaturatedTrees(const Draws &draws) {
  int64_t count = 0;
  for (const Draws::Chain &chain : draws.chains())
    if (chain.maxTreeDepth > 0)
      count += countAtLeast(chain, "treedepth__", chain.maxTreeDepth);
  return count;
}

} // namespace ppl
