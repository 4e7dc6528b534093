#pragma once

// A statistic is computed from all rows of the data together, as a centre or a spread is. A fit's
// coefficients mean something only with the statistics that it had, so a prediction keeps them.

#include "JIT/Survey/Survey.h"

#include <unordered_map>

namespace ppl::detail {

class Statistics {
public:
  /// Tells the shapes that have an axis of rows.
  explicit Statistics(std::function<bool(const Shape &)> hasRows) : hasRows_(std::move(hasRows)) {}

  /// These two need the answer for the tensor's operands first, so call them in topological order.
  /// With `picks`, a single row that is picked out of the others counts too.
  bool isStatistic(const Tensor &tensor, bool picks);
  /// A name for the way in which the tensor is computed from the entries. It is the same for a C++
  /// model and for its IR, and on any data. It is empty for a cast or a change of shape.
  std::string signature(const Tensor &tensor);

  /// The statistics that a model feeds back into its rows or its priors, by their signatures.
  static Data of(const Survey &survey);

private:
  struct Facts {
    /// Whether some way from the entries' elements to the tensor pools the rows, and whether some
    /// way does not.
    bool isPooled = false;
    bool follows = false;
    /// Whether it derives from bookkeeping().
    bool isCurrent = false;
  };
  /// Each holds the tensor too, so that its address is not reused.
  template <class T>
  using ByNode = std::unordered_map<const Node *, std::pair<Tensor, T>>;

  std::function<bool(const Shape &)> hasRows_;
  ByNode<Facts> facts_;
  ByNode<uint64_t> hashes_;
};

} // namespace ppl::detail
