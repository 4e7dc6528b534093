#pragma once

#include "ppl/JIT/Program.h"
#include "ppl/Model/Density.h"

namespace ppl {

/// The labels that the data gives to the axes of a program's sample, param and deterministic sites.
///
/// An axis that an entry with labels indexes, as in `a[data["county"]]`, has those labels. One that
/// meets the columns of a table's matrix has their names. Axes that the model pairs element by
/// element, or that lie in one plate, share their labels; equal sizes alone never do. An axis has
/// none if it would have two different lists, or one of another length than its own.
AxisLabels axisLabels(const Program &program, const Data &data);

} // namespace ppl
