#include "Model/FitFacts.h"
#include "Report/Csv/CsvReader.h"
#include "Report/Csv/CsvText.h"
#include "Report/Csv/DuplicateChains.h"
#include "Report/Csv/RunFolder.h"
#include "Report/Text.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Effects/ParamStore.h"
#include "ppl/Report/StanCsv.h"

#include <fmt/format.h>

#include <algorithm>

namespace ppl {

namespace fs = std::filesystem;
using namespace detail;

namespace {

[[noreturn]] void refusePartial(const std::string &fault) {
  throw Error(ErrorKind::BadData, fault +
                                      "; read what there is with --partial (in C++, "
                                      "{.partial = true}), or finish a run of NUTS with --resume");
}

std::vector<fs::path> filesIn(const fs::path &folder, const LoadOptions &options) {
  std::vector<fs::path> files = chainFiles(folder, ".csv");
  if (!files.empty())
    return files;
  files = chainFiles(folder, fmt::format(".csv{}", partialSuffix));
  if (!files.empty() && !options.partial)
    refusePartial(fmt::format("the run in {} did not end well", folder.string()));
  if (!files.empty())
    return files;
  std::error_code ignored;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder, ignored))
    if (entry.path().extension() == ".csv")
      files.push_back(entry.path());
  if (files.empty())
    throw Error(ErrorKind::BadData,
                fmt::format("{} holds no draws, such as chain-1.csv{}", folder.string(),
                            fs::exists(folder / checkpointName, ignored)
                                ? "; its run has not come so far, and --resume continues it"
                                : ""));
  std::ranges::sort(files);
  return files;
}

/// Draws of version 1 have no record, but their params may lie beside them.
FitRecord recordBeside(const fs::path &chain) {
  const fs::path file = chain.parent_path() / paramsFile;
  std::error_code ignored;
  if (!fs::exists(file, ignored))
    return {};
  FitFacts facts;
  const Data values = ParamStore::load(file).values();
  for (const std::string &name : values.keys())
    facts.params.set(name, valueOf(values.given(name)));
  return std::move(facts).record();
}

} // namespace

Draws loadDraws(std::span<const fs::path> paths, LoadOptions options) {
  std::vector<Draws::Chain> chains;
  std::vector<CsvChain::Labels> labels;
  std::optional<std::pair<fs::path, std::vector<CsvVariable>>> first;
  std::vector<fs::path> sources;
  fs::path labelled;
  FitRecord record;
  bool stopped = false;
  for (const fs::path &path : paths) {
    std::error_code ignored;
    const bool isFolder = fs::is_directory(path, ignored);
    const std::vector<fs::path> files = isFolder ? filesIn(path, options) : std::vector{path};
    for (const fs::path &file : files) {
      CsvChain read = readCsvChain(file, options.retain ? CsvRows::Keep : CsvRows::Count);
      const bool lacksChains = isFolder && read.chains > files.size();
      if (read.cutShort && !options.partial)
        refusePartial(
            fmt::format("{} is cut short after {}", file.string(), counted(read.rows, "draw")));
      if (lacksChains && !options.partial)
        refusePartial(fmt::format("{} has only {} of its run's {} chains", path.string(),
                                  files.size(), read.chains));
      if (read.chain.size() > 0 && !first)
        first = {file, csvVariables(read.chain)};
      if (read.chain.size() > 0 && csvVariables(read.chain) != first->second)
        throw Error(ErrorKind::BadData,
                    fmt::format("{} and {} have different columns, so they are not chains of one "
                                "model",
                                first->first.string(), file.string()));
      stopped |= read.stopped || read.cutShort || lacksChains;
      chains.push_back(std::move(read.chain));
      if (!read.record.empty())
        record = std::move(read.record);
      sources.push_back(file);
      // A file that is cut short may lack some of its labels.
      if (read.labels.empty() || (read.cutShort && !labels.empty()))
        continue;
      if (!labelled.empty() && read.labels != labels)
        throw Error(ErrorKind::BadData,
                    fmt::format("{} and {} have different labels, so their columns do not stand "
                                "for the same things",
                                labelled.string(), file.string()));
      labels = std::move(read.labels);
      labelled = read.cutShort ? "" : file;
    }
  }
  Draws draws(std::move(chains), stopped);
  refuseRepeatedChains(draws.chains(), [&](size_t chain) { return sources[chain].string(); });
  draws.setRecord(record.empty() && !sources.empty() ? recordBeside(sources.front()) : record);
  try {
    for (CsvChain::Labels &axis : labels)
      draws.setLabels(axis.site, axis.axis, std::move(axis.labels));
  } catch (const Error &error) {
    throw Error(ErrorKind::BadData,
                fmt::format("{} has damaged labels: {}", paths.front().string(), error.cause()));
  }
  return draws;
}

Draws loadDraws(const fs::path &path, LoadOptions options) {
  return loadDraws({&path, 1}, options);
}

} // namespace ppl
