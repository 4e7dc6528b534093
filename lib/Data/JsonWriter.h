#pragma once

// JSON in the dialect that Data::parseJson reads.

#include "ppl/Tensor/Tensor.h"

#include <string_view>

namespace ppl::detail {

/// The shortest text that reads back as this real: "0.1", "2.0", "1e-30", "NaN", "-Infinity".
std::string jsonNumber(double number);
/// The text as a JSON string, quoted and escaped.
std::string jsonString(std::string_view text);
/// A number, a boolean or nested arrays. Under compile, the rules of Tensor::item() apply.
std::string jsonTensor(const Tensor &tensor);

} // namespace ppl::detail
