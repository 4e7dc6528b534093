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
  /// A step's elements in row-major order. Each is a scalar, or a vector over the steps.
  using Elements = std::vector<Tensor>;

  /// The rewritten tensor, whole or as elements. Either form is made from the other on demand.
  struct Entry {
    /// Held so that its address is not reused.
    Tensor old;
    Tensor whole;
    Elements elements;
    /// Whether the tensor was taken apart, so that `whole` is built from `elements`.
    bool isApart = false;
    /// For a recurrence that has been taken apart, the elements of each result.
    std::vector<Elements> results = {};
  };

  Tensor wholeOf(const Tensor &x);
  const Elements &elementsOf(const Tensor &x);
  /// The elements of x at `positions`, which are broadcast to the shape of one step of `like`.
  Elements pick(const Tensor &x, const Tensor &positions, const Tensor &like);
  Elements spread(const Tensor &x, const Tensor &like);
  /// The positions in `table` that the gather or scatter x indexes. Undefined unless constant.
  Tensor reached(const Tensor &x, const Tensor &table);

  // These three compute the elements of x, and return none if x must stay whole.
  Elements takeApart(const Tensor &x);
  Elements reduction(const Tensor &x);
  Elements placement(const Tensor &x);
  /// Takes a recurrence apart. Returns the elements of each result, or nothing if it cannot.
  std::vector<Elements> recurrence(const Tensor &x);

  std::unordered_map<const Node *, Entry> entries_;
  Constants constants_;
  int64_t operations_ = 0;
};

} // namespace ppl::ir
