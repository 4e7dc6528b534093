#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace ppl::run {

/// Bars on standard error, if that is a terminal. One thread at a time may update them. Their last
/// state stays on the screen.
class ProgressBars {
public:
  /// Bars called "chain 1", "chain 2" and so on, or just by the name if there is one.
  ProgressBars(std::string name, size_t count);
  ProgressBars(const ProgressBars &) = delete;
  ProgressBars &operator=(const ProgressBars &) = delete;
  ~ProgressBars();

  struct Bar {
    int64_t done = 0;
    int64_t total = 0;
    /// A word that outlives the bars.
    std::string_view phase = "waiting";
    int64_t divergences = 0;
  };
  void update(size_t index, const Bar &bar);

private:
  void draw();

  std::string name_;
  /// Empty if there is no terminal.
  std::vector<Bar> bars_;
  size_t linesDrawn_ = 0;
  std::chrono::steady_clock::time_point nextDraw_;
};

} // namespace ppl::run
