#pragma once

#include "ppl/Data/Data.h"
#include "ppl/Data/Names.h"

namespace ppl {

namespace detail {
struct FitFacts;
} // namespace detail

/// What a fit knows besides its draws, and predict() needs: the labels of its columns, its params,
/// and enough of its data to tell its rows from new ones. It does not hold the rows themselves. It
/// is immutable and cheap to copy.
class FitRecord {
public:
  /// Knows nothing, as with draws that were made by hand or by another program.
  FitRecord() = default;

  bool empty() const { return facts_ == nullptr; }
  /// The constrained values of the model's params.
  const Data &params() const;
  /// The entries that the model read and that had labels.
  Names labelColumns() const;
  /// The enumerated sites that all rows share, such as a change point. A prediction cannot infer
  /// them from new rows, so every fit draws them.
  Names sharedSites() const;

  /// One line, which parseJson() reads back exactly. Other text is an ErrorKind::BadData.
  std::string toJson() const;
  static FitRecord parseJson(std::string_view text);

private:
  friend struct detail::FitFacts;

  std::shared_ptr<const detail::FitFacts> facts_;
};

} // namespace ppl
