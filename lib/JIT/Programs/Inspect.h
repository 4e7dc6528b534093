#pragma once

#include "Dialect/PPL/IR/Statements.h"
#include "ppl/JIT/Program.h"

namespace ppl::detail {

/// Shows a visitor the model of a program, and returns the model's name. With `data`, the model is
/// first specialised to it, so that every size is known.
std::string inspect(const Program &program, ir::ModelVisitor &visitor, const Data *data = nullptr);

} // namespace ppl::detail
