#include "Case.h"

namespace ppl::conformance {

namespace {

Case::Function makeFunction(const Json &statements, std::span<const Json> handlers = {},
                            InnerTraces *innerTraces = nullptr) {
  return [&statements, handlers, innerTraces](const Data &inputs) {
    return runStatements(statements, handlers, inputs, innerTraces);
  };
}

} // namespace

Data Case::tensors(std::string_view key) const {
  Data data;
  if (const Json *table = findMember(request_, key))
    for (const auto &entry : readObject(*table))
      data.set(readString(entry.name), readTensor(entry.value));
  return data;
}

std::span<const Json> Case::handlers() const {
  const Json *list = findMember(request_, "handlers");
  if (!list)
    return {};
  Json::ConstArray items = readArray(*list);
  return {items.begin(), items.end()};
}

bool Case::endsIn(std::string_view kind) const {
  return !handlers().empty() && readString(member(handlers().back(), "kind")) == kind;
}

Case::Function Case::model(InnerTraces *innerTraces) const {
  return makeFunction(member(request_, "model"), handlers(), innerTraces);
}

Case::Function Case::innerModel() const {
  return makeFunction(member(request_, "model"), handlers().first(handlers().size() - 1));
}

Case::Function Case::bareModel() const { return makeFunction(member(request_, "model")); }

Case::Function Case::guide() const {
  const Json *statements = findMember(request_, "guide");
  return statements ? makeFunction(*statements) : nullptr;
}

std::string_view errorKindName(ErrorKind kind) {
  switch (kind) {
  case ErrorKind::BadBlock:
    return "bad_block";
  case ErrorKind::BadBlockPlate:
    return "bad_block_plate";
  case ErrorKind::BadPlate:
    return "bad_plate";
  case ErrorKind::BadReplay:
    return "bad_replay";
  case ErrorKind::BadScale:
    return "bad_scale";
  case ErrorKind::DuplicateSite:
    return "duplicate_site";
  case ErrorKind::EnumerationScale:
    return "enum_scale";
  case ErrorKind::Intractable:
    return "intractable";
  case ErrorKind::NotConjugate:
    return "not_conjugate";
  case ErrorKind::PlateCollision:
    return "plate_collision";
  case ErrorKind::ShapeMismatch:
    return "shape_mismatch";
  default:
    return "other";
  }
}

} // namespace ppl::conformance
