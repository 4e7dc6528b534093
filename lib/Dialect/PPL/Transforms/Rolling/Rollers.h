#pragma once

#include "Bridge/StatementTree.h"
#include "Dialect/PPL/Transforms/Rolling/Repeats.h"

namespace ppl::ir {

using StatementFilter = std::function<bool(const Statement &)>;

/// The signature of each statement. A statement that may not roll gets one that matches no other.
std::vector<Signature> signaturesOf(const Statements &statements, const StatementFilter &mayRoll);

/// Whether two statements may be the same one of a loop, whatever their tensors.
bool areAlike(const Statement &a, const Statement &b);

/// Turns runs of statements that repeat into scans. Returns whether there were any.
bool rollStatements(Statements &statements, const StatementFilter &mayRoll);

/// Turns arithmetic that repeats, outside any statement, into work on whole arrays and recurrences.
/// It shows as a long chain of primitives, or as the many parts of a stack. Returns whether there
/// was any.
bool rollTensors(Statements &statements, const std::function<bool(const Tensor &)> &mayRoll);

} // namespace ppl::ir
