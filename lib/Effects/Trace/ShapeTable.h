#pragma once

#include "ppl/Effects/Message.h"

namespace ppl::detail {

/// Appends the table to a shape error, unless it has one.
void addShapeTable(Error &error, std::span<const Message> nodes);

} // namespace ppl::detail
