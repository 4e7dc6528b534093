#include "Clashes.h"

#include "Data/OutputFile.h"
#include "Report/Csv/RunFolder.h"

#include <fmt/core.h>

namespace ppl::run {

namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

bool belongsToRun(const fs::path &name) {
  return detail::isFileOfRun(name.native()) || name == paramsFile;
}

void addFilesOfRun(const fs::path &folder, Paths &paths) {
  std::error_code ignored;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder, ignored))
    if (belongsToRun(entry.path().filename()))
      paths.push_back(entry.path());
}

Paths inputsOf(const NamedFiles &named) {
  Paths paths(named.files.begin(), named.files.end());
  paths.emplace_back(named.model.model);
  paths.insert(paths.end(), named.model.table.labelsFrom.begin(),
               named.model.table.labelsFrom.end());
  for (const std::string &argument : named.model.data) {
    paths.emplace_back(argument);
    if (const size_t equals = argument.find('='); equals != std::string::npos)
      paths.emplace_back(argument.substr(equals + 1));
  }
  return paths;
}

Paths drawsOf(const NamedFiles &named) {
  Paths paths;
  std::error_code ignored;
  for (const fs::path path : named.draws) {
    if (!fs::is_directory(path, ignored)) {
      paths.insert(paths.end(), {path, path.parent_path() / paramsFile});
      continue;
    }
    addFilesOfRun(path, paths);
    if (detail::filesOfRun(path, "").empty())
      for (const fs::directory_entry &entry : fs::directory_iterator(path, ignored))
        if (entry.path().extension() == ".csv")
          paths.push_back(entry.path());
  }
  return paths;
}

} // namespace

void refuseClashes(const NamedFiles &named) {
  const auto &[folder, report] = std::tie(named.output.folder, named.output.report);
  std::error_code ignored;
  // The folder may be named by way of others that do not exist yet, as in new/../fit.
  auto place = [&](const fs::path &path) {
    fs::path whole = fs::weakly_canonical(fs::absolute(path, ignored), ignored);
    return whole.has_filename() ? whole : whole.parent_path();
  };
  Paths outputs{"-"};
  for (const std::string &file : named.written)
    outputs.push_back(place(file));
  if (!report.empty())
    outputs.push_back(place(report));
  if (!folder.empty())
    addFilesOfRun(place(folder), outputs);

  auto check = [&](const Paths &inputs, std::string_view opening) {
    try {
      detail::requireNotInputs(outputs, inputs);
    } catch (const Error &error) {
      throw UsageError(fmt::format("{}{}", opening, error.cause()));
    }
  };
  check(inputsOf(named), "");
  check(drawsOf(named), "the output would replace the posterior: ");
  if (!report.empty() && !folder.empty() && place(report).parent_path() == place(folder) &&
      belongsToRun(place(report).filename()))
    throw UsageError(
        fmt::format("--report {} would replace one of the files of the draws", report));
}

} // namespace ppl::run
