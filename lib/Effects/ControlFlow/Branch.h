#pragma once

#include "ppl/Distributions/Random.h"
#include "ppl/Effects/Cond.h"
#include "ppl/Effects/Messenger.h"

#include <deque>

namespace ppl::detail {

/// One side of a cond that is being merged. Since a function cannot be suspended, it is run again
/// from the start whenever one of its sites has been given a value.
class Branch : private Messenger {
public:
  /// `taken` is where the branch applies.
  Branch(const CondBranch &function, Tensor taken);

  const Tensor &taken() const { return taken_; }
  /// The sites that have yet to be sent outwards, as far as the branch can go: to its end, or to
  /// the first that has no value.
  const std::deque<Message> &pending() const { return pending_; }
  bool finished() const { return result_.has_value(); }
  const std::vector<Tensor> &result() const { return *result_; }

  /// Gives the first pending site its value or, if that is undefined, lets it keep its own.
  void settle(Tensor value);

private:
  struct Settled {
    std::string name;
    Tensor value;
  };

  void run();
  void enterStretch();
  void processSample(Message &message) override;

  const CondBranch &function_;
  Tensor taken_;
  std::vector<Settled> settled_;
  std::deque<Message> pending_;
  std::optional<std::vector<Tensor>> result_;
  /// The number of settled sites that the present run has passed.
  size_t position_ = 0;
  /// The random state at the start of each stretch of code before a site, so that draws which are
  /// hidden from cond come out the same in each run; and the thread's own, while one is repeated.
  std::vector<RngState> stretches_;
  RngState live_;
};

} // namespace ppl::detail
