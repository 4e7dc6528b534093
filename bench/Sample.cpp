#include "Sample.h"

#include "ppl/Inference/Inference.h"

#include <fmt/core.h>

#include <chrono>

namespace ppl::bench {

std::string benchmarkSampler(ModelFunction model, const Data &data, uint64_t seed, bool plain,
                             const CompileOptions &options) {
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  const Clock::time_point start = Clock::now();
  const CompiledModel compiled = compile(model, data, options);
  // The code for the sampler's own coordinates counts as compilation too.
  if (!plain)
    compiled.transport();
  const Clock::time_point compiledAt = Clock::now();
  const Draws draws = nuts(compiled, {.plain = plain, .seed = seed, .threads = 1});
  const Clock::time_point end = Clock::now();

  int64_t gradients = 0;
  for (const Draws::Chain &chain : draws.chains())
    gradients += chain.gradients;
  const Data latents = compiled.layout().unpack(std::vector<double>(compiled.dimension()));
  Data values;
  for (const std::string &site : latents.keys())
    values.set(site, draws[site]);
  return fmt::format(
      R"({{"seconds": {}, "sampling_seconds": {}, "gradients": {}, "divergences": {}, "draws": {}}})",
      Seconds(end - start).count(), Seconds(end - compiledAt).count(), gradients,
      countDivergences(draws), values.toJson());
}

} // namespace ppl::bench
