#pragma once

// Words for error messages.

#include "ppl/Tensor/Tensor.h"

#include <optional>
#include <span>
#include <string>

namespace ppl::detail {

/// Nothing if the boolean `holds` is true throughout, or abstract. Otherwise says where it first
/// fails: "it is -1", or "element [3, 0] is -1". Each element of `holds` speaks for the last
/// `eventRank` axes of `value`, and their other axes broadcast together. Nothing is noted.
std::optional<std::string> describeFailure(const Tensor &holds, const Tensor &value,
                                           int64_t eventRank = 0);

/// Whether each element is an index into an axis of this size.
Tensor isValidIndex(const Tensor &index, const Size &size);

/// What an index into an axis of this size must be.
std::string indexRequirement(int64_t size);

/// A remark for the end of a message if the index runs from 1 to `size`, and otherwise nothing.
std::string hintAtCountingFromOne(const Tensor &index, int64_t size);

/// Throws ErrorKind::BadIndex, naming the first element of `index` that does not meet that.
void checkIndex(const Tensor &index, int64_t size);

/// "; did you mean 'nearest'?", or nothing if there are no candidates.
std::string suggestNearest(const std::string &name, std::span<const std::string> candidates);

} // namespace ppl::detail
