#pragma once

#include "Model/Checks.h"
#include "ppl/Data/Data.h"

namespace ppl::detail {

/// Graphs on abstract leaves, by name.
using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

/// A model without sites or inputs, as graphs that the eager kernels can run on any data that fits.
struct DataProgram {
  /// Whether the data has the shapes, the dtypes and the assumed numbers. A missing key is an
  /// error.
  bool fits(const Data &data) const;
  /// Throws the reason if it has not.
  void requireFit(const Data &data) const;
  /// The outputs by name, for data that fits. Throws if a check fails.
  Data run(const Data &data) const;

  /// Their sizes may be open.
  std::vector<std::pair<std::string, ir::DataType>> entries;
  std::vector<ir::Assumption> assumptions;
  std::vector<ir::Check> checks;
  NamedTensors outputs;
};

/// The value of a leaf that stands for an entry of the data, or for one of its sizes.
Tensor lookUp(const Tensor &leaf, const Data &data);
/// The values of graphs that have no other leaves, but for constants.
std::vector<Tensor> evaluateOn(const Data &data, std::span<const Tensor> roots);

} // namespace ppl::detail
