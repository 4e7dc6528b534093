#pragma once

#include "Dialect/PPL/IR/Statements.h"
#include "Tensor/Extent.h"
#include "ppl/Data/Data.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace ppl::ir {

/// Finds which of a model's open sizes can stay open, and how they depend on each other.
///
/// A *length* is an open axis of an entry, or any other integer from the data that sizes are sums
/// and products of. Where a shape rule needs two sizes to agree, one length is solved for in terms
/// of the others. The sample data settles what the rules leave open: whether a size broadcasts, and
/// the value of a length that compiled code cannot vary.
class Lengths {
public:
  using Extent = ppl::detail::Extent;

  struct Length {
    /// How error messages refer to the length.
    std::string name;
    Tensor definition;
    int64_t sample = 0;
    /// The length in terms of the free lengths. A free length's solution is its own symbol.
    Extent solution;
  };
  /// A size that must not be negative.
  struct Margin {
    Extent extent;
    Location location;
  };

  /// `declarer` makes the leaves of the definitions. With `fixMinor`, short lengths are fixed
  /// unless no other is longer.
  Lengths(mlir::Operation *model, const Data &sample, bool fixMinor, ModelVisitor &declarer);

  /// All lengths, indexed by their symbols.
  const std::vector<Length> &all() const { return lengths_; }
  bool isFree(int symbol) const { return lengths_[symbol].solution == Extent::symbol(symbol); }
  /// The value of a length that code is tuned for.
  int64_t typical(int symbol) const;

  /// These two give the axes of the entries, and the arguments of ModelVisitor::size(), in the
  /// order in which any visitor of the model meets them.
  ppl::detail::Extents nextEntry();
  Extent nextSize() { return solved(sizes_.at(sizesTaken_++)); }
  std::vector<Margin> margins() const;

  /// Adds to the model's list of the lengths that had to be fixed, and why.
  void noteFixings(mlir::Operation *model) const;

private:
  class Reader;

  Extent solved(const Extent &extent) const;
  int64_t sampleOf(const Extent &extent) const;
  bool isMinor(int symbol) const;
  void substitute(int symbol, const Extent &value);
  /// Solves difference = 0 for one length. Failing that, fixes its lengths and notes `reason`.
  void cancel(Extent difference, const std::string &reason);
  void fix(const Extent &extent, const std::string &reason);

  std::vector<Length> lengths_;
  std::vector<ppl::detail::Extents> entries_;
  ppl::detail::Extents sizes_;
  std::vector<Margin> margins_;
  std::vector<std::string> fixings_;
  size_t entriesTaken_ = 0;
  size_t sizesTaken_ = 0;
};

} // namespace ppl::ir
