#pragma once

#include "ppl/Effects/Validation.h"

namespace ppl::detail {

/// While alive, drops this thread's warnings.
class Quiet {
public:
  Quiet() : outer_(setWarningHandler([](const Warning &) {})) {}
  Quiet(const Quiet &) = delete;
  Quiet &operator=(const Quiet &) = delete;
  ~Quiet() { setWarningHandler(std::move(outer_)); }

private:
  WarningHandler outer_;
};

} // namespace ppl::detail
