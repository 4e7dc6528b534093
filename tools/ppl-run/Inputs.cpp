#include "Inputs.h"

#include "Data/DataEntries.h"
#include "Data/JsonWriter.h"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <sstream>

namespace ppl::run {

namespace {

/// One entry from KEY=VALUE, whose value is spelled as in a JSON file.
Data parseSetting(const std::string &setting) {
  size_t equals = setting.find('=');
  if (equals != std::string::npos && equals > 0) {
    std::string key = setting.substr(0, equals);
    try {
      Data parsed = Data::parseJson(
          fmt::format("{{{}: {}}}", detail::jsonString(key), setting.substr(equals + 1)));
      if (parsed.keys() == std::vector{key})
        return parsed;
    } catch (const Error &) { // The error below says more than the parser's would.
    }
  }
  throw UsageError(fmt::format(
      "--set {}: expected KEY=VALUE with a value as in JSON, such as K=3 or rate=0.5", setting));
}

Program observeSites(const Program &program, const std::vector<std::string> &sites) {
  if (sites.empty())
    return program;
  if (std::ranges::count(sites, "") > 0)
    throw UsageError("--observe needs the name of a site");
  return program.run(fmt::format("ppl-condition{{sites={{{}}}}}", fmt::join(sites, ",")));
}

Data loadFiles(const std::vector<std::string> &paths, const Outline &outline) {
  Data data;
  for (const std::string &path : paths) {
    Data file = loadData(path);
    for (const Outline::Entry &entry : outline.data)
      if (data.contains(entry.key) && file.contains(entry.key))
        warn(fmt::format("'{}' in {} replaces that of an earlier file", entry.key,
                         displayName(path)));
    data.merge(file);
  }
  return data;
}

void warnOfUnobservedSites(const Outline &outline, const Data &data) {
  for (const ir::Site &site : outline.sites)
    if (isLatent(site) && data.contains(site.name) && !outline.reads(site.name))
      warn(fmt::format("the data has '{0}', but that site is latent; add --observe {0} to "
                       "condition on it",
                       site.name));
}

} // namespace

void warn(const std::string &message) { std::cerr << "ppl-run: warning: " << message << '\n'; }

std::string displayName(const std::string &path) { return path == "-" ? "<stdin>" : path; }

Data loadData(const std::string &path) {
  if (path != "-")
    return Data::load(path);
  std::ostringstream text;
  text << std::cin.rdbuf();
  return Data::parseJson(text.view(), displayName(path));
}

Inputs Inputs::load(const InputOptions &options) {
  Data settings;
  for (const std::string &setting : options.set)
    settings.merge(parseSetting(setting));

  Program program = observeSites(Program::load(options.model), options.observe);
  Outline outline = Outline::of(program);
  Data data = loadFiles(options.data, outline);
  data.merge(settings);
  warnOfUnobservedSites(outline, data);

  bool hasData = !options.data.empty() || !options.set.empty();
  return {std::move(program), std::move(data), hasData, std::move(outline)};
}

} // namespace ppl::run
