#include "Dialect/PPL/IR/Statements.h"

#include "Tensor/Extent.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::ir {

using namespace ppl::detail;

Shape Site::withPlates(const Shape &batch) const {
  Shape shape = batch;
  for (const PlateFrame &plate : plates) {
    if (!plate.dim || unexpanded)
      continue;
    while (shape.rank() < -*plate.dim)
      shape = Shape{1} + shape;
    if (shape[*plate.dim].peek() != 1 && !compatible(shape[*plate.dim], plate.size))
      throw Error(
          ErrorKind::ShapeMismatch,
          fmt::format("the batch shape {} does not fit plate '{}', which has size {} at dim {}",
                      batch.str(), plate.name, describe(plate.size), *plate.dim));
    shape = shape.with(*plate.dim, plate.size);
  }
  return shape;
}

Tensor Site::mask() const {
  Tensor all;
  for (const Tensor &mask : masks)
    all = all.defined() ? all && mask : mask;
  return all;
}

Tensor Scan::addOutput(const Tensor &value) {
  outputs.push_back(value);
  Shape shape = Shape{loop.length} + value.shape();
  return results.emplace_back(isNested ? makeStepValue(value.dtype(), shape)
                                       : makePlaceholder(value.dtype(), shape));
}

static constexpr std::pair<ErrorKind, std::string_view> checkKeywords[] = {
    {ErrorKind::BadIndex, "index"},         {ErrorKind::BadObservation, "value"},
    {ErrorKind::BadParameter, "parameter"}, {ErrorKind::BadScale, "scale"},
    {ErrorKind::BadUsage, "mask"},          {ErrorKind::EnumerationScale, "common_scale"},
};

std::string_view checkKeyword(ErrorKind kind) {
  for (auto [known, keyword] : checkKeywords)
    if (known == kind)
      return keyword;
  return checkKeyword(ErrorKind::BadParameter);
}

ErrorKind checkKind(std::string_view keyword) {
  for (auto [kind, known] : checkKeywords)
    if (known == keyword)
      return kind;
  throw Error(
      ErrorKind::BadProgram,
      fmt::format("a check is on an index, a value, a parameter, a scale or a mask, not on '{}'",
                  keyword));
}

[[noreturn]] static void rejectOpenSize() {
  throw Error(ErrorKind::BadProgram, "a size is open; run --ppl-specialize with the data first");
}

const DataType &requireDeclared(const DataType &type) {
  if (!type.sizes || (!type.declared && std::ranges::count(*type.sizes, Size::unknown) > 0))
    rejectOpenSize();
  return type;
}

Size requireDeclared(const Tensor &size) {
  if (size.isTracked() && !isExtent(size))
    rejectOpenSize();
  return size;
}

void rejectSite() {
  throw Error(ErrorKind::BadProgram,
              "this pass needs a model without sites; run --ppl-unconstrain, "
              "--ppl-expand-densities and --ppl-sum-factors first");
}

void rejectScan() {
  throw Error(ErrorKind::BadProgram,
              "this pass needs a model without scans; run --ppl-flatten-scans first");
}

Tensor ModelVisitor::data(const std::string &key, const DataType &type) {
  if (type.declared)
    return makeSizedLeaf(key, type.dtype, *type.declared);
  return makeDataLeaf(key, type.dtype, type.sizes.value_or(std::vector<int64_t>()));
}

} // namespace ppl::ir
