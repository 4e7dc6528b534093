#pragma once

#include "Dialect/PPL/Transforms/Rows/Rows.h"

namespace ppl::ir {

/// Some of the rows, and what the function is in those.
struct Case {
  RowFunction function;
  Rows rows;
};

/// Parts rows by the conditions in their data, so that none computes a costly branch that it does
/// not take:
///
///     sum(where(censored, f(t), g(t)))    =>    sum(f(t[censored])) + sum(g(t[others]))
///
/// It gives the one case that it was given if no such cut pays.
std::vector<Case> splitIntoCases(Case whole, Evidence &evidence);

} // namespace ppl::ir
