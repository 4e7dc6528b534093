#include "Inference/SummedOutDraws.h"

#include "ppl/Tensor/Shaping.h"

namespace ppl::detail {

Data drawSummedOutRows(const Density &density, const Tensor &points, Philox &seeds,
                       const std::optional<Names> &only, int64_t stride) {
  if (only && only->empty())
    return {};
  std::vector<std::string> names;
  std::map<std::string, std::vector<Tensor>> rows;
  for (int64_t row = 0; row < points.size(0).peek(); ++row) {
    const Data drawn = density.drawSummedOut(points[row].toVector(), seeds());
    seeds = Philox(seeds.seed(), seeds.position() + stride - 1);
    for (const std::string &name : drawn.keys()) {
      if (only && !only->contains(name))
        continue;
      if (row == 0)
        names.push_back(name);
      rows[name].push_back(drawn.given(name));
    }
  }
  Data stacked;
  for (const std::string &name : names)
    stacked.set(name, stack(rows[name]));
  return stacked;
}

Draws independentDraws(const Density &density, const Tensor &points, Philox &seeds) {
  const FitRecord fit = density.record();
  return Draws(density.constrainRows(points).merge(
                   drawSummedOutRows(density, points, seeds, fit.sharedSites())))
      .setLabels(density.labels())
      .setRecord(fit);
}

} // namespace ppl::detail
