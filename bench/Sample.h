#pragma once

#include "Models.h"
#include "ppl/JIT/CompiledModel.h"

namespace ppl::bench {

/// Compiles a model and runs NUTS with its defaults or plain, on one thread. The result is a JSON
/// object of "seconds", "sampling_seconds", "gradients", "divergences", and the latent sites as
/// "draws".
std::string benchmarkSampler(ModelFunction model, const Data &data, uint64_t seed, bool plain,
                             const CompileOptions &options);

} // namespace ppl::bench
