#include "ppl/Effects/Validation.h"

#include "Effects/ScoreWarning.h"
#include "Tensor/Graph/Recording.h"
#include "Tensor/PerThread.h"

#include <cmath>
#include <iostream>
#include <utility>

namespace ppl {

namespace {

constinit thread_local bool validates = true;

} // namespace

void enableValidation(bool enabled) { validates = enabled; }

bool isValidationEnabled() { return validates; }

std::string Warning::str() const {
  return Error(ErrorKind::BadUsage, cause, location).atSite(site).what();
}

WarningHandler setWarningHandler(WarningHandler handler) {
  return std::exchange(detail::perThread<WarningHandler>(), std::move(handler));
}

void warn(const Warning &warning) {
  // A copy, since the handler may replace itself.
  if (const WarningHandler handler = detail::perThread<WarningHandler>())
    handler(warning);
  else
    std::cerr << "pplc: warning: " + warning.str() + "\n";
}

void detail::checkScore(const Message &site, const Tensor &logProbSum) {
  if (!validates || Recording::current() || logProbSum.isAbstract())
    return;
  const double score = logProbSum.item();
  if (std::isfinite(score) || score < 0)
    return;
  warn({std::isnan(score)
            ? "the log probability is NaN; look for NaN in what the site is computed from"
            : "the log probability is +inf; the value may lie where the density has a pole",
        site.location, site.name});
}

} // namespace ppl
