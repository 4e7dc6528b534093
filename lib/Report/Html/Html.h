#pragma once

#include "ppl/Report/Page.h"

namespace ppl::detail {

/// reportHtml(), for a caller that has the summary already.
std::string pageHtml(const Draws &draws, const Summary &found, const ReportOptions &options);

} // namespace ppl::detail
