#include "Start.h"

#include "Inputs.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

namespace ppl::run {

Init parseInit(const std::vector<std::string> &arguments, Init init) {
  const std::map<std::string, Start> words{
      {"median", Start::Median}, {"prior", Start::Prior}, {"uniform", Start::Uniform}};
  for (const std::string &argument : arguments) {
    const char *end = argument.data() + argument.size();
    double radius = 0;
    const auto parsed = std::from_chars(argument.data(), end, radius);
    std::error_code ignored;
    if (words.contains(argument)) {
      init.from = words.at(argument);
    } else if (parsed.ec == std::errc() && parsed.ptr == end && std::isfinite(radius) &&
               radius >= 0) {
      init.from = Start::Uniform;
      init.radius = radius;
    } else if (argument == "-" || std::filesystem::exists(argument, ignored)) {
      init.values.merge(loadData(argument));
    } else {
      throw UsageError(fmt::format("--init {}: expected uniform, prior, median, a radius of 0 or "
                                   "more, or a file of values by site name",
                                   argument));
    }
  }
  return init;
}

} // namespace ppl::run
