#include "Effects/Missing.h"

#include "Distributions/Axes.h"
#include "Effects/Site.h"
#include "Effects/Stack.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Distributions/Description.h"
#include "ppl/Distributions/Families.h"
#include "ppl/Effects/Mask.h"
#include "ppl/Effects/Plate.h"
#include "ppl/Effects/Runtime.h"
#include "ppl/Effects/Scale.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace ppl::detail {

Tensor findGaps(const Distribution &fn, const Tensor &value) {
  // A value with too few axes is for the site to refuse.
  return any(isNan(value), Axes::last(std::min(fn.eventRank(), value.rank())));
}

namespace {

/// The missing events of an observation, in a row. The observed site scores them once they are in
/// their places, so they have no density of their own.
class Gaps : public Family {
public:
  Gaps(const ImproperUniform &flat, Distribution fn, Tensor gaps, Tensor positions)
      : Family({}, flat.eventShape()), flat_(flat), fn_(std::move(fn)), gaps_(std::move(gaps)),
        positions_(std::move(positions)) {}

  std::string_view name() const override { return flat_.name(); }
  Description describe() const override { return flat_.describe(); }
  Constraint support() const override { return flat_.support(); }
  Tensor logDensity(const Tensor &value) const override { return flat_.logDensity(value); }
  std::vector<Requirement> requirements() const override { return {}; }
  bool hasRsample() const override { return fn_.hasRsample(); }

  Tensor draw(const Shape &sampleShape) const override {
    const Shape &batch = gaps_.shape();
    if (!compatible(broadcastShapes(fn_.batchShape(), batch), batch))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("the missing entries cannot be drawn, since the distribution has "
                              "batch shape {} and the observation only {}; give them values with "
                              "replay, or add plates",
                              fn_.batchShape().str(), batch.str()));
    const Message all{.fn = fn_.expand(batch), .mask = gaps_};
    Tensor draws =
        reshape(detail::draw(all, sampleShape), sampleShape + Shape{-1} + fn_.eventShape());
    const int64_t axis = sampleShape.rank();
    return transpose(transpose(draws, 0, axis)[positions_], 0, axis);
  }

private:
  Distribution flat_;
  Distribution fn_;
  Tensor gaps_;
  Tensor positions_;
};

/// Whether a set is the same for all elements of a batch.
bool isUniform(const Constraint &support) {
  return std::ranges::all_of(support.describe().arguments, [](const Argument &argument) {
    const auto *bound = std::get_if<Tensor>(&argument.value);
    const auto *base = std::get_if<Constraint>(&argument.value);
    return (!bound || bound->rank() == 0) && (!base || isUniform(*base));
  });
}

/// Whether the gaps are at the same places in each run, and for each step of a scan.
bool staysInPlace(const Tensor &gaps, const std::vector<CondIndepStackFrame> &plates) {
  auto isStep = [](const Messenger *messenger) {
    return dynamic_cast<const StepMessenger *>(messenger) != nullptr;
  };
  auto subsamples = [](const CondIndepStackFrame &plate) {
    return plate.vectorized() && differ(plate.size, plate.fullSize);
  };
  return !gaps.isAbstract() && std::ranges::none_of(Stack::current().messengers, isStep) &&
         std::ranges::none_of(plates, subsamples);
}

/// The site sees a mixture of data and latents, in which compiled code cannot blame the data.
void checkPresent(const Message &site, const Tensor &present) {
  Recording *recording = Recording::current();
  if (!recording)
    return;
  for (const Requirement &requirement : site.fn.valueRequirements(site.value, present)) {
    // enforce() notes the same check, but without the name of the site.
    recording->repeatAtBind(
        {requirement.kind(), fmt::format("site '{}': {}", site.name, requirement.statement()),
         requirement.holds, requirement.value, requirement.eventRank, site.location});
    requirement.enforce();
  }
}

Tensor sendLatent(Message latent) {
  applyStack(latent);
  return std::move(latent.value);
}

/// A latent for each gap and no more. Returns them in the places of the gaps.
Tensor imputeGaps(Message latent, const Tensor &gaps) {
  std::vector<double> slots = gaps.toVector();
  std::vector<double> positions;
  for (size_t i = 0; i < slots.size(); ++i) {
    if (slots[i] == 0)
      continue;
    slots[i] = static_cast<double>(positions.size());
    positions.push_back(static_cast<double>(i));
  }
  if (positions.empty())
    return 0.0;

  const Distribution fn = latent.fn;
  const ImproperUniform flat(independent(fn.support(), 1), {},
                             Shape{std::ssize(positions)} + fn.eventShape());
  latent.fn = Stack::current().recorder ? Distribution(flat)
                                        : Distribution(std::make_shared<Gaps>(
                                              flat, fn, gaps, cast(tensor(positions), DType::Int)));
  // These speak of the batch axes of the observation, which the row does not have.
  auto hidden = blockMessengers([](const Messenger &messenger) {
    return dynamic_cast<const IndepMessenger *>(&messenger) ||
           dynamic_cast<const MaskMessenger *>(&messenger) ||
           dynamic_cast<const ScaleMessenger *>(&messenger);
  });
  return sendLatent(std::move(latent))[reshape(cast(tensor(slots), DType::Int), gaps.shape())];
}

} // namespace

void skipMissing(Message &site) { site.mask = !findGaps(site.fn, site.value); }

void imputeMissing(Message &site) {
  const Distribution &fn = site.fn;
  Tensor gaps = findGaps(fn, site.value);
  const Tensor mask = getMask();
  checkPresent(site, mask.defined() ? mask & !gaps : !gaps);
  auto fill = [&](const Tensor &imputed) {
    return where(withTrailingAxes(gaps, fn.eventRank()), imputed, site.value);
  };

  Message latent{.name = site.name + "_unobserved",
                 .location = site.location,
                 .fn = fn,
                 .infer = std::exchange(site.infer, {})};
  const Message plates{.condIndepStack = getPlates()};
  if (fn.support().isDiscrete()) {
    latent.mask = gaps;
  } else if (isUniform(fn.support()) && staysInPlace(gaps, plates.condIndepStack) &&
             !(mask.defined() && mask.isAbstract())) {
    // What no site scores would have no density at all.
    if (mask.defined())
      gaps = gaps & mask;
    gaps = expand(gaps, broadcastShapes(gaps.shape(), plateShape(plates)));
    site.value = fill(imputeGaps(std::move(latent), gaps));
    return;
  }
  // A latent for every event. The continuous ones that fill no gap keep their density, which
  // integrates to 1.
  latent.fn = fn.expand(broadcastShapes(fn.batchShape(), gaps.shape()));
  site.value = fill(sendLatent(std::move(latent)));
  site.mask = !gaps;
}

} // namespace ppl::detail
