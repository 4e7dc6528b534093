#pragma once

#include "ppl/Tensor/Remark.h"

#include <vector>

namespace ppl::detail {

/// Tells the user of a choice that costs a factor in speed. The text says what is slow and why and,
/// if there is one, the way out. An unknown location stands for the user's line that is being
/// served. The remark goes to this thread's innermost Remarks, or else to its RemarkHandler.
void remark(Location location, std::string text);

/// While alive, collects this thread's remarks, each once for a line. Those that are not passed on
/// are lost, so one of these also silences an attempt that is only a trial.
class Remarks {
public:
  Remarks();
  Remarks(const Remarks &) = delete;
  Remarks &operator=(const Remarks &) = delete;
  ~Remarks();

  const std::vector<Remark> &all() const { return all_; }
  /// Gives them to whatever would have had them without this. A handler may throw.
  void passOn() const;

private:
  friend void remark(Location, std::string);
  static void deliver(const Remark &remark, Remarks *to);

  Remarks *outer_;
  std::vector<Remark> all_;
};

} // namespace ppl::detail
