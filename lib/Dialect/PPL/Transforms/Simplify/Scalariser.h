#pragma once

#include "Dialect/PPL/Transforms/Simplify/Constants.h"

namespace ppl::ir {

/// Takes the small vectors and matrices of a long recurrence apart, and those that are computed
/// from it in every step. Each element becomes a number in the body, and outside it a vector over
/// the steps:
///
///     sum(a[t, i, j] * b[t, j], j)    =>    a00[t] * b0[t] + a01[t] * b1[t],  a10[t] * b0[t] + ...
///
/// The body is then straight code on registers, and the rest takes lanes on steps with no gather.
/// Views cost nothing, and what the adjoint computes again is found equal however it was shaped.
/// It takes graphs in the Simplifier's normal form.
class Scalariser {
public:
  /// Whether a graph has a recurrence that may be taken apart.
  static bool mayApplyTo(const Tensor &root);

  Tensor operator()(const Tensor &root);

private:
  using Node = ppl::detail::Node;
  /// In row-major order. Each is a scalar, or has the long first axis of its tensor.
  using Elements = std::vector<Tensor>;

  /// What has become of a tensor. Either form is made from the other when it is needed.
  struct Entry {
    /// Held so that its address is not reused.
    Tensor old;
    Tensor whole;
    Elements elements;
    /// Whether the elements came first.
    bool isApart = false;
    /// Of a recurrence that has been taken apart.
    std::vector<Elements> results = {};
  };

  Tensor wholeOf(const Tensor &x);
  const Elements &elementsOf(const Tensor &x);
  /// The elements of x at positions that broadcast to a step of `like`, and in their own order.
  Elements pick(const Tensor &x, const Tensor &positions, const Tensor &like);
  Elements spread(const Tensor &x, const Tensor &like);
  /// The positions in its table that a gather or a scatter reaches. Undefined unless they are
  /// known.
  Tensor reached(const Tensor &x, const Tensor &table);

  // These give no elements for a tensor that must stay whole.
  Elements takeApart(const Tensor &x);
  Elements reduction(const Tensor &x);
  Elements placement(const Tensor &x);
  /// For each result of the tuple.
  std::vector<Elements> recurrence(const Tensor &x);

  std::unordered_map<const Node *, Entry> entries_;
  Constants constants_;
  int64_t operations_ = 0;
};

} // namespace ppl::ir
