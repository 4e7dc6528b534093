#include "Inputs.h"

#include "Data/Formats.h"
#include "Data/JsonWriter.h"
#include "Data/Numbers.h"
#include "Data/Table/Cells.h"
#include "Host.h"
#include "Model/FitFacts.h"
#include "ppl/Tensor/Operations.h"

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

std::vector<std::string> splitAtCommas(std::string_view text) {
  std::vector<std::string> parts;
  for (size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(',', start), text.size());
    parts.emplace_back(text.substr(start, end - start));
  }
  return parts;
}

/// KEY=NAME,NAME,...
void addList(std::map<std::string, Names> &lists, const char *flag, const std::string &argument,
             const char *form) {
  size_t equals = argument.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == argument.size())
    throw UsageError(fmt::format("{} {}: expected {}", flag, argument, form));
  lists[argument.substr(0, equals)] = splitAtCommas(argument.substr(equals + 1));
}

Data readStandardInput(const TableOptions &table) {
  std::ostringstream stream;
  stream << std::cin.rdbuf();
  std::string_view text = stream.view();
  size_t first = text.find_first_not_of("\ufeff \t\r\n");
  if (first == std::string_view::npos || text[first] == '{' || text[first] == '[')
    return Data::parseJson(text, displayName("-"));
  return detail::readTableText(text, table, displayName("-"));
}

/// FILE or KEY=FILE.npy. A file's own name may hold an equals sign too.
Data readArgument(const std::string &argument, const TableOptions &table) {
  if (argument == "-")
    return readStandardInput(table);
  size_t equals = argument.find('=');
  std::error_code ignored;
  if (equals == std::string::npos || std::filesystem::exists(argument, ignored))
    return detail::readFile(argument, table);
  const std::string key = argument.substr(0, equals), path = argument.substr(equals + 1);
  if (key.empty() || !detail::isArrayFile(path))
    throw UsageError(fmt::format(
        "--data {}: there is no such file, and only an array takes a key, as in X=file.npy",
        argument));
  return detail::loadArrayAs(key, path);
}

TableOptions tableOptions(const InputOptions &options) {
  const auto &flags = options.table;
  TableOptions table;
  for (const std::string &mark : flags.decimalMark) {
    if (mark != "." && mark != ",")
      throw UsageError(fmt::format("--decimal-mark {}: expected . or ,", mark));
    table.decimalMark = mark.front();
  }
  for (const std::string &row : flags.headerRow) {
    table.headerRow = detail::parseInteger(row).value_or(0);
    if (table.headerRow < 1)
      throw UsageError(fmt::format("--header-row {}: expected the number of a row, from 1", row));
  }
  for (const std::string &separator : flags.separator) {
    if (separator != "tab" && separator.size() != 1)
      throw UsageError(fmt::format("--separator {}: expected one character, or tab", separator));
    table.separator = separator == "tab" ? '\t' : separator.front();
  }
  if (!flags.missing.empty())
    table.missing = flags.missing;
  std::vector<std::string> labelColumns;
  for (const std::string &list : flags.labels)
    std::ranges::move(splitAtCommas(list), std::back_inserter(labelColumns));
  table.labelColumns = std::move(labelColumns);
  for (const std::string &matrix : flags.matrix)
    addList(table.matrices, "--matrix", matrix, "KEY=COLUMN,COLUMN,... such as X=age,height");
  for (const std::string &levels : flags.levels)
    if (levels.find('=') == std::string::npos)
      table.levels[levels] = {};
    else
      addList(table.levels, "--levels", levels, "COLUMN=FIRST,SECOND,... such as size=small,large");
  Data earlier;
  for (const std::string &path : flags.labelsFrom)
    earlier.merge(detail::readFile(path, table));
  table.labelsFrom = std::move(earlier);
  return table;
}

Data loadFiles(const InputOptions &options, const Outline &outline, Host &host) {
  TableOptions table;
  host.together([&] { table = tableOptions(options); });
  // Where the fit had labels that look like numbers, new data that has the column has labels too.
  TableOptions reading = table;
  std::vector<std::string> labelColumns(table.labelColumns.begin(), table.labelColumns.end());
  for (const detail::FitFacts::Entry &entry : detail::FitFacts::of(options.fit).entries)
    if (std::ranges::any_of(entry.labels, detail::isNumber))
      labelColumns.push_back(entry.key);
  reading.labelColumns = std::move(labelColumns);
  Data data;
  for (const std::string &path : options.data) {
    Data file = host.read(path, reading, options.fit,
                          [&](const std::string &own) { return readArgument(own, reading); });
    for (const Outline::Entry &entry : outline.data)
      if (data.contains(entry.key) && file.contains(entry.key))
        warn(fmt::format("'{}' in {} replaces that of an earlier file", entry.key,
                         displayName(path)));
    data.merge(file);
  }
  return host.finish(std::move(data), table, options.fit);
}

void warnOfMissingObservations(const Outline &outline, const Data &data) {
  for (const ir::Site &site : outline.sites) {
    if (!site.observed || !site.masks.empty())
      continue;
    const std::string &key = detail::nodeOf(site.given).key;
    if (!key.empty() && data.contains(key) && any(isNan(data[key])).item<bool>())
      warn(fmt::format("'{}' has missing values; --skip-missing leaves those observations out",
                       key));
  }
}

} // namespace

void warn(const std::string &message) { std::cerr << "ppl-run: warning: " << message << '\n'; }

std::string displayName(const std::string &path) { return path == "-" ? "<stdin>" : path; }

Data loadData(const std::string &path) {
  return path == "-" ? readStandardInput({}) : Data::load(path);
}

std::vector<InputFlag> inputFlags(InputOptions &options) {
  auto &table = options.table;
  return {
      {"--data", "[KEY=]FILE", &options.data,
       "A JSON object, a .csv or .tsv table, or a .npy array"},
      {"--set", "KEY=VALUE", &options.set, "Add an entry to the data, such as K=3"},
      {"--observe", "SITE[=KEY]", &options.observe, "Condition a site on the data"},
      {"--matrix", "KEY=COLUMNS", &table.matrix,
       "Join columns into a matrix, such as X=age,height"},
      {"--labels", "COLUMNS", &table.labels,
       "Read these columns as labels, even if they are numbers"},
      {"--levels", "COLUMN[=LABELS]", &table.levels,
       "State the order of a column's labels, such as size=small,large"},
      {"--labels-from", "FILE", &table.labelsFrom,
       "Give labels the indices that they have in this table"},
      {"--missing", "WORD", &table.missing, "What stands for a missing value, in place of NA"},
      {"--decimal-mark", "MARK", &table.decimalMark, "A table's decimal mark: . or ,"},
      {"--separator", "CHARACTER", &table.separator, "What separates a table's cells, or tab"},
      {"--header-row", "ROW", &table.headerRow, "The row of a table's header, from 1"},
  };
}

Inputs Inputs::load(const InputOptions &options, Host &host) {
  Data settings;
  for (const std::string &setting : options.set)
    settings.merge(parseSetting(setting));

  std::optional<Program> loaded;
  Outline outline;
  host.together([&] {
    Program observed = observeSites(Program::load(options.model), options.observe);
    loaded = options.skipMissing ? observed.run("ppl-condition{skip-missing}") : observed;
    outline = Outline::of(*loaded);
  });
  Program program = loaded.value();
  host.start(program, options);
  Data data = loadFiles(options, outline, host);
  data.merge(settings);
  if (!options.allowsGaps)
    warnOfMissingObservations(outline, data);

  bool hasData = !options.data.empty() || !options.set.empty();
  return {std::move(program), std::move(data), hasData, std::move(outline), options.strict, &host};
}

CompiledModel Inputs::compile(CompileOptions options) const {
  options.strict = strict;
  return ppl::compile(program, data, std::move(options));
}

} // namespace ppl::run
