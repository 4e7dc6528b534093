#pragma once

// The statements of a model that say what its data must be. They outlive the IR, and run at bind.

#include "ppl/Tensor/Tensor.h"

namespace ppl::ir {

/// Null, or the name that a site of a rolled loop had in each step.
using StepNames = std::shared_ptr<const std::vector<std::string>>;

struct Check {
  /// Throws an Error that shows the element at fault. The tensors must have values.
  void enforce() const;

  /// BadParameter, BadObservation, BadIndex, BadScale or, for a mask, BadUsage.
  ErrorKind kind = ErrorKind::BadParameter;
  std::string statement;
  std::string site;
  Location location;
  Tensor holds;
  Tensor value;
  int64_t eventRank = 0;
  /// Outside its loop, the first axes of both tensors are those of the steps.
  StepNames stepNames;
};

struct Assumption {
  /// Throws ErrorKind::StaleProgram unless `actual` is what was expected.
  void enforce(const Tensor &actual) const;

  Tensor value;
  Tensor expected;
  Location location;
};

/// An entry of the data as a model declares it.
struct DataType {
  /// For a shape whose open sizes follow from other entries.
  static DataType of(DType dtype, const Shape &shape) { return {dtype, shape.peek(), shape}; }

  DType dtype = DType::Real;
  /// With Size::unknown for each open size. Nothing if even the rank is open.
  std::optional<std::vector<int64_t>> sizes;
  /// Nothing if the open sizes are the entry's own.
  std::optional<Shape> declared;
};

/// An entry in the declared dtype, as a constant. Throws if it does not fit the declaration.
Tensor conform(const std::string &key, const Tensor &entry, const DataType &type);

} // namespace ppl::ir
