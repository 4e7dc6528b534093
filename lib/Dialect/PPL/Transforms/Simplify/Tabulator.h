#pragma once

#include "Tensor/Graph/Walks.h"

#include <map>

namespace ppl::ir {

/// Moves work from the rows of a gather to its table, where there is less of it:
///
///     log(theta[doc])                  =>    log(theta)[doc]
///     f(theta[doc], phi[word])         =>    f(theta, phi)[doc, word]
///     f(theta[doc])[word of the row]   =>    f(theta)[doc, word]
///     sum(f(theta[doc]))               =>    sum(counts * f(theta))
///
/// The indices must derive from data alone, so that bind checks, combines and counts them. They may
/// have several axes, as in a panel. An entry that no row picks has no part in any value or
/// gradient. It takes graphs in the Simplifier's normal form.
class Tabulator : public ppl::detail::GraphRewriter {
public:
  /// Without `counts` the last rule is left out, and a sum still visits every row.
  explicit Tabulator(bool counts) : counts_(counts) {}

private:
  using Integers = std::vector<int64_t>;

  /// An index, as it lies in a tensor.
  struct Key {
    auto operator<=>(const Key &) const = default;

    /// That of the table's axis which it picks from.
    int64_t size;
    /// Its place in `indices_`.
    size_t index;
    /// For each of its axes, that of the tensor.
    Integers axes;
  };

  /// A tensor whose rows, along the axes of its keys, depend on nothing but the keys of the row.
  struct Lookup {
    /// In order. The entries of the table lie along the first.
    Integers rowAxes() const;
    int64_t entries() const;
    int64_t rows(const Integers &sizes) const;
    /// The shape of the table of a tensor, with the given sizes in place of the entries.
    Shape tableShape(Integers sizes, const Integers &inPlace) const;

    /// Sorted.
    std::vector<Key> keys;
    /// The tensor for every combination of keys, in row-major order.
    Tensor table;
    /// What it costs to compute the tensor itself, in instructions.
    double work = 0;
  };

  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override;

  const Lookup *lookupOf(const Tensor &x) const;
  std::optional<Key> keyOf(const Tensor &index, int64_t size);
  std::optional<Lookup> fromGather(const Tensor &tensor, const std::vector<Tensor> &operands);
  std::optional<Lookup> throughElementwise(const Tensor &tensor,
                                           std::vector<Tensor> operands) const;
  static std::optional<Lookup> throughStructure(const Tensor &tensor, const Lookup &x);
  /// The lookup with these keys, from a table that has an axis for each, in their order, before all
  /// the axes of the tensor.
  static Lookup fromLeadingKeys(std::vector<Key> keys, const Tensor &table);
  /// A table with an axis for each of `keys`, before all the axes of the tensor.
  static Tensor withLeadingKeys(const Lookup &lookup, const std::vector<Key> &keys);
  /// For each row, its place among the entries of the table.
  Tensor entryOfEachRow(const Lookup &lookup) const;
  Tensor sumByCounts(const Lookup &lookup, const Integers &axes) const;

  bool counts_;
  /// The lookups found so far, keyed by the node as it was before it was rebuilt.
  std::unordered_map<const ppl::detail::Node *, Lookup> lookups_;
  /// Each index without its axes of size 1, with the location of the first gather that uses it.
  std::vector<std::pair<Tensor, Location>> indices_;
  std::map<std::pair<const ppl::detail::Node *, Integers>, size_t> indexPositions_;
};

} // namespace ppl::ir
