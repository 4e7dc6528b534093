#pragma once

#include "Mpi/Ranks.h"

namespace ppl::detail {

/// Numbers the labels of a column as a table of all the ranks' rows would, and sets its count.
/// Those ranks take part whose `name`, which is for messages, is not empty. It is collective.
void uniteLabels(const Ranks &ranks, const std::string &name, const std::string &key, Data &data);

} // namespace ppl::detail
