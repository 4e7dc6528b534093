#pragma once

// The sums over many rows in a graph, taken apart into terms.

#include "Tensor/Graph/Node.h"

#include <unordered_map>

namespace ppl::ir {

/// factor * sum(weight * value), over the rows in which the mask is true.
struct Term {
  /// The term of each row, without the sum.
  Tensor inEachRow() const;
  int64_t rows() const { return value.size(0).peek(); }

  /// Which sum it is a part of.
  size_t owner = 0;
  /// A scalar.
  Tensor factor = 1.0;
  /// Vectors. These two derive from data alone, and may be undefined.
  Tensor weight;
  Tensor mask;
  Tensor value;
};

/// Takes graphs in the Simplifier's normal form.
class TermFinder {
public:
  /// A shorter sum costs too little to be worth a look at the data.
  static constexpr int64_t fewestRows = 48;

  explicit TermFinder(std::span<const Tensor> roots);

  /// The sums of all elements of a tensor that depend on a latent and have enough rows.
  const std::vector<Tensor> &sums() const { return sums_; }
  /// Appends terms that add up to the sum of all elements of x. The longest axis has the rows.
  void split(const Tensor &x, size_t owner, std::vector<Term> &terms) const;

private:
  void split(Term term, int depth, std::vector<Term> &terms) const;

  std::vector<Tensor> sums_;
  std::unordered_map<const ppl::detail::Node *, int> users_;
};

/// Groups the terms that share work on their rows, each group in their order.
std::vector<std::vector<Term>> cluster(const std::vector<Term> &terms);

} // namespace ppl::ir
