#pragma once

#include "ppl/JIT/CompiledModel.h"

#include <map>

namespace ppl {

/// By site and axis, what each position along that axis stands for. Axis 0 is the first axis of one
/// draw of the site, as in Draws::setLabels().
using AxisLabels = std::map<std::pair<std::string, int64_t>, std::vector<std::string>>;

/// The labels that the model's data gives to the axes of its sample, param and deterministic sites.
///
/// An axis that an entry with labels indexes, as in `a[data["county"]]`, has those labels. One that
/// meets the columns of a table's matrix has their names. Axes that the model pairs element by
/// element, or that lie in one plate, share their labels; equal sizes alone never do. An axis has
/// none if it would have two different lists, or one of another length than its own.
AxisLabels axisLabels(const CompiledModel &model);

} // namespace ppl
