#pragma once

#include "ppl/Model/Density.h"

#include <array>

namespace ppl::detail {

/// Tells one model with its data from another, by what it reads and what it computes at one point.
/// It does not depend on the names of files, on data that is not read, or on the model's spelling.
struct Fingerprint {
  /// `sites` are the values of the sites at `point`.
  static Fingerprint of(const Density &density, const FitRecord &record,
                        std::span<const double> point, const Data &sites);

  /// What differs by more than another processor's rounding, in words, if anything does.
  std::optional<std::string> differenceFrom(const Fingerprint &other) const;
  bool operator==(const Fingerprint &) const = default;

  /// A hash of the dimension, and of the names, dtypes, shapes and labels of the sites.
  uint64_t layout = 0;
  /// A hash of the entries that the model read, as far as its record tells them.
  uint64_t data = 0;
  /// The unconstrained point at which the fingerprint was taken.
  std::vector<double> point;
  /// The log density, and sums with fixed weights of the gradient and of the sites' values.
  std::array<double, 3> sums{};
  /// For each sum, the magnitude that its rounding tolerance is relative to.
  std::array<double, 3> sizes{};
};

} // namespace ppl::detail
