#include "JIT/Survey/Strict.h"

#include "Data/DataEntries.h"
#include "Dialect/PPL/IR/Overcounting.h"
#include "ppl/Effects/Validation.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

void checkStrictly(const Survey &survey) {
  for (const Survey::Site &site : survey.sites)
    if (const auto cause = site.isScored() && !site.widens ? ir::findRepeats(site) : std::nullopt)
      throw Error(ErrorKind::ShapeMismatch, *cause + ", or set strict to false", site.location)
          .atSite(site.name);
  checkWords(survey);
}

void warnOfUnobserved(const Survey &survey) {
  for (const Survey::Site &site : survey.sites)
    if (const auto *entry = DataEntries::of(survey.data).find(site.name);
        entry && site.isLatent() && site.isFree() && !survey.read.contains(entry->first) &&
        &site == survey.find(site.name))
      warn({fmt::format("the data has '{0}', but that site is latent; to condition on it, use "
                        "observe() or condition(), or --observe {0}",
                        site.name),
            site.location, site.name});
}

} // namespace ppl::detail
