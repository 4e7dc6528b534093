#pragma once

// Plated variable elimination (Obermeyer et al. 2019). The factors in the most plates go first:
// their own variables are summed out, and what is left is multiplied along the plates that its
// variables are not in. A chain is a plate that is not multiplied along but swept.

#include "Elimination/DenseChain.h"
#include "Elimination/FactorPool.h"

#include <variant>

namespace ppl::detail {

class Eliminator {
public:
  enum class Semiring : uint8_t { Sum, Max };

  /// Runs the whole elimination, for FactorGraph::total() or, given `first`, for sumFrom().
  Eliminator(FactorGraph graph, Semiring semiring, std::optional<AxisId> first = {});
  Eliminator(const Eliminator &) = delete;
  Eliminator &operator=(const Eliminator &) = delete;
  ~Eliminator() = default;

  const FactorGraph::Total &total() const { return total_; }
  /// The result of FactorGraph::sumFrom(): what is left over the variables that were not summed.
  const std::vector<Named> &remainder() const { return remainder_; }
  /// Goes back through the steps of the elimination. See FactorGraph::assign().
  Assignment assign(const FactorGraph::Noise &noise) const;

private:
  /// The factors and chains that lie in one set of plates.
  struct Level {
    std::vector<Factor> factors;
    std::vector<ChainFactors> chains;
  };
  struct DeepestFirst {
    bool operator()(const AxisIds &a, const AxisIds &b) const {
      return a.size() != b.size() ? a.size() > b.size() : a < b;
    }
  };
  /// An eliminated variable, and the product of the factors that held it at that time.
  struct Summed {
    AxisId variable;
    Weights table;
  };

  /// The variables of a table that are to be summed out.
  AxisIds summedIn(const Weights &table) const;
  void eliminateLevel(const AxisIds &plates, Level level);
  void eliminateVariable(AxisId variable, FactorPool &pool);
  /// Sweeps a chain into one factor. Returns the copies of heads that it added as variables.
  AxisIds eliminateChain(const ChainFactors &chain, const AxisIds &plates, FactorPool &pool);
  void gatherChains(const AxisIds &plates, FactorPool &pool);
  void multiplyAlongPlates(Factor factor);
  Factor join(std::vector<Factor> factors);
  void requireSameScale(const Factor &a, const Factor &b);
  [[noreturn]] void rejectCrossing(const Factor &factor) const;

  FactorGraph graph_;
  Semiring semiring_;
  std::optional<AxisId> first_;
  /// For each lag of a track, the track's place in the graph.
  std::unordered_map<AxisId, size_t> trackOf_;
  std::map<AxisIds, Level, DeepestFirst> levels_;
  std::vector<std::variant<Summed, DenseChain>> steps_;
  FactorGraph::Total total_{0.0, {}};
  std::vector<Named> remainder_;
};

} // namespace ppl::detail
