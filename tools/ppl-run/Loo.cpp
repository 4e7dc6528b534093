// `loo`, and `compare`, which reads what that has printed as JSON.

#include "Commands.h"
#include "Data/JsonValue.h"
#include "Data/JsonWriter.h"
#include "ppl/Algorithms/Predict.h"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

namespace ppl::run {

namespace {

using detail::jsonNumber;
using detail::jsonString;

std::string toJson(const Loo &loo) {
  std::vector<std::string> warnings;
  for (const std::string &warning : loo.warnings)
    warnings.push_back(jsonString(warning));
  return fmt::format(
      R"({{"elpd_loo": {}, "se": {}, "p_loo": {}, "pareto_k": {}, "reff": {}, "pointwise": {}, )"
      R"("k_threshold": {}, "draws": {}, "observations": {}, "warnings": [{}]}})"
      "\n",
      jsonNumber(loo.elpd), jsonNumber(loo.se), jsonNumber(loo.pLoo),
      detail::jsonTensor(tensor(loo.paretoK)), jsonNumber(loo.reff),
      detail::jsonTensor(tensor(loo.pointwise)), jsonNumber(loo.kThreshold), loo.draws,
      jsonString(loo.observations), fmt::join(warnings, ", "));
}

/// As much as compare() needs.
Loo readLoo(const std::string &path) {
  std::ostringstream text;
  if (!(text << std::ifstream(path).rdbuf()))
    throw Error(ErrorKind::BadData, "cannot read " + path);
  try {
    const auto json = detail::JsonValue::parse(text.view());
    Loo loo{.elpd = json["elpd_loo"].real(),
            .observations = json["observations"].string(),
            .pLoo = json["p_loo"].real(),
            .se = json["se"].real()};
    for (const detail::JsonValue &term : json["pointwise"].children())
      loo.pointwise.push_back(term.real());
    for (const detail::JsonValue &warning : json["warnings"].children())
      loo.warnings.push_back(warning.string());
    return loo;
  } catch (const Error &error) {
    throw Error(ErrorKind::BadData,
                fmt::format("{} is not what `ppl-run loo --json` prints: {}", path, error.cause()));
  }
}

} // namespace

std::string loo(const Inputs &inputs, const Draws &posterior, const ScoreOptions &options) {
  const Loo result =
      inputs.host->loo(inputs, posterior,
                       {.reff = options.reff > 0 ? std::optional(options.reff) : std::nullopt,
                        .sites = options.sites,
                        .strict = inputs.strict,
                        .threads = options.threads});
  if (!options.json)
    return result.str();
  for (const std::string &warning : result.warnings)
    warn(warning);
  return toJson(result);
}

std::string compare(const std::vector<std::string> &paths) {
  std::vector<std::pair<std::string, Loo>> fits;
  for (const std::string &path : paths)
    fits.emplace_back(path, readLoo(path));
  return ppl::compare(fits).str();
}

} // namespace ppl::run
