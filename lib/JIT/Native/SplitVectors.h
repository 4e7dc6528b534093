#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace ppl::detail {

/// Replaces each instruction on a vector of several registers by one for each register, side by
/// side. A register has `width` lanes. Loads and stores whose mask is a constant lose it.
void splitVectors(llvm::Function &function, unsigned width);

} // namespace ppl::detail
