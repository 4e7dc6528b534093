#pragma once

#include "Tensor/Graph/Node.h"

#include <map>
#include <set>
#include <unordered_map>

namespace ppl::ir {

/// Vectors over rows, rewritten as functions of one row: the reverse of batching. The rows can then
/// be dropped, merged or laid out anew, and the functions batched again.
class RowFunction {
public:
  /// A set of columns, with one bit for each.
  using Columns = uint64_t;

  /// An array of data, of which the functions read one row.
  struct Column {
    Tensor placeholder;
    /// Derives from data alone, and has the rows on its first axis.
    Tensor values;
    /// For a column of indices, the size of the axis that they index (-1 if sizes differ); else 0.
    int64_t tableSize = 0;
  };

  /// Returns nothing if a row depends on another row, or has a latent of its own.
  static std::optional<RowFunction> of(std::span<const Tensor> vectors);

  /// For each vector given to of(), its scalar value in one row.
  const std::vector<Tensor> &results() const { return results_; }
  const std::vector<Column> &columns() const { return columns_; }
  /// Whether every index from the data is in range, as a scalar.
  const Tensor &indicesAreValid() const { return indicesAreValid_; }

  /// The columns on which a tensor of the functions depends.
  Columns columnsOf(const Tensor &x) const;
  Columns indexColumns() const;
  /// The positions of the columns of one boolean on which a select decides.
  std::set<size_t> conditionColumns() const;
  /// The functions in rows where some of those have these values. The columns stay the same.
  RowFunction given(const std::map<size_t, bool> &conditions) const;
  /// The cost for one row, with gradients, of every operation that depends only on these columns.
  /// The unit is one addition.
  double work(Columns columns = ~Columns{0}) const;

  /// Tensors of the functions for a batch of rows. Each column that they use has the batch's axes
  /// in front, in full or at size 1, and so has each result unless it is the same in all rows.
  std::vector<Tensor> batched(std::span<const Tensor> tensors, const Shape &batch,
                              const std::vector<Tensor> &columns) const;

private:
  /// A tensor, and which of its axes has the rows.
  using Place = std::pair<const ppl::detail::Node *, int64_t>;

  std::vector<Tensor> graph() const;
  void findCosts();
  Tensor find(const Tensor &vector);
  Tensor addColumn(const Tensor &x, int64_t axis);
  Tensor rebuild(const Tensor &x, int64_t axis, const std::vector<std::optional<int64_t>> &axes);
  void noteIndex(const Tensor &gather, const Tensor &indexOfRow);

  std::map<Place, Tensor> done_;
  std::vector<Tensor> results_;
  std::vector<Column> columns_;
  Tensor indicesAreValid_ = true;
  /// For each tensor that varies by row, the columns that it depends on and its operation's cost.
  std::unordered_map<const ppl::detail::Node *, std::pair<Columns, double>> costs_;
};

} // namespace ppl::ir
