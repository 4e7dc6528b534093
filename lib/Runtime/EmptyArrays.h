#pragma once

#include "Model/Binder.h"

namespace ppl::runtime {

/// The ways to read the empty arrays of some JSON, whose brackets cannot spell their shapes: Stan
/// writes `[]` for a matrix of no rows, whatever its columns, and for one of no columns.
class EmptyArrays {
public:
  /// `binder` is to take the data, and `sample` knows the shapes that the model was exported with.
  EmptyArrays(const Data &data, const detail::Binder &binder, const detail::Binder &sample);

  /// The data with the next candidate shapes, likeliest first. The first call always gives some.
  std::optional<Data> next();

private:
  struct Entry {
    std::string key;
    std::vector<std::vector<int64_t>> shapes;
  };

  const Data &data_;
  std::vector<Entry> entries_;
  size_t tried_ = 0;
};

} // namespace ppl::runtime
