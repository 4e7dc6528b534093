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

  /// The size of a table along the axis that an index picks from, and which index that is.
  using Key = std::pair<int64_t, size_t>;

  /// A tensor whose rows, along one axis, depend on nothing but the keys of the row.
  struct Lookup {
    int64_t entries() const;
    /// A shape with the given sizes in the place of the axis of rows.
    Shape spliced(Integers sizes, const Integers &replacement) const;
    Shape tableShape(const Integers &sizes) const;
    /// Where another axis lies in the table.
    int64_t moved(int64_t other) const;
    /// The same for a list of axes, in which that of the rows stands for those of all keys.
    Integers moved(const Integers &axes) const;

    int64_t axis = 0;
    /// In increasing order.
    std::vector<Key> keys;
    /// It has an axis for each key in the place of the rows.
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
  /// By the tensor before it was rebuilt.
  std::unordered_map<const ppl::detail::Node *, Lookup> lookups_;
  /// Each as a vector, with the line of its first gather.
  std::vector<std::pair<Tensor, Location>> indices_;
  std::unordered_map<const ppl::detail::Node *, size_t> indexPositions_;
};

} // namespace ppl::ir
