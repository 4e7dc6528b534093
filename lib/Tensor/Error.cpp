#include "ppl/Tensor/Error.h"

#include "Tensor/Graph/Node.h"
#include "Tensor/Intern.h"

#include <fmt/core.h>

namespace ppl {

std::string Location::str() const { return known() ? fmt::format("{}:{}", file, line) : ""; }

Error::Error(ErrorKind kind, std::string cause, Location location)
    : kind_(kind), cause_(std::move(cause)),
      location_(location.known() ? location : detail::LocationScope::current()) {
  compose();
}

Error &Error::atSite(const std::string &site, Location location) {
  if (site_.empty())
    site_ = site;
  if (!location_.known())
    location_ = location;
  compose();
  return *this;
}

Error &Error::addNote(const std::string &note) {
  cause_ += "\n" + note;
  compose();
  return *this;
}

void Error::compose() {
  text_ = location_.known() ? location_.str() + ": " : "";
  if (!site_.empty())
    text_ += fmt::format("site '{}': ", site_);
  text_ += cause_;
}

namespace detail {

Location makeLocation(std::string_view file, uint32_t line, uint32_t column) {
  Location location;
  location.file = intern(file);
  location.line = line;
  location.column = column;
  return location;
}

} // namespace detail
} // namespace ppl
