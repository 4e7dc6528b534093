#include "Labels.h"

#include "Data/DataEntries.h"
#include "ppl/Tensor/Shaping.h"

#include <algorithm>

namespace ppl::run {

AxisLabels labelsOf(const Inputs &inputs) {
  if (inputs.data.empty() ||
      std::ranges::all_of(detail::DataEntries::of(inputs.data).byKey, [](const auto &entry) {
        return entry.second.labels.empty() && entry.second.columns.empty();
      }))
    return {};
  // Labels follow from the model's structure alone. So the discrete latents may take any value, and
  // with every term masked there is next to nothing to compile.
  const Outline outline = inputs.sizedOutline();
  Data discrete;
  for (const ir::Site &site : outline.sites)
    if (isLatent(site) && site.support->isDiscrete())
      discrete.set(site.name, zeros(Shape(outline.withSteps(site, site.result.shape()).peek())));
  try {
    return axisLabels(compile(mask(condition(inputs.program, discrete), false), inputs.data));
  } catch (const Error &error) {
    warn(std::string("the results will have indices in place of labels: ") + error.what());
    return {};
  }
}

Draws labelled(Draws draws, const AxisLabels &labels) {
  for (const auto &[place, names] : labels)
    if (draws.contains(place.first))
      draws.setLabels(place.first, place.second, names);
  return draws;
}

} // namespace ppl::run
