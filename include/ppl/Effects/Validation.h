#pragma once

// Checks that can be turned off, and warnings. Each thread has its own settings.

#include "ppl/Tensor/Error.h"

#include <functional>

namespace ppl {

/// Whether eager sites check their parameters and observed values, and traces warn of their scores.
/// It starts on. Shapes are always checked, and so is a model that is compiled.
void enableValidation(bool enabled = true);
bool isValidationEnabled();

/// Something that is suspect, but no Error: a trace has found a site's score to be NaN or +inf.
struct Warning {
  /// "file:line: site 'name': cause".
  std::string str() const;

  std::string cause;
  Location location;
  std::string site;
};

using WarningHandler = std::function<void(const Warning &)>;

/// Sends this thread's warnings to a function, which may throw, and returns the one before it. With
/// an empty one, as at first, they are dropped.
WarningHandler setWarningHandler(WarningHandler handler);

} // namespace ppl
