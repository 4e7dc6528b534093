#pragma once

#include "Tensor/Graph/Walks.h"

namespace ppl::ir {

/// Moves work from the rows of a gather to its table, where there is less of it:
///
///     log(theta[doc])                  =>    log(theta)[doc]
///     f(theta[doc], phi[word])         =>    f(theta, phi)[doc, word]
///     sum(f(theta[doc]))               =>    sum(counts * f(theta))
///
/// The indices must derive from data alone, so that bind checks, combines and counts them. An entry
/// that no row picks has no part in any value or gradient. It takes graphs in the Simplifier's
/// normal form.
class Tabulator : public ppl::detail::GraphRewriter {
public:
  /// Without `counts` the last rule is left out, and a sum still visits every row.
  explicit Tabulator(bool counts) : counts_(counts) {}

private:
  using Integers = std::vector<int64_t>;

  /// The size of the table's axis that an index picks from, and that index's place in `indices_`.
  using Key = std::pair<int64_t, size_t>;

  /// A tensor whose rows, along one axis, depend on nothing but the keys of the row.
  struct Lookup {
    int64_t entries() const;
    /// The shape `sizes` with its axis of rows replaced by the sizes in `replacement`.
    Shape spliced(Integers sizes, const Integers &replacement) const;
    Shape tableShape(const Integers &sizes) const;
    /// The axis of the table that corresponds to the tensor's axis `other`.
    int64_t moved(int64_t other) const;
    /// Maps a list of axes to the table's. The axis of rows becomes the axes of all keys.
    Integers moved(const Integers &axes) const;

    int64_t axis = 0;
    /// The keys that the rows depend on, sorted.
    std::vector<Key> keys;
    /// The tensor for every combination of keys: it has an axis for each in place of the rows.
    Tensor table;
    /// What it costs to compute the tensor itself, in instructions.
    double work = 0;
  };

  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override;

  const Lookup *lookupOf(const Tensor &x) const;
  std::optional<Lookup> fromGather(const Tensor &tensor, const std::vector<Tensor> &operands);
  std::optional<Lookup> throughElementwise(const Tensor &tensor,
                                           std::vector<Tensor> operands) const;
  static std::optional<Lookup> throughStructure(const Tensor &tensor, Lookup x);
  /// For each row, its place among the entries of the table.
  Tensor entryOfEachRow(const Lookup &lookup) const;
  Tensor gatherRows(const Lookup &lookup, Integers sizes) const;
  Tensor sumByCounts(const Lookup &lookup, const Integers &axes, int64_t rank) const;

  bool counts_;
  /// The lookups found so far, keyed by the node as it was before it was rebuilt.
  std::unordered_map<const ppl::detail::Node *, Lookup> lookups_;
  /// Each index as a vector, with the location of the first gather that uses it.
  std::vector<std::pair<Tensor, Location>> indices_;
  std::unordered_map<const ppl::detail::Node *, size_t> indexPositions_;
};

} // namespace ppl::ir
