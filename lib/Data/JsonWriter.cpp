#include "Data/JsonWriter.h"

#include "Tensor/Graph/Node.h"
#include "ppl/Data/Data.h"
#include "ppl/Tensor/Grad.h"

#include <fmt/core.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cmath>

namespace ppl {

namespace detail {

namespace {

std::string jsonElement(DType dtype, Element element) {
  if (dtype == DType::Real)
    return jsonNumber(element.real);
  if (dtype == DType::Int)
    return std::to_string(element.integer);
  return element.integer ? "true" : "false";
}

/// Writes an array of the given sizes, and moves `next` past its elements.
void appendArray(std::string &out, DType dtype, std::span<const int64_t> sizes,
                 const Element *&next) {
  if (sizes.empty()) {
    out += jsonElement(dtype, *next++);
    return;
  }
  out += '[';
  for (int64_t i = 0; i < sizes.front(); ++i) {
    if (i > 0)
      out += ", ";
    appendArray(out, dtype, sizes.subspan(1), next);
  }
  out += ']';
}

} // namespace

std::string jsonNumber(double number) {
  if (std::isnan(number))
    return "NaN";
  if (std::isinf(number))
    return number > 0 ? "Infinity" : "-Infinity";
  std::string text = fmt::format("{}", number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string jsonString(std::string_view text) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer> writer(buffer);
  writer.String(text.empty() ? "" : text.data(), static_cast<rapidjson::SizeType>(text.size()));
  return {buffer.GetString(), buffer.GetSize()};
}

std::string jsonTensor(const Tensor &tensor) {
  Tensor numbers = constant(tensor);
  const Node &node = nodeOf(numbers);
  const Element *next = node.elements;
  std::string out;
  appendArray(out, node.dtype, node.shape.peek(), next);
  return out;
}

} // namespace detail

std::string Data::toJson() const {
  std::string out = "{";
  for (const std::string &key : keys()) {
    if (out.size() > 1)
      out += ", ";
    out += detail::jsonString(key) + ": ";
    out += detail::jsonTensor(given(key));
  }
  out += '}';
  return out;
}

} // namespace ppl
