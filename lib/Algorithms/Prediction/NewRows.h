#pragma once

#include "JIT/Survey/Statistics.h"
#include "Model/FitFacts.h"
#include "Tensor/Graph/Recording.h"

namespace ppl::detail {

/// The data of a prediction, as the model's recording sees it.
///
/// It need not hold what is to be predicted. The model may still ask for such an entry, to observe
/// it or to take its size, and then gets a stand-in whose numbers mean nothing.
class NewRows final : public Recording::NewData {
public:
  NewRows(Data data, FitRecord record);

  Tensor standIn(const std::string &key, std::optional<DType> dtype,
                 const std::optional<std::vector<int64_t>> &sizes) override;
  Tensor kept(const Tensor &captured) override;
  bool wasFitted(const std::string &key, const Tensor &tensor) override;

  const Data &data() const { return data_; }
  const FitFacts &fit() const { return FitFacts::of(record_); }
  bool hasRecord() const { return fit().knowsModel(); }
  Recording::Captured captured() const {
    return data_.empty() ? Recording::Captured::MustAgree : Recording::Captured::Replaced;
  }

  /// The keys that have been given stand-ins, in order.
  const std::vector<std::string> &absent() const { return absent_; }
  /// Those of them on whose elements a tensor depends.
  std::set<std::string> absentIn(const Tensor &tensor);
  /// The error of looking the key up.
  Error missing(const std::string &key) const;

  /// Puts the fit's statistics in the place of those that the model has computed from the new rows.
  Data withFittedStatistics(const Data &results, std::vector<Tensor> &conditions) const;

private:
  /// What has become of a size of the fit's data, if some entry shows it.
  std::optional<int64_t> followSize(int64_t fitted) const;
  /// The length of the longest entry.
  std::optional<int64_t> rowCount() const;

  Data data_;
  FitRecord record_;
  Statistics captured_;
  std::vector<std::string> absent_;
  /// These hold the tensors too, so that their addresses are not reused.
  std::unordered_map<const Node *, std::pair<Tensor, bool>> fitted_;
  std::unordered_map<const Node *, std::pair<Tensor, std::set<std::string>>> absentIn_;
};

} // namespace ppl::detail
