#pragma once

#include "Dialect/PPL/Transforms/Rows/Arrangement.h"
#include "Dialect/PPL/Transforms/Rows/Terms.h"

namespace ppl::ir {

/// Adds up terms in the cheapest way that the data allows.
class Reducer {
public:
  /// Without `shrink`, rows are neither merged nor parted, and sums of squares are not factorised.
  Reducer(Evidence &evidence, bool shrink) : evidence_(evidence), shrink_(shrink) {}

  /// For each owner, the sum of its terms, or an undefined tensor if none has been rewritten.
  std::vector<Tensor> run(const std::vector<Term> &terms, size_t owners);

  /// The location of each rewrite that was made, and its description.
  std::vector<std::pair<Location, std::string>> rewrites;

private:
  /// Evidence::attempt() for a rewrite that returns its description.
  bool attempt(const Term &first, const std::function<std::optional<std::string>()> &rewrite);
  std::optional<std::string> reduceSquares(const Term &term);
  std::optional<std::string> reduceToMoments(const Term &term);
  std::optional<std::string> rearrange(std::vector<Term> terms);
  void addArranged(const std::vector<Term> &terms, const RowFunction &function,
                   const Arrangement &arranged);
  void add(size_t owner, const Tensor &total);

  Evidence &evidence_;
  bool shrink_;
  std::vector<Tensor> totals_;
};

} // namespace ppl::ir
