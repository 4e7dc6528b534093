#include "Algorithms/Latents.h"

#include "Algorithms/Particle.h"
#include "Distributions/Axes.h"
#include "Distributions/Noise.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Effects/Site.h"
#include "Effects/Stack.h"
#include "Tensor/Failure.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Distributions/Distributions.h"
#include "ppl/Effects/Effects.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace ppl::detail {

namespace {

class LatentMessenger : public Messenger {
public:
  explicit LatentMessenger(const std::function<void(Message &)> &choose) : choose_(choose) {}

  void processSample(Message &site) override {
    if (siteIsSubsample(site))
      return;
    if (isLatent(site) && !site.infer.enumerate) {
      site.value = {};
      site.done = false;
      site.infer = {};
      choose_(site);
      return;
    }
    if (!site.value.defined())
      site.value = site.fn.hasEnumerateSupport() ? select(site.fn.enumerateSupport(), 0, 0)
                                                 : site.fn.sample({}, site.mask);
    site.done = site.stop = true;
  }

private:
  const std::function<void(Message &)> &choose_;
};

/// The median along the first axis.
Tensor medianOf(const Tensor &draws) {
  const size_t count = draws.size(0).peek();
  std::vector<double> rows = transpose(reshape(draws, {count, -1})).toVector(), medians;
  std::ranges::replace_if(rows, [](double x) { return std::isnan(x); }, infinity);
  for (std::span rest(rows); !rest.empty(); rest = rest.subspan(count)) {
    std::ranges::sort(rest.first(count));
    medians.push_back(rest[count / 2]);
  }
  return tensor(medians, draws.shape().last(draws.rank() - 1));
}

Tensor drawStart(const Message &site, const Transform &bijection, const Init &init) {
  const Tensor uniform =
      init.radius * (2.0 * noise::uniform(bijection.inverseShape(site.fn.shape())) - 1.0);
  if (init.from == Start::Uniform)
    return uniform;
  try {
    const int64_t count = init.from == Start::Median ? 15 : 1;
    const Tensor middle = medianOf(bijection.inverse(site.fn.sample({count}, site.mask)));
    return where(isFinite(middle), middle, uniform);
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::Unsupported)
      throw;
    return uniform;
  }
}

/// The coordinates of a value that the user has given.
Tensor givenStart(const Message &site, Tensor value, const Shape &shape) {
  if (!broadcastsTo(value.shape(), shape))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the initial value has shape {}, but the site has shape {}",
                            value.shape().str(), shape.str()));
  value = expand(value, shape);
  const Constraint support = site.fn.support();
  const Tensor start = bijectTo(support).inverse(value);
  if (!all(support.check(value)).item<bool>() || !all(isFinite(start)).item<bool>())
    throw Error(ErrorKind::BadStart,
                fmt::format("the initial value must be {}, and off the boundary of that set",
                            support.phrase()));
  return start;
}

/// The value for a site, under its own name or, with an axis for each scan, under its plain one.
Tensor givenValue(const Message &site, const Data &values, std::set<std::string> &used) {
  for (const std::string &name : {tracedName(site), site.name})
    if (values.contains(name)) {
      used.insert(name);
      const Tensor value = values.given(name);
      return name == tracedName(site) ? value : index(value, site.steps);
    }
  return {};
}

} // namespace

void runLatents(const Model &model, const Data &data,
                const std::function<void(Message &)> &choose) {
  auto scope = with(LatentMessenger(choose));
  model(data);
}

struct Isolation::State {
  State(const ParamStore &store, uint64_t rngSeed) : scope(ParamStore(store), seed(rngSeed)) {}

  Recording::Pause pause;
  FreshStack stack;
  Scope<ParamStore, Handler<SeedMessenger>> scope;
};

Isolation::Isolation(const ParamStore &store, uint64_t seed)
    : state_(std::make_unique<State>(store, seed)) {}
Isolation::~Isolation() = default;

std::vector<Latent> findLatents(const Model &model, const Data &data, const Init &init,
                                uint64_t seed) {
  if (!(init.radius >= 0 && std::isfinite(init.radius)))
    throw Error(ErrorKind::BadUsage,
                fmt::format("the radius is {}, but must be finite and not negative", init.radius));
  const Isolation isolation(ParamStore::current(), seed);
  std::vector<Latent> latents;
  std::vector<std::string> names;
  std::set<std::string> used;
  runLatents(model, data, [&](Message &site) {
    if (site.fn.support().isDiscrete())
      throw Error(ErrorKind::DiscreteLatent,
                  "an automatic guide has no place for a discrete site; observe it, mark it for "
                  "enumeration, or write a guide");
    Latent latent{tracedName(site), site.location};
    latent.isMasked = site.mask.defined() && !all(site.mask).item<bool>();
    Shape batch = site.fn.batchShape();
    std::vector<int64_t> subsampled;
    for (const CondIndepStackFrame &plate : site.condIndepStack) {
      latent.isSubsampled |= subsamples(plate);
      if (plate.dim && subsamples(plate)) {
        batch = batch.with(*plate.dim, plate.fullSize);
        subsampled.push_back(batch.rank() + *plate.dim);
      }
    }

    const Transform bijection = bijectTo(site.fn.support());
    const Shape whole = batch + site.fn.eventShape(), coordinates = bijection.inverseShape(whole);
    const Tensor given = givenValue(site, init.values, used);
    latent.isGiven = given.defined();
    // The elements that this run does not reach start where the others do, on average.
    latent.start =
        valueOf(given.defined()
                    ? givenStart(site, given, whole)
                    : expand(mean(drawStart(site, bijection, init), subsampled, {.keepDims = true}),
                             coordinates));
    site.value = bijection.forward(subsample(latent.start, coordinates.rank() - batch.rank()));
    site.done = site.stop = true;
    names.push_back(site.name);
    latents.push_back(std::move(latent));
  });
  for (const std::string &name : init.values.keys())
    if (!used.contains(name))
      throw Error(ErrorKind::UnknownSite,
                  fmt::format("there is an initial value for '{}', which is no latent site of the "
                              "guide{}",
                              name, suggestNearest(name, names)));
  return latents;
}

} // namespace ppl::detail
