#pragma once

// Walks over tensor graphs. None of them recurses.

#include "Tensor/Graph/Node.h"

#include <unordered_map>

namespace ppl::detail {

/// Every tensor that the roots derive from, once, with operands before their users. The walk
/// leaves out a tensor that `skip` accepts, and what only it leads to.
std::vector<Tensor> topologicalOrder(std::span<const Tensor> roots,
                                     const std::function<bool(const Node &)> &skip = {});

/// Whether each element of a node is one of its first operand: a view, a gather or a cast.
bool showsElements(const Node &node);
/// The tensor behind any number of those.
const Tensor &sourceOf(const Tensor &x);

/// The primitive of `node`, at its location, on other operands. If their dtypes are not the old
/// ones, they are promoted as the operation that made the node would have promoted them.
Tensor reapply(const Node &node, std::vector<Tensor> operands);

/// The value of what must stay an integer, although apply() has made it real after an overflow.
/// Throws if it does not fit.
Tensor asIntegers(const Tensor &value, Location location);

/// The values of the roots, given that of each tracked leaf. An intermediate is held only while it
/// is needed. Each root keeps its dtype, so one of integers that overflow is an error.
std::vector<Tensor> evaluate(std::span<const Tensor> roots,
                             const std::function<Tensor(const Tensor &)> &valueOfLeaf);

/// Rebuilds graphs from the leaves up, and remembers what became of each tensor.
class GraphRewriter {
public:
  virtual ~GraphRewriter() = default;

  Tensor operator()(const Tensor &root);
  /// Settles what becomes of a tensor, before any graph that holds it is rebuilt.
  void replace(const Tensor &old, const Tensor &replacement) {
    done_.insert_or_assign(rawNode(old), std::pair(old, replacement));
  }

protected:
  /// What replaces a tensor whose operands have become `operands`. A leaf has none.
  virtual Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) = 0;
  /// Whether to treat a node as a leaf.
  virtual bool stopsAt(const Node &) const { return false; }

private:
  /// Holds the old tensor too, so that its address is not reused.
  std::unordered_map<const Node *, std::pair<Tensor, Tensor>> done_;
};

} // namespace ppl::detail
