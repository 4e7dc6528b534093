#pragma once

// Data on its way into the compiler.

#include "Tensor/Graph/Recording.h"
#include "ppl/Data/Data.h"

#include <map>

namespace ppl::detail {

/// The entries of `data`, as a Recording takes them.
std::map<std::string, Tensor> entriesOf(const Data &data);

/// What a model is called with while it is recorded for `data`.
Data inputFor(const Recording &recording, const Data &data);

/// `data`, and the entries that the model has brought into the recording with it.
Data withCaptured(Data data, const Recording &recording);

/// All that C++ can learn of some data without a recording's knowledge: its keys, and the dtype,
/// the rank and the labels of each entry. A trace speaks only for data of the same form.
class DataForm {
public:
  explicit DataForm(const Data &data);

  bool operator==(const DataForm &) const = default;
  /// All that matters to a program, which declares its own dtypes and ranks.
  bool hasLabelsOf(const DataForm &other) const { return labels_ == other.labels_; }

private:
  std::map<std::string, std::pair<DType, int64_t>> types_;
  /// With whether their order is stated.
  std::map<std::string, std::pair<std::vector<std::string>, bool>> labels_;
};

/// Compiled code takes the numbers of its data, as Tensor::item() does. This tells the recording of
/// any model that is being traced round the call.
const Data &revealed(const Data &data);

} // namespace ppl::detail
