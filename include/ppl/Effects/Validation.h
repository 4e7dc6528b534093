#pragma once

// Checks that can be turned off, and warnings. Each thread has its own settings.

#include "ppl/Tensor/Error.h"

#include <functional>

namespace ppl {

/// Whether eager sites check their parameters and observed values, and traces warn of their scores.
/// It starts on. Shapes are always checked, and so is a model that is compiled.
void enableValidation(bool enabled = true);
bool isValidationEnabled();

/// Something that is suspect, but no Error, such as a score that is NaN or a fit that has not
/// converged.
struct Warning {
  /// "file:line: site 'name': cause".
  std::string str() const;

  std::string cause;
  Location location = {};
  std::string site = {};
};

using WarningHandler = std::function<void(const Warning &)>;

/// Sends this thread's warnings to a function, which may throw, and returns the one before it. With
/// an empty one, as at first, they go to standard error.
WarningHandler setWarningHandler(WarningHandler handler);

/// Gives a warning to this thread's handler.
void warn(const Warning &warning);

} // namespace ppl
