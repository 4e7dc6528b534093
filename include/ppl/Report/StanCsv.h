#pragma once

// Draws in a folder of Stan CSV files, chain-1.csv and so on, which ArviZ and CmdStanPy open. They
// hold no times, so the same draws give the same bytes. A failure to write is an
// ErrorKind::BadOutput.

#include "ppl/Inference/Nuts.h"

namespace ppl {

struct SaveOptions {
  /// Lets these draws replace an earlier run's in the folder, once all of them are written.
  bool overwrite = false;
  /// The length of warm-up that the files state for a Markov chain that does not record its own.
  Integer<int64_t> warmup = 1000;
};

/// Writes one run's draws as they are made. If it is destroyed before finish() has succeeded, the
/// names of its files end in ".partial", and an earlier run is as it was. Whenever and however a
/// run with its sink ends, resume() can continue it.
class DrawWriter {
public:
  /// Makes the folder, and checks that the draws can and may go there.
  explicit DrawWriter(const std::filesystem::path &folder, SaveOptions options = {});
  DrawWriter(const DrawWriter &) = delete;
  DrawWriter &operator=(const DrawWriter &) = delete;
  ~DrawWriter();

  /// The sink for one call of nuts() with these options. The writer must outlive that call.
  DrawSink sink(const NutsOptions &options);
  /// Takes the run's result, writes its labels and whatever the sink has not seen, and marks each
  /// file as whole or as stopped. With no draws at all, it leaves an earlier run as it was.
  void finish(const Draws &draws);

private:
  friend Draws resume(const Density &, const std::filesystem::path &, DrawWriter &,
                      const ResumeOptions &);
  struct State;
  std::unique_ptr<State> state_;
};

/// Short for DrawWriter(folder, options).finish(draws).
void saveDraws(const Draws &draws, const std::filesystem::path &folder, SaveOptions options = {});

struct LoadOptions {
  /// Takes the whole rows of a run that was killed or that failed, and marks the draws as stopped.
  bool partial = false;
  /// Off, the chains have all but their draws, which is enough for NutsOptions::adaptFrom.
  bool retain = true;
};

/// Reads files that pplc or CmdStan wrote, a chain from each. A folder stands for its chain-N.csv,
/// or if it has none for all its .csv files. A file that is damaged, cut short, missing from its
/// run or of a later version is an ErrorKind::BadData. So are two chains with the same draws, as
/// two runs with one seed have.
Draws loadDraws(std::span<const std::filesystem::path> paths, LoadOptions options = {});
Draws loadDraws(const std::filesystem::path &path, LoadOptions options = {});

/// Extends the run of nuts() in a folder, whether it is whole, was stopped, failed or was killed.
/// The files become those of one unbroken run. If it is refused, they stay as they are.
Draws resume(const Density &density, const std::filesystem::path &folder,
             const ResumeOptions &options = {});
/// The same, but the extended run goes to the folder of a writer that has not been used.
Draws resume(const Density &density, const std::filesystem::path &folder, DrawWriter &writer,
             const ResumeOptions &options = {});

} // namespace ppl
