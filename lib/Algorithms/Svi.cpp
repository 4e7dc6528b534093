#include "ppl/Algorithms/Svi.h"

#include "Algorithms/Adam.h"
#include "Algorithms/Latents.h"
#include "Algorithms/Particle.h"
#include "Algorithms/Seeds.h"
#include "Inference/Start.h"
#include "ppl/Effects/Effects.h"
#include "ppl/JIT/CompiledLoss.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace ppl {

using namespace detail;

namespace {

constexpr int64_t mostSkippedInARow = 20;

/// The params on their way, as a flat vector.
class Descent {
public:
  Descent(CompiledLoss loss, const ParamStore &store, const SviOptions &options)
      : loss_(std::move(loss)), params_(loss_.read(store)), gradient_(params_.size()),
        results_(loss_.results().dimension()), adam_(params_.size(), options) {
    for (const Layout::Entry &update : std::span(loss_.results().entries()).subspan(1)) {
      const Layout::Entry &param = loss_.params()[update.name];
      if (param.size != update.size)
        throw Error(ErrorKind::ShapeMismatch,
                    fmt::format("the param has shape {}, but its update has shape {}",
                                param.shape.str(), update.shape.str()))
            .atSite(update.name);
      updates_.push_back({update.offset, param.offset, update.size});
    }
  }

  /// Returns the loss, or NaN if the step has moved nothing.
  double step(uint64_t seed) {
    invalid_.reset();
    try {
      loss_(params_, seed, gradient_, results_);
    } catch (const Error &error) {
      // One draw in the tail of the guide may make a parameter invalid.
      invalid_ = error;
      return NAN;
    }
    if (!allFinite(results_) || !adam_.step(params_, gradient_))
      return NAN;
    for (const Update &update : updates_)
      std::copy_n(&results_[update.from], update.size, &params_[update.to]);
    return results_[0];
  }

  void write(ParamStore &store) const { loss_.write(params_, store); }

  /// What was wrong with a step that has moved nothing: an invalid site, or else a number.
  const std::optional<Error> &invalid() const { return invalid_; }
  std::string fault() const {
    if (!std::isfinite(results_[0]))
      return fmt::format("the loss is {}", results_[0]);
    for (const Layout::Entry &param : loss_.params())
      if (!allFinite(std::span(gradient_).subspan(param.offset, param.size)))
        return fmt::format("the gradient by the param '{}' is not finite", param.name);
    return "the gradient or an update is too large";
  }

private:
  struct Update {
    size_t from, to, size;
  };

  CompiledLoss loss_;
  std::vector<double> params_, gradient_, results_;
  std::vector<Update> updates_;
  Adam adam_;
  std::optional<Error> invalid_;
};

/// Names the first site whose term is not finite in an eager run, if there is one.
void blameSite(Error &error, const Model &model, const Model &guide, const Data &data) {
  const Trace own = trace(guide).getTrace(data), other = trace(replay(model, own)).getTrace(data);
  for (const Trace *sites : {&own, &other})
    for (const Message &site : *sites)
      if (hasTerm(site) && !std::isfinite(site.logProbSum().item())) {
        error.atSite(site.name, site.location)
            .addNote(fmt::format("The site's log probability in the {} is {}.",
                                 sites == &own ? "guide" : "model", site.logProbSum().item()));
        return;
      }
}

} // namespace

SviResult svi(const Model &model, const Model &guide, const Data &data, ParamStore &store,
              const SviOptions &options) {
  if (!options.loss)
    throw Error(ErrorKind::BadUsage, "the loss is an empty function");
  auto estimate = [&](const Data &inputs) {
    const LossEstimate loss = options.loss(model, guide, inputs);
    return Data{{"_LOSS", loss.value}}.merge(loss.updates);
  };
  Descent descent(compileLoss(estimate, data, store, {.seed = options.seed}), store, options);

  SviResult result;
  result.losses.reserve(std::min<int64_t>(int64_t{options.steps}, 1 << 24));
  try {
    for (int64_t step = 0, inARow = 0; step < options.steps; ++step) {
      if ((result.stopped = options.stopToken.stop_requested()))
        break;
      const double loss = descent.step(seedOfCall(options.seed, step));
      result.losses.push_back(loss);
      inARow = std::isnan(loss) ? inARow + 1 : 0;
      result.skipped += std::isnan(loss);
      if (inARow == std::min<int64_t>(mostSkippedInARow, int64_t{options.steps})) {
        if (descent.invalid())
          throw Error(*descent.invalid())
              .addNote(fmt::format("svi has made no move since step {}.", step + 1 - inARow));
        Error error(inARow > step ? ErrorKind::BadStart : ErrorKind::BadParameter,
                    fmt::format("svi has made no move since step {}, because {}; check that the "
                                "guide stays within the model's support, or try another start or a "
                                "lower learning rate",
                                step + 1 - inARow, descent.fault()));
        descent.write(store);
        const Isolation isolation(store, seedOfCall(options.seed, step));
        blameSite(error, model, guide, data);
        throw error;
      }
      if (options.progress)
        options.progress({.done = step + 1, .total = options.steps, .value = loss});
    }
  } catch (...) {
    descent.write(store);
    throw;
  }
  descent.write(store);
  return result;
}

} // namespace ppl
