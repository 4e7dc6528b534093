#include "Protocol.h"

#include <cmath>

namespace ppl::conformance {

namespace {

void expect(bool holds, const char *what) {
  if (!holds)
    throw Error(ErrorKind::BadData, std::string("bad request: expected ") + what);
}

double readNumber(const Json &json) {
  if (json.IsNumber())
    return json.GetDouble();
  if (json.IsBool())
    return json.GetBool();
  expect(json == "nan" || json == "inf" || json == "-inf", "a number");
  return json == "nan" ? NAN : json == "inf" ? INFINITY : -INFINITY;
}

void readElements(const Json &json, std::span<const int64_t> sizes, std::vector<double> &elements) {
  if (sizes.empty()) {
    elements.push_back(readNumber(json));
    return;
  }
  expect(json.IsArray() && json.Size() == sizes.front(), "a rectangular array");
  for (const Json &item : json.GetArray())
    readElements(item, sizes.subspan(1), elements);
}

/// Writes an array of the given sizes, and moves `next` past its elements.
void writeElements(Writer &writer, std::span<const int64_t> sizes, const double *&next) {
  if (sizes.empty()) {
    double number = *next++;
    if (std::isfinite(number))
      writer.Double(number);
    else
      writeString(writer, std::isnan(number) ? "nan" : number > 0 ? "inf" : "-inf");
    return;
  }
  writer.StartArray();
  for (int64_t i = 0; i < sizes.front(); ++i)
    writeElements(writer, sizes.subspan(1), next);
  writer.EndArray();
}

} // namespace

const Json *findMember(const Json &object, std::string_view key) {
  for (const auto &entry : readObject(object))
    if (readString(entry.name) == key && !entry.value.IsNull())
      return &entry.value;
  return nullptr;
}

const Json &member(const Json &object, std::string_view key) {
  if (const Json *found = findMember(object, key))
    return *found;
  throw Error(ErrorKind::BadData, "bad request: no member '" + std::string(key) + "'");
}

std::string readString(const Json &json) {
  expect(json.IsString(), "a string");
  return {json.GetString(), json.GetStringLength()};
}

int64_t readInteger(const Json &json) {
  expect(json.IsInt64(), "an integer");
  return json.GetInt64();
}

bool readBool(const Json &json) {
  expect(json.IsBool(), "true or false");
  return json.GetBool();
}

Json::ConstArray readArray(const Json &json) {
  expect(json.IsArray(), "an array");
  return json.GetArray();
}

Json::ConstObject readObject(const Json &json) {
  expect(json.IsObject(), "an object");
  return json.GetObject();
}

Tensor readTensor(const Json &json) {
  std::vector<int64_t> sizes;
  for (const Json *first = &json; first && first->IsArray();
       first = first->Empty() ? nullptr : first->Begin())
    sizes.push_back(first->Size());
  std::vector<double> elements;
  readElements(json, sizes, elements);
  return tensor(std::span<const double>(elements), Shape(sizes));
}

void writeString(Writer &writer, std::string_view text) {
  writer.String(text.empty() ? "" : text.data(), static_cast<rapidjson::SizeType>(text.size()));
}

void writeTensor(Writer &writer, const Tensor &tensor) {
  if (!tensor.defined()) {
    writer.Null();
    return;
  }
  std::vector<double> elements = tensor.toVector();
  const double *next = elements.data();
  writeElements(writer, tensor.shape().peek(), next);
}

void writeData(Writer &writer, const Data &data) {
  writer.StartObject();
  for (const std::string &key : data.keys()) {
    writeString(writer, key);
    writeTensor(writer, data.given(key));
  }
  writer.EndObject();
}

void writeShape(Writer &writer, const Shape &shape) {
  writer.StartArray();
  for (int64_t size : shape.peek())
    writer.Int64(size);
  writer.EndArray();
}

} // namespace ppl::conformance
