#include "Tensor/Remarks.h"

#include "Tensor/Graph/Node.h"
#include "Tensor/PerThread.h"

#include <algorithm>
#include <utility>

namespace ppl {

std::string Remark::str() const { return location.known() ? location.str() + ": " + text : text; }

RemarkHandler setRemarkHandler(RemarkHandler handler) {
  return std::exchange(detail::perThread<RemarkHandler>(), std::move(handler));
}

namespace detail {

namespace {

constinit thread_local Remarks *innermost = nullptr;

} // namespace

Remarks::Remarks() : outer_(std::exchange(innermost, this)) {}
Remarks::~Remarks() { innermost = outer_; }

void Remarks::deliver(const Remark &remark, Remarks *to) {
  if (to) {
    if (std::ranges::count(to->all_, remark.str(), &Remark::str) == 0)
      to->all_.push_back(remark);
    return;
  }
  // A copy, since the handler may replace itself.
  if (const RemarkHandler handler = perThread<RemarkHandler>())
    handler(remark);
}

void Remarks::passOn() const {
  // A handler that compiles something adds to the list.
  for (const Remark &remark : std::vector(all_))
    deliver(remark, outer_);
}

void remark(Location location, std::string text) {
  Remarks::deliver({location.known() ? location : LocationScope::current(), std::move(text)},
                   innermost);
}

} // namespace detail
} // namespace ppl
