#pragma once

#include "ppl/Model/FitRecord.h"

#include <map>

namespace ppl::detail {

/// What a FitRecord holds.
struct FitFacts {
  /// An entry of the data that the model read.
  struct Entry {
    std::string key;
    DType dtype = DType::Real;
    std::vector<int64_t> shape;
    /// See digestOf().
    std::string digest;
    /// Whether a site observes it, and then the positions at which it is NaN.
    bool isObserved = false;
    std::vector<int64_t> gaps;

    /// These are as in DataEntries::Entry.
    std::vector<std::string> labels;
    bool isOrdered = false;
    std::vector<std::string> columns;

    /// The key of a column of labels, if this entry is their number, or has an element for each of
    /// them along `groupAxis`. The latter is kept in `values`, unless it is observed, since a new
    /// table may lack some of the groups.
    std::string groups;
    int64_t groupAxis = 0;
    Tensor values;
  };

  /// With nothing in them, for an empty record.
  static const FitFacts &of(const FitRecord &record);
  FitRecord record() &&;

  /// False if it has params at most, as with draws of version 1.
  bool knowsModel() const { return !entries.empty() || !latents.empty() || !summedShapes.empty(); }
  /// Null if the model did not read the key. A new table may spell it in another case.
  const Entry *find(const std::string &key) const;

  std::vector<Entry> entries;
  /// The latent sites of which the fit has a posterior, and the enumerated ones among them.
  std::vector<std::string> latents;
  std::vector<std::string> sharedSites;
  /// The shape that one draw of each enumerated site has, or would have.
  std::map<std::string, std::vector<int64_t>> summedShapes;
  /// If rows have latents of their own: by key, the columns that give each row a name, in order.
  std::map<std::string, std::vector<std::string>> rowNames;
  Data params;
  /// What the model computed from all its rows together, under the keys of Statistics::signature().
  Data statistics;
};

/// A hash of a tensor's shape and numbers, whatever its dtype, that is the same in every release.
std::string digestOf(const Tensor &tensor);

} // namespace ppl::detail
