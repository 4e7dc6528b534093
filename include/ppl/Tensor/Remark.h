#pragma once

#include "ppl/Tensor/Error.h"

#include <functional>

namespace ppl {

/// Says why the compiler has fallen back to a slower form. The answer is right in any case, and
/// later releases may change the words.
struct Remark {
  /// "file:line: text".
  std::string str() const;

  Location location = {};
  std::string text;
};

using RemarkHandler = std::function<void(const Remark &)>;

/// Sends the remarks on all that this thread compiles, in svi() and predict() too, to a function,
/// which may throw. Returns the one before it. With an empty one, as at first, nothing is printed.
RemarkHandler setRemarkHandler(RemarkHandler handler);

} // namespace ppl
