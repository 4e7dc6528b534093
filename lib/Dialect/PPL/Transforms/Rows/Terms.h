#pragma once

// The sums over many rows in a graph, taken apart into terms.

#include "Tensor/Graph/Node.h"

#include <unordered_map>
#include <unordered_set>

namespace ppl::ir {

/// factor * sum(weight * value), over the rows in which the mask is true.
struct Term {
  /// The vector of each row's contribution to the term, with its factor, weight and mask.
  Tensor inEachRow() const;
  int64_t rows() const { return value.size(0).peek(); }

  /// The position of the sum that the term is part of.
  size_t owner = 0;
  /// A scalar, which multiplies all rows.
  Tensor factor = 1.0;
  /// Vectors over the rows. `weight` and `mask` derive from data alone, and may be undefined.
  Tensor weight;
  Tensor mask;
  Tensor value;
};

/// Finds the long sums in a graph in the Simplifier's normal form, and splits them into terms.
class TermFinder {
public:
  /// A shorter sum costs too little to be worth a look at the data.
  static constexpr int64_t fewestRows = 48;

  explicit TermFinder(std::span<const Tensor> roots);

  /// The real sums to a single number that depend on a latent and have at least `fewestRows` rows.
  const std::vector<Tensor> &sums() const { return sums_; }
  /// Appends terms that add up to the sum of all elements of x. The longest axis has the rows,
  /// but each element is a row in a term whose latents are all scalars.
  void split(const Tensor &x, size_t owner, std::vector<Term> &terms) const;

private:
  void split(Term term, int depth, std::vector<Term> &terms) const;

  std::vector<Tensor> sums_;
  std::unordered_map<const ppl::detail::Node *, int> users_;
  /// What is computed element by element from data and from latents of one element.
  std::unordered_set<const ppl::detail::Node *> ofScalars_;
};

/// Partitions the terms into groups that share work on their rows, keeping their order in each.
std::vector<std::vector<Term>> cluster(const std::vector<Term> &terms);

} // namespace ppl::ir
