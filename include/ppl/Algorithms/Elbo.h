#pragma once

// Estimators of the evidence lower bound. Each is a function of a model, a guide and data, written
// from handlers and traces, so it runs eagerly as well as under compileLoss().

#include "ppl/JIT/Model.h"

namespace ppl {

/// One estimate of a loss. A scalar tensor converts to it.
struct LossEstimate {
  LossEstimate(Tensor value, Data updates = {})
      : value(std::move(value)), updates(std::move(updates)) {}

  /// A scalar. Its number estimates the loss, and its gradient estimates the loss's.
  Tensor value;
  /// The next values of unconstrained params that follow no gradient, such as running averages.
  Data updates;
};

/// What svi() minimises. Those below are the negative of a bound on the log evidence.
///
/// Each checks that the guide fits the model. A latent site that only one of them has, unless it is
/// enumerated in the model or auxiliary in the guide, is an ErrorKind::BadUsage; one whose shapes
/// differ is an ErrorKind::ShapeMismatch.
using Loss = std::function<LossEstimate(const Model &model, const Model &guide, const Data &data)>;

struct ElboOptions {
  /// The number of independent estimates to average.
  Integer<int64_t> particles = 1;
  /// Makes the checks of CompileOptions::strict, and refuses a plate that only the guide has.
  bool strict = true;
};

/// Pyro's Trace_ELBO. A site without rsample() gets a score-function term, which leaves out the
/// other elements of its vectorised plates.
Loss traceElbo(ElboOptions options = {});

/// Pyro's TraceMeanField_ELBO: the divergence of each site from its prior is in closed form, where
/// one is known. The guide's sites must have rsample(), and come in the model's order.
Loss traceMeanFieldElbo(ElboOptions options = {});

/// What a score-function term subtracts from its cost, to lower its variance. For a site "z" it is
/// kept in the param "z.baseline", with an element for each element of its scans and plates.
enum class Baseline : uint8_t {
  None,
  /// A decaying average of the costs so far, kept up through LossEstimate::updates.
  Average,
  /// A value that follows the gradient of its squared distance from the cost.
  Learned,
};

struct GraphElboOptions {
  Baseline baseline = Baseline::Average;
  /// The share of Baseline::Average that each step keeps, from 0 to below 1.
  double baselineDecay = 0.9;
  /// See ElboOptions.
  Integer<int64_t> particles = 1;
  bool strict = true;
};

/// Pyro's TraceGraph_ELBO: a score-function term has only the costs that are downstream of its
/// site, less a baseline. A site's own baseline, such as the output of a network, is the tensor
/// `infer.user["baseline"]`; it is learned, and takes the place of that in the options.
Loss traceGraphElbo(GraphElboOptions options = {});

/// Pyro's TraceEnum_ELBO. Marked sites that only the model has are summed out, and expectations
/// over the guide's marked sites are exact. Without marks it is an estimator like traceElbo().
Loss traceEnumElbo(ElboOptions options = {});

/// Pyro's TraceTMC_ELBO: the bound of importance sampling over every combination of the values of
/// the sites that configEnumerate() has marked, with or without `numSamples`.
Loss traceTmcElbo(ElboOptions options = {});

} // namespace ppl
