#pragma once

// The parts of a run of NUTS, in packets. Each function binds all the members of its struct, so it
// stops compiling when one is added.

#include "Inference/Runs/RunSettings.h"
#include "Mpi/Packet.h"

namespace ppl::detail {

inline void transfer(Packet &packet, Init &init) {
  auto &[from, radius, values] = init;
  packet(from, radius, values);
}

inline void transfer(Packet &packet, Adaptation &adaptation) {
  auto &[metric, stepSize, directions, stretches, rewrites, coefficients, refines, notes] =
      adaptation;
  packet(metric, stepSize, directions, stretches, rewrites, coefficients, refines, notes);
}

inline void transfer(Packet &packet, WarmStart &start) {
  auto &[adaptation, position] = start;
  packet(adaptation, position);
}

inline void transfer(Packet &packet, Fingerprint &fingerprint) {
  auto &[layout, data, point, sums, sizes] = fingerprint;
  packet(layout, data, point, sums, sizes);
}

inline void transfer(Packet &packet, RunSettings &run) {
  auto &[chains, draws, drawSummedOut, fingerprint, inits, keep, maxTreeDepth, metric, plain, seed,
         targetAccept, thin, warmStarts, warmup] = run;
  packet(chains, draws, drawSummedOut, fingerprint, inits, keep, maxTreeDepth, metric, plain, seed,
         targetAccept, thin, warmStarts, warmup);
}

inline void transfer(Packet &packet, Bookmark &bookmark) {
  auto &[draws, logDensity, position, randomPosition, means, squares, rewritten] = bookmark;
  packet(draws, logDensity, position, randomPosition, means, squares, rewritten);
}

/// Without the settings of its run.
inline void transfer(Packet &packet, ChainState &state) {
  auto &[run, chain, draws, bookmark] = state;
  packet(chain, draws, bookmark);
}

inline void transfer(Packet &packet, Draws::Chain &chain) {
  auto &[adaptation, gradients, maxTreeDepth, omitted, samplingSeconds, state, statistics, values,
         warmup, warmupSeconds] = chain;
  std::optional<ChainState> own = state ? std::optional(*state) : std::nullopt;
  packet(adaptation, gradients, maxTreeDepth, omitted, samplingSeconds, own, statistics, values,
         warmup, warmupSeconds);
  if (own && packet.isReading())
    state = std::make_shared<ChainState>(std::move(*own));
}

} // namespace ppl::detail
