#include "Data/OutputFile.h"
#include "Report/CsvText.h"
#include "ppl/Report/StanCsv.h"

#include <algorithm>

namespace ppl {

namespace fs = std::filesystem;
using namespace detail;

namespace {

constexpr std::array<std::string_view, 2> endings = {".csv", "_config.json"};

/// The files that a run has left in a folder, with a further suffix.
std::vector<fs::path> filesOfRun(const fs::path &folder, std::string_view suffix) {
  std::vector<fs::path> files;
  for (std::string_view ending : endings)
    std::ranges::move(chainFiles(folder, std::string(ending) += suffix), std::back_inserter(files));
  return files;
}

} // namespace

struct DrawWriter::State {
  /// Only its own chain's thread touches one of these.
  struct Chain {
    std::optional<Adaptation> adaptation;
    /// Those that this run has made, under their final names. The first holds the draws.
    std::vector<fs::path> files;
    int64_t rows = 0;
    CsvSettings settings;
  };

  /// An earlier run keeps the final names until this one is whole.
  fs::path whileWriting(fs::path file) const { return replacing ? file += partialSuffix : file; }

  void open(Chain &chain, const std::vector<CsvVariable> &variables) const {
    const std::array texts = {csvOpening(chain.settings, variables, chain.adaptation),
                              configJson(chain.settings)};
    for (size_t i = 0; i < endings.size(); ++i) {
      const fs::path file = folder / (chainStem(chain.settings.chain) += endings[i]);
      if (replacing)
        removeFile(whileWriting(file));
      // Another run may have taken the name since the check. The file is ours once this succeeds.
      createFile(whileWriting(file), "");
      chain.files.push_back(file);
      appendToFile(whileWriting(file), texts[i]);
    }
  }

  void append(Chain &chain, const Draws::Chain &draws, int64_t first) const {
    constexpr int64_t rowsAtOnce = 256;
    for (int64_t begin = first; begin < draws.size(); begin += rowsAtOnce)
      appendToFile(whileWriting(chain.files.front()),
                   csvRows(draws, begin, std::min(begin + rowsAtOnce, draws.size())));
    chain.rows += draws.size() - first;
  }

  void replaceEarlierRun() const {
    for (const Chain &chain : chains)
      for (const fs::path &file : chain.files)
        syncFile(whileWriting(file));
    // All of the earlier run goes first, so that the folder never mixes two.
    for (const fs::path &file : filesOfRun(folder, ""))
      removeFile(file);
    for (const Chain &chain : chains)
      for (const fs::path &file : chain.files)
        renameFile(whileWriting(file), file);
    for (const fs::path &file : filesOfRun(folder, partialSuffix))
      removeFile(file);
  }

  fs::path folder;
  SaveOptions options;
  bool replacing = false;
  std::vector<Chain> chains;
  bool finished = false;
};

DrawWriter::DrawWriter(const fs::path &folder, SaveOptions options)
    : state_(std::make_unique<State>(State{folder, options})) {
  prepareFolder(folder);
  for (std::string_view suffix : {std::string_view(), partialSuffix})
    for (const fs::path &file : filesOfRun(folder, suffix)) {
      if (!options.overwrite)
        refuseToOverwrite(file);
      state_->replacing = true;
    }
}

DrawWriter::~DrawWriter() {
  if (state_->finished || state_->replacing)
    return;
  std::error_code ignored;
  for (const State::Chain &chain : state_->chains)
    for (const fs::path &file : chain.files)
      fs::rename(file, fs::path(file) += partialSuffix, ignored);
}

DrawSink DrawWriter::sink(const NutsOptions &options) {
  if (!state_->chains.empty())
    throw Error(ErrorKind::BadUsage, "a DrawWriter takes one run; make another for the next");
  const size_t chains = std::max(int{options.chains}, 0);
  for (size_t i = 0; i < chains; ++i)
    state_->chains.push_back({.settings = {i, chains, options.draws, options.maxTreeDepth,
                                           options.seed, options.warmup}});
  auto chainAt = [this](int chain) -> State::Chain & {
    if (chain >= std::ssize(state_->chains))
      throw Error(ErrorKind::BadUsage, "nuts() has more chains than DrawWriter::sink was told of");
    return state_->chains[chain];
  };
  return {.adapted = [chainAt](int chain,
                               const Adaptation &found) { chainAt(chain).adaptation = found; },
          .drawn =
              [this, chainAt](int number, const Draws::Chain &batch) {
                State::Chain &chain = chainAt(number);
                if (chain.files.empty())
                  state_->open(chain, csvVariables(batch));
                state_->append(chain, batch, 0);
              }};
}

void DrawWriter::finish(const Draws &draws) {
  State &state = *state_;
  const std::vector<Draws::Chain> &chains = draws.chains();
  if (state.chains.empty())
    for (size_t i = 0; i < chains.size(); ++i)
      state.chains.push_back({.settings = {i,
                                           chains.size(),
                                           chains[i].size(),
                                           chains[i].maxTreeDepth,
                                           {},
                                           state.options.warmup}});
  bool fits = !state.finished && state.chains.size() == chains.size();
  for (size_t i = 0; fits && i < chains.size(); ++i)
    fits = state.chains[i].rows <= chains[i].size();
  if (!fits)
    throw Error(ErrorKind::BadUsage,
                "DrawWriter::finish takes, once, the draws of the run that its sink has seen");

  if (draws.size() > 0) {
    const auto variables = csvVariables(*std::ranges::max_element(chains, {}, &Draws::Chain::size));
    for (size_t i = 0; i < chains.size(); ++i) {
      State::Chain &chain = state.chains[i];
      chain.adaptation = chains[i].adaptation;
      if (chain.files.empty())
        state.open(chain, variables);
      state.append(chain, chains[i], chain.rows);
      appendToFile(state.whileWriting(chain.files.front()), csvClosing(draws, i));
    }
    if (state.replacing)
      state.replaceEarlierRun();
  }
  state.finished = true;
}

void saveDraws(const Draws &draws, const fs::path &folder, SaveOptions options) {
  DrawWriter(folder, options).finish(draws);
}

} // namespace ppl
