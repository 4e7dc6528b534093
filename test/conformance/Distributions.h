#pragma once

// What the eager and the compiled answers to a `distributions` request share.

#include "Protocol.h"
#include "ppl/Data/Data.h"

namespace ppl::conformance {

/// The request's tensors: "value", and each parameter under its own name.
Data distributionInputs(const Json &request);

struct DistributionResults {
  /// Under their names in the reply.
  Data outputs;
  /// The scalar whose gradient the request asks for.
  Tensor objective;
};

/// Computes what the request asks, from inputs that may be abstract.
DistributionResults evaluateDistribution(const Json &request, const Data &inputs);

} // namespace ppl::conformance
