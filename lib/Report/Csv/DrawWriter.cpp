#include "Data/OutputFile.h"
#include "Report/Csv/CsvText.h"
#include "Report/Csv/RunFolder.h"
#include "Report/Csv/SavedRun.h"
#include "ppl/Report/StanCsv.h"

#include <algorithm>

namespace ppl {

namespace fs = std::filesystem;
using namespace detail;

struct DrawWriter::State {
  /// The files of one chain. Only that chain's thread touches them.
  struct Chain {
    std::optional<Adaptation> adaptation;
    /// The files that this run has made, under their final names. The first holds the draws.
    std::vector<fs::path> files;
    int64_t rows = 0;
    CsvSettings settings;
    /// The bytes that hold the opening and those rows, or 0 until the opening is whole. A write
    /// that has failed may have left more.
    uintmax_t bytes = 0;
  };

  /// Takes the folder for one run.
  void claim() {
    if (lock || finished)
      throw Error(ErrorKind::BadUsage, "a DrawWriter takes one run; make another for the next");
    lock.emplace(folder);
  }

  /// A file's name while it is written. An earlier run keeps the final names until this is whole.
  fs::path whileWriting(fs::path file) const { return replacing ? file += partialSuffix : file; }

  void plan(const std::shared_ptr<const RunSettings> &run) {
    chains.resize(run->chains);
    for (size_t i = 0; i < chains.size(); ++i)
      chains[i].settings = {i, chains.size(), run->draws, run->maxTreeDepth, run->warmup, run};
  }

  /// Plans the files for draws that are saved all at once, and not streamed.
  void plan(const Draws &draws) {
    const std::vector<Draws::Chain> &given = draws.chains();
    const bool isRun = runOf(given) != nullptr;
    if (isRun)
      plan(given.front().state->run);
    for (size_t i = 0; !isRun && i < given.size(); ++i) {
      const bool independent = given[i].statistics.empty() && given[i].maxTreeDepth == 0;
      chains.push_back({.settings = {i, given.size(), given[i].size(), given[i].maxTreeDepth,
                                     given[i].warmup.value_or(independent ? 0 : +options.warmup)}});
    }
    notes = csvNotes(draws);
  }

  /// `earlier` is the file that has the chain's first `rows`, if it is being resumed.
  void open(Chain &chain, const std::vector<CsvVariable> &variables, const fs::path &earlier = {},
            int64_t rows = 0) const {
    for (const fs::path &torn : std::exchange(chain.files, {}))
      removeFile(whileWriting(torn));
    const std::array texts = {csvOpening(chain.settings, variables, notes, chain.adaptation),
                              configJson(chain.settings)};
    for (size_t i = 0; i < chainEndings.size(); ++i) {
      const fs::path file = folder / (chainStem(chain.settings.chain) += chainEndings[i]);
      // Copy into a draft, since the file with the earlier rows may be the one being replaced.
      const bool copies = i == 0 && rows > 0;
      const fs::path made = copies ? fs::path(file) += draftSuffix : whileWriting(file);
      if (replacing || copies)
        removeFile(made);
      // Another run may have taken the name since the check. The file is ours once this succeeds.
      createFile(made, "");
      if (!copies)
        chain.files.push_back(file);
      appendToFile(made, texts[i]);
      if (copies) {
        copyRows(earlier, rows, made);
        syncFile(made);
        renameFile(made, whileWriting(file));
        chain.files.push_back(file);
      }
    }
    chain.rows = rows;
    chain.bytes = fileSize(whileWriting(chain.files.front()));
  }

  void append(Chain &chain, const Draws::Chain &draws, int64_t first) const {
    uintmax_t added = 0;
    csvRows(draws, first, [&](std::string_view text) {
      appendToFile(whileWriting(chain.files.front()), text);
      added += text.size();
    });
    chain.bytes += added;
    chain.rows += draws.size() - first;
  }

  /// `earlier` has a file for each chain if the run is being resumed.
  DrawSink sink(std::vector<fs::path> earlier) {
    auto chainAt = [this](int chain) -> Chain & {
      if (chain >= std::ssize(chains))
        throw Error(ErrorKind::BadUsage,
                    "nuts() has more chains than DrawWriter::sink was told of");
      return chains[chain];
    };
    return {.adapted = [chainAt](int chain,
                                 const Adaptation &found) { chainAt(chain).adaptation = found; },
            .drawn =
                [this, chainAt](int number, const Draws::Chain &batch) {
                  Chain &chain = chainAt(number);
                  if (chain.files.empty() && batch.state)
                    chain.settings.run = batch.state->run;
                  if (chain.files.empty())
                    open(chain, csvVariables(batch));
                  append(chain, batch, 0);
                  if (batch.state)
                    checkpoint->advance(batch.state);
                },
            .started = [this, earlier](const Draws &draws) { start(draws, earlier); }};
  }

  void start(const Draws &draws, const std::vector<fs::path> &earlier) {
    const std::vector<Draws::Chain> &given = draws.chains();
    if (hasFiles() || (earlier.empty() && draws.size() > 0) || !runOf(given))
      throw Error(
          ErrorKind::BadUsage,
          "the sink of a DrawWriter takes one new run; to extend files, resume their folder");
    plan(draws);
    if (!checkpoint)
      checkpoint.emplace(folder);
    checkpoint->begin(given.front().state->run, given);
    for (size_t i = 0; i < earlier.size(); ++i)
      if (const int64_t rows = given[i].state->draws; rows > 0) {
        chains[i].adaptation = given[i].adaptation;
        open(chains[i], csvVariables(given[i]), earlier[i], rows);
      }
  }

  bool hasFiles() const {
    return std::ranges::any_of(chains, [](const Chain &chain) { return !chain.files.empty(); });
  }

  void complete(const Draws &draws) {
    const std::vector<Draws::Chain> &given = draws.chains();
    const auto variables = csvVariables(*std::ranges::max_element(given, {}, &Draws::Chain::size));
    const std::string lateNotes = csvNotes(draws);
    for (size_t i = 0; i < chains.size(); ++i) {
      Chain &chain = chains[i];
      chain.adaptation = given[i].adaptation;
      if (chain.bytes == 0)
        open(chain, variables);
      truncateFile(whileWriting(chain.files.front()), chain.bytes);
      if (chain.rows < given[i].size())
        append(chain, given[i], chain.rows);
      appendToFile(whileWriting(chain.files.front()),
                   csvClosing(lateNotes == notes ? "" : lateNotes,
                              chain.settings.run ? given[i].state.get() : nullptr, draws.stopped(),
                              chain.rows));
    }
    if (replacing)
      replaceEarlierRun();
    for (const fs::path &file : leftoversOfRun(folder))
      removeFile(file);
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
  }

  /// Leaves what a run that has failed needs to be resumed, or nothing if it has no draws.
  void abandon() {
    std::error_code ignored;
    for (const Chain &chain : chains)
      for (const fs::path &file : chain.files)
        if (!replacing)
          fs::rename(file, fs::path(file) += partialSuffix, ignored);
    if (checkpoint)
      hasFiles() ? checkpoint->write() : checkpoint->withdraw();
  }

  fs::path folder;
  SaveOptions options;
  bool replacing = false;
  std::vector<Chain> chains;
  /// The labels and the like that the files open with.
  std::string notes;
  std::optional<FolderLock> lock;
  std::optional<Checkpoint> checkpoint;
  bool finished = false;
};

DrawWriter::DrawWriter(const fs::path &folder, SaveOptions options)
    : state_(std::make_unique<State>()) {
  state_->folder = folder;
  state_->options = options;
  prepareFolder(folder);
  for (std::string_view suffix : {std::string_view(), partialSuffix})
    for (const fs::path &file : filesOfRun(folder, suffix)) {
      if (!options.overwrite)
        refuseToOverwrite(file);
      if (std::error_code ignored; fs::is_directory(file, ignored))
        requireWritable(file, /*overwrite=*/true);
      state_->replacing = true;
    }
}

DrawWriter::~DrawWriter() {
  try {
    if (!state_->finished)
      state_->abandon();
  } catch (const std::exception &) { // A missing or older checkpoint can be resumed too.
  }
}

DrawSink DrawWriter::sink(const NutsOptions &options) {
  const auto run = std::make_shared<const RunSettings>(RunSettings::of(options));
  state_->claim();
  state_->plan(run);
  // Write the checkpoint now, so that a run killed from here on leaves its settings.
  state_->checkpoint.emplace(state_->folder).begin(run, {});
  return state_->sink({});
}

void DrawWriter::finish(const Draws &draws) {
  State &state = *state_;
  const std::vector<Draws::Chain> &chains = draws.chains();
  if (!state.lock && !state.finished) {
    state.claim();
    state.plan(draws);
  }
  bool fits = !state.finished && state.chains.size() == chains.size();
  for (size_t i = 0; fits && i < chains.size(); ++i) {
    const int64_t rows = state.chains[i].rows;
    fits = rows <= chains[i].size() || (chains[i].state && rows == chains[i].state->draws);
  }
  if (!fits)
    throw Error(ErrorKind::BadUsage,
                "DrawWriter::finish takes, once, the draws of the run that its sink has seen");

  if (draws.size() > 0 || state.hasFiles())
    state.complete(draws);
  else if (state.checkpoint && (state.replacing || !draws.stopped()))
    state.checkpoint->withdraw();
  state.finished = true;
  state.lock.reset();
}

void saveDraws(const Draws &draws, const fs::path &folder, SaveOptions options) {
  DrawWriter(folder, options).finish(draws);
}

namespace {

template <class... Arguments>
std::function<void(Arguments...)> inTurn(std::function<void(Arguments...)> first,
                                         std::function<void(Arguments...)> second) {
  return [=](Arguments... arguments) {
    first(arguments...);
    if (second)
      second(arguments...);
  };
}

} // namespace

Draws resume(const Density &density, const fs::path &folder, DrawWriter &writer,
             const ResumeOptions &options) {
  writer.state_->claim();
  SavedRun saved = SavedRun::read(folder, options.retain);
  const DrawSink files = writer.state_->sink(std::move(saved.files));
  ResumeOptions both = options;
  both.sink.adapted = inTurn(files.adapted, options.sink.adapted);
  both.sink.drawn = inTurn(files.drawn, options.sink.drawn);
  // The caller's callback runs first, since it may refuse the run before anything is written.
  if (options.sink.started)
    both.sink.started = inTurn(options.sink.started, files.started);
  else
    both.sink.started = files.started;
  Draws draws = resumeChains(density, std::move(saved.chains), both);
  writer.finish(draws);
  return draws;
}

Draws resume(const Density &density, const fs::path &folder, const ResumeOptions &options) {
  // Check that there is a run here first, since the DrawWriter would create a missing folder.
  savedSettings(folder);
  DrawWriter writer(folder, {.overwrite = true});
  return resume(density, folder, writer, options);
}

} // namespace ppl
