#pragma once

// Enumeration sums tables that have an axis for the states of a site and others for its
// observations. Such a table is often built from much smaller parts, and then need never be made.

#include "Dialect/PPL/Transforms/Sums/Entries.h"

namespace ppl::ir {

/// Takes and gives graphs in the Simplifier's normal form. It leaves open lengths alone.
///
///   sum_t f(t < k)                       =>   prefix sums of f(true) and f(false), read at k
///   sum_v (n - y[v]) x[v]                =>   (n - max y) sum_v x[v] + sum_v (max y - y[v]) x[v]
///   sum_v f(z p[v]), for z = 0 and 1     =>   where(z == 0, sum_v f(0), sum_v f(p[v]))
///   logsumexp_n (c[n] + n x)             =>   the logarithm of a polynomial in exp(x)
///
/// None of these subtracts one sum from another, so none loses digits or meets inf - inf.
class Contractor : public ppl::detail::GraphRewriter {
public:
  explicit Contractor(Simplifier &simplify) : simplify_(simplify) {}

  /// A condition that is true throughout only if `holds` is, and costs less, or else `holds`.
  Tensor condition(const Tensor &holds);

private:
  bool stopsAt(const ppl::detail::Node &node) const override;
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override;
  /// For a node of the given graph that is the last of a logsumexp, or of a part of one.
  Tensor fromSeries(const Tensor &x);
  Tensor holdsAlong(const Tensor &holds, int64_t axis, int depth);
  /// Whether comparesAxes() is true of anything that x is computed from.
  bool hasThreshold(const Tensor &x);

  Simplifier &simplify_;
  Entries entries_{simplify_};
  /// Holds each tensor too, so that its address is not reused.
  std::unordered_map<const ppl::detail::Node *, std::pair<Tensor, bool>> thresholds_;
  /// By a sum of exponentials in the given graph, what bySeries() made of their unshifted table.
  std::unordered_map<const ppl::detail::Node *, Tensor> series_;
};

// The rules. Each gives an undefined tensor if it does not apply.

/// Of a sum or a product, in PrefixSums.cpp.
Tensor byPrefixes(const Tensor &reduction, Simplifier &simplify);
/// The same, in Contractor.cpp.
Tensor byStates(const Tensor &reduction, Entries &entries);
/// Of a sum, in CountSums.cpp.
Tensor byTerms(const Tensor &sum, Simplifier &simplify);
/// The logsumexp along an axis, which counts from the end and stays at size 1.
Tensor bySeries(const Tensor &table, int64_t axis, Simplifier &simplify);

/// Whether x compares data along one long axis with data along another.
bool comparesAxes(const Tensor &x);

/// Whether x is more than a broadcast along an axis, which is counted from the end: -1 is the last.
inline bool variesAlong(const Tensor &x, int64_t axis) {
  const Tensor &source = patterns::unbroadcast(x);
  return -axis <= source.rank() && source.size(axis).peek() != 1;
}

/// What x is a broadcast of. If that is a view of an elementwise operation, then that operation on
/// views of its operands.
Tensor opened(const Tensor &x, Simplifier &simplify);

} // namespace ppl::ir
