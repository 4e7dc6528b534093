#include "Report/Csv/SavedRun.h"

#include "Data/OutputFile.h"
#include "Report/Csv/CsvFormat.h"
#include "Report/Csv/CsvReader.h"
#include "Report/Csv/RunFolder.h"
#include "Report/Words.h"

#include <fmt/core.h>

#include <fstream>

namespace ppl::detail {

namespace fs = std::filesystem;

namespace {

bool isFile(const fs::path &path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// Reads a folder's checkpoint. If there is none, the result's `run` is null.
CsvChain readCheckpoint(const fs::path &folder) {
  const fs::path path = folder / checkpointName;
  return isFile(path) ? readCsvChain(path, CsvRows::None) : CsvChain{};
}

} // namespace

std::shared_ptr<const RunSettings> savedSettings(const fs::path &folder) {
  if (auto run = readCheckpoint(folder).run)
    return run;
  bool hasDraws = false;
  for (const std::string &ending : {std::string(".csv"), fmt::format(".csv{}", partialSuffix)})
    for (const fs::path &file : chainFiles(folder, ending)) {
      hasDraws = true;
      if (auto run = readCsvChain(file, CsvRows::None).run)
        return run;
    }
  throw Error(ErrorKind::BadData,
              hasDraws
                  ? fmt::format("the draws in {} cannot be resumed: they are not from NUTS, or "
                                "their files do not record the sampler's state, as those of "
                                "CmdStan and of format version 1 do not. A new run can reuse "
                                "their adaptation",
                                folder.string())
                  : fmt::format("{} is not the folder of a run, so there is nothing to resume",
                                folder.string()));
}

SavedRun SavedRun::read(const fs::path &folder, bool retain) {
  const std::shared_ptr<const RunSettings> run = savedSettings(folder);
  const CsvChain checkpoint = readCheckpoint(folder);
  SavedRun saved;
  for (int number = 0; number < run->chains; ++number) {
    CsvChain read;
    fs::path &source = saved.files.emplace_back();
    // Prefer a partial file, since it begins with all the rows of the one that it is to replace.
    for (std::string_view suffix : {partialSuffix, std::string_view()}) {
      const fs::path file = folder / fmt::format("{}.csv{}", chainStem(number), suffix);
      const CsvChain opening = isFile(file) ? readCsvChain(file, CsvRows::None) : CsvChain{};
      if (opening.run && opening.number == number && run->isSameRun(*opening.run)) {
        source = file;
        read = readCsvChain(file, retain ? CsvRows::Keep : CsvRows::Count);
        break;
      }
      // Another run's file is an error, unless a checkpoint shows that it was being replaced.
      if (opening.run && suffix.empty() && !checkpoint.run)
        throw Error(ErrorKind::BadData,
                    fmt::format("{} is not chain {} of the run that the other files are from",
                                file.string(), number + 1));
    }
    ChainState state{.run = run, .chain = number, .draws = read.rows};
    for (const CsvChain *part : {&checkpoint, &std::as_const(read)})
      if (const auto found = part->bookmarks.find(number);
          found != part->bookmarks.end() && found->second.draws <= read.rows &&
          (!state.bookmark || state.bookmark->draws < found->second.draws))
        state.bookmark = found->second;
    read.chain.state = std::make_shared<ChainState>(std::move(state));
    saved.chains.push_back(std::move(read.chain));
  }
  return saved;
}

void copyRows(const fs::path &from, int64_t rows, const fs::path &to) {
  constexpr size_t bytesAtOnce = size_t{1} << 20;
  std::ifstream file(from, std::ios::binary);
  std::string text;
  // The first line that is no comment is the header.
  int64_t row = -1;
  for (std::string line; row < rows && std::getline(file, line);) {
    if (line.starts_with('#') || trim(line).empty() || row++ < 0)
      continue;
    (text += trim(line)) += '\n';
    if (text.size() >= bytesAtOnce)
      appendToFile(to, std::exchange(text, {}));
  }
  if (row < rows)
    throw Error(ErrorKind::BadData, fmt::format("{} has changed since it was read", from.string()));
  appendToFile(to, text);
}

} // namespace ppl::detail
