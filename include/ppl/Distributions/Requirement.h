#pragma once

#include "ppl/Distributions/Constraint.h"

namespace ppl {

/// A condition on a parameter of a distribution, or on the value that it scores. It is data, so
/// that it can be enforced now, when data is bound, or in compiled code. The views must outlive
/// it, as string literals do.
struct Requirement {
  /// The constraint that a value must satisfy. Empty for a parameter, which has an `expectation`.
  std::optional<Constraint> constraint = {};
  /// The number of trailing axes of `value` for which one element of `holds` speaks.
  int64_t eventRank = 0;
  /// Completes "the parameter must be ...".
  std::string_view expectation = {};
  std::string_view family = {};
  /// Boolean. Its axes broadcast against the batch shape followed by `innerRank` axes of the event.
  Tensor holds = {};
  /// More than zero where toEvent() has moved batch axes into the event.
  int64_t innerRank = 0;
  /// Whether only NaN, or an infinite value, fails. The bare density is then NaN or -inf, unless it
  /// does not depend on the tensor at all, so compiled code may skip the test.
  bool onlyNan = false;
  /// In Pyro's spelling, such as "scale_tril". Empty for the value.
  std::string_view parameter = {};
  /// The tensor that is tested.
  Tensor value = {};

  /// ErrorKind::BadParameter, or ErrorKind::BadObservation for the value.
  ErrorKind kind() const;
  /// For instance "Normal: scale must be positive".
  std::string statement() const;
  /// `holds` with its inner axes reduced, so that it broadcasts against the batch shape.
  Tensor holdsByBatch() const;
  /// Throws an Error of kind() that names the first element at fault. If `holds` is abstract this
  /// does nothing.
  void enforce() const;
};

} // namespace ppl
