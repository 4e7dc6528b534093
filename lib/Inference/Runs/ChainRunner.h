#pragma once

#include "Inference/Coordinates/Coordinates.h"
#include "Inference/Runs/DrawMaker.h"

namespace ppl::detail {

class ChainRecord;

/// The seeds of one chain.
struct ChainSeeds {
  ChainSeeds(const RunSettings &run, int chain);

  uint64_t start, sampler, summedOut, warmup, integrated;
};

/// Throws unless an adaptation suits a density, and has valid numbers.
void requireFit(const Adaptation &adaptation, const Density &density);

/// Whether an adaptation was made in the coordinates that this density would have.
bool sharesCoordinates(const Adaptation &adaptation, const Density &density);

/// Takes one chain through warm-up and through its draws, or on from its bookmark.
class ChainRunner {
public:
  /// Is told of each iteration.
  using Observer = std::function<void(Progress &, const Transition &)>;

  /// `start` is a point of the density at which it is finite.
  ChainRunner(const Density &density, Draws::Chain &chain, std::span<const double> start,
              const Halt &halt, Observer observer);
  ChainRunner(const ChainRunner &) = delete;
  ChainRunner &operator=(const ChainRunner &) = delete;
  ~ChainRunner();

  /// Gives the chain its adaptation and its first bookmark, unless it has them. Returns false if it
  /// is halted first.
  bool warmUp();
  /// Makes the chain's remaining iterations, until it is halted.
  void draw(ChainRecord &record);

  const ChainSeeds &seeds() const { return seeds_; }

private:
  const Adaptation *adaptationToStartFrom() const;
  Coordinates::Point enter(std::span<const double> start);

  const Density &density_;
  Draws::Chain &chain_;
  const RunSettings &run_;
  ChainSeeds seeds_;
  Observer observer_;
  Progress progress_;
  /// The chain's own, that of an earlier fit, or null.
  const Adaptation *given_;
  Coordinates coordinates_;
  Sampler sampler_;
};

} // namespace ppl::detail
