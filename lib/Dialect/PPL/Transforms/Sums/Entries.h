#pragma once

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Simplify/Simplifier.h"

#include <map>

namespace ppl::ir {

/// Gives the part of a table for one choice of states as a formula of its own, which never makes
/// the table. The states' values are literals in it, so what they decide is folded:
///
///     where(z == 0, 1 - z * p, z * p)   in z = 0   =>   1
///
/// A product with a state's zero is zero, even if the other factor is not finite. It takes and
/// gives graphs in the Simplifier's normal form, without open lengths.
class Entries {
public:
  /// What becomes of an axis of a table: it is read at one position, or is an axis of the result.
  struct Place {
    static Place at(int64_t position) { return {true, position}; }
    static Place along(int64_t axis) { return {false, axis}; }
    auto operator<=>(const Place &) const = default;

    bool isFixed;
    int64_t number;
  };
  using Places = std::vector<Place>;

  explicit Entries(Simplifier &simplify) : simplify_(simplify) {}

  /// The last places are those of the table's axes. The result is no broadcast, and may lack
  /// leading axes of size 1.
  Tensor of(const Tensor &table, Places places, int64_t rank);

private:
  /// Each of these gives an undefined tensor if it cannot see through the table's operation.
  Tensor fromOperands(const Tensor &table, const Places &places, int64_t rank);
  Tensor ofElementwise(const Tensor &table, const Places &places, int64_t rank);
  Tensor ofGather(const Tensor &table, const Places &places, int64_t rank);
  Tensor ofAssemble(const Tensor &table, Places places, int64_t rank);
  Tensor ofReduction(const Tensor &table, const Places &places, int64_t rank);

  Simplifier &simplify_;
  int depth_ = 0;
  /// Holds each table too, so that its address is not reused.
  std::map<std::tuple<const ppl::detail::Node *, Places, int64_t>, std::pair<Tensor, Tensor>> done_;
};

} // namespace ppl::ir
