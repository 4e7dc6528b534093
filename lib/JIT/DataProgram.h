#pragma once

#include "Dialect/PPL/IR/Statements.h"
#include "ppl/Data/Data.h"

namespace ppl::detail {

/// A model without sites or inputs, lifted so that the eager kernels can run it on any data of the
/// shapes that it was made for.
class DataProgram : public ir::ModelVisitor {
public:
  Tensor data(const std::string &key, const ir::DataType &type) override;
  void check(const ir::Check &check) override { checks_.push_back(check); }
  void assume(const ir::Assumption &assumption) override { assumptions_.push_back(assumption); }
  void enterScan(const ir::Scan &) override { ir::rejectScan(); }
  void output(const std::string &name, const Tensor &value) override;

  /// Whether the data has the shapes, the dtypes and the assumed numbers. A missing key is an
  /// error.
  bool fits(const Data &data) const;
  /// The outputs by name, for data that fits. Throws if a check fails.
  Data run(const Data &data) const;

private:
  std::vector<std::pair<std::string, ir::DataType>> entries_;
  std::vector<ir::Assumption> assumptions_;
  std::vector<ir::Check> checks_;
  std::vector<std::string> names_;
  std::vector<Tensor> outputs_;
};

/// The value of a leaf that stands for an entry of the data.
Tensor lookUp(const Tensor &leaf, const Data &data);

} // namespace ppl::detail
