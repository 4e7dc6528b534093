#include "Report/Csv/RunFolder.h"

#include "Data/OutputFile.h"
#include "Report/Csv/CsvFormat.h"
#include "Report/Csv/RunText.h"

#include <fmt/core.h>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

namespace ppl::detail {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

std::vector<fs::path> filesOfRun(const fs::path &folder, std::string_view suffix) {
  std::vector<fs::path> files;
  for (std::string_view ending : chainEndings)
    std::ranges::move(chainFiles(folder, std::string(ending) += suffix), std::back_inserter(files));
  return files;
}

std::vector<fs::path> leftoversOfRun(const fs::path &folder) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder, ignored))
    if (const std::string name = entry.path().filename();
        isFileOfRun(name) && (name.ends_with(partialSuffix) || name.ends_with(draftSuffix)))
      files.push_back(entry.path());
  return files;
}

bool isFileOfRun(std::string_view name) {
  // A kill can leave the draft of a checkpoint, whose name begins and ends as the checkpoint's
  // does.
  if (name.starts_with(checkpointName) && name.ends_with(partialSuffix))
    return true;
  for (std::string_view ending : chainEndings)
    for (std::string_view suffix : {std::string_view(), partialSuffix, draftSuffix})
      if (isChainFile(name, std::string(ending) += suffix))
        return true;
  return false;
}

FolderLock::FolderLock(const fs::path &folder)
    : descriptor_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  // A file system that has no locks fails in another way, and is written without one.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
    return;
  close(descriptor_);
  throw Error(
      ErrorKind::BadOutput,
      fmt::format("another run is writing to {}; wait for it to end, or stop it", folder.string()));
}

FolderLock::~FolderLock() { close(descriptor_); }

Checkpoint::Checkpoint(const fs::path &folder) : path_(folder / checkpointName) {
  if (std::ifstream file(path_, std::ios::binary); file)
    earlier_ = (std::ostringstream() << file.rdbuf()).str();
}

void Checkpoint::begin(std::shared_ptr<const RunSettings> run,
                       const std::vector<Draws::Chain> &chains) {
  run_ = std::move(run);
  for (const Draws::Chain &chain : chains)
    states_[chain.state->chain] = chain.state;
  write();
}

void Checkpoint::advance(const std::shared_ptr<const ChainState> &state) {
  const std::scoped_lock lock(mutex_);
  run_ = state->run;
  states_[state->chain] = state;
  if (Clock::now() >= due_)
    write();
}

void Checkpoint::write() {
  const Clock::time_point start = Clock::now();
  std::string text = fmt::format("# pplc_version = {}\n{}", csvVersion, runComments(*run_));
  for (const auto &[chain, state] : states_)
    if (state->bookmark)
      text += bookmarkComment(chain, *state->bookmark);
  replaceFile(path_, text);
  // Wait longer if writing is slow, so that checkpoints take at most a fiftieth of the time.
  due_ = start + std::max<Clock::duration>(std::chrono::seconds(1), 50 * (Clock::now() - start));
}

void Checkpoint::withdraw() const {
  if (earlier_)
    replaceFile(path_, *earlier_);
  else
    removeFile(path_);
}

} // namespace ppl::detail
