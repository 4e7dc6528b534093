#pragma once

#include "Distributions/Families/Parametric.h"
#include "Distributions/LogSpace.h"
#include "ppl/Distributions/Families.h"

namespace ppl::detail {

/// The chance of a success, as a probability or as log-odds. With logits l, log p is -softplus(-l)
/// and log(1 - p) is -softplus(l); the compiler computes one exponential for both.
class Chance {
public:
  explicit Chance(const Tensor &probs) : value_(asReal(probs)), isLogits_(false) {}
  explicit Chance(const Logits &logits) : value_(asReal(logits.value)), isLogits_(true) {}

  bool isLogits() const { return isLogits_; }
  Parameter parameter(const Domain &probsDomain = domains::probability,
                      std::string_view probsName = "probs",
                      std::string_view logitsName = "logits") const {
    return isLogits_ ? Parameter(logitsName, domains::number, value_)
                     : Parameter(probsName, probsDomain, value_);
  }
  Parameter gate() const { return parameter(domains::probability, "gate", "gate_logits"); }
  Tensor success() const { return isLogits_ ? sigmoid(value_) : value_; }
  Tensor failure() const { return isLogits_ ? sigmoid(-value_) : 1.0 - value_; }
  Tensor logSuccess() const { return isLogits_ ? -softplus(-value_) : log(value_); }
  Tensor logFailure() const { return isLogits_ ? -softplus(value_) : log1p(-value_); }
  Tensor logOdds() const { return isLogits_ ? value_ : logit(value_); }

  /// The log probability of a given sequence of trials, with 0 log 0 = 0.
  Tensor logSequence(const Tensor &successes, const Tensor &failures) const {
    if (isLogits_)
      return -mulOrZero(successes, softplus(-value_)) - mulOrZero(failures, softplus(value_));
    return xlogy(successes, value_) + xlog1py(failures, -value_);
  }
  /// logSequence() for one trial, whose outcome is 0 or 1.
  Tensor logTrial(const Tensor &outcome) const {
    return isLogits_ ? -softplus((1.0 - 2.0 * outcome) * value_)
                     : logSequence(outcome, 1.0 - outcome);
  }

  /// The log probability of a success, or else of something with the log probability `other`. It
  /// keeps its slope at a chance of 0, and where exp(other) underflows.
  Tensor logSuccessOr(const Tensor &other) const {
    if (isLogits_)
      return logaddexp(logSuccess(), logFailure() + other);
    return where(value_ == 0.0, log1p(mulOrZero(value_, expm1(-other))) + other,
                 log(value_ + failure() * exp(other)));
  }
  /// A tail at x of the law that is 0 after a success, from both tails of what it is otherwise.
  Tensor logGatedTail(const Tensor &x, const Tensor &lower, const Tensor &upper, Tail tail) const {
    return fromLesserTail(where(x >= 0.0, logSuccessOr(lower), logFailure() + lower),
                          where(x >= 0.0, logFailure() + upper, logSuccessOr(upper)), tail);
  }

private:
  Tensor value_;
  bool isLogits_;
};

} // namespace ppl::detail
