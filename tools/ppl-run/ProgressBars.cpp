#include "ProgressBars.h"

#include <fmt/format.h>

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

namespace ppl::run {

namespace {

bool isTerminal() {
  const char *kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) && (kind == nullptr || std::string_view(kind) != "dumb");
}

winsize terminalSize() {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col < 2 || size.ws_row < 2)
    return {.ws_row = 24, .ws_col = 80};
  return size;
}

std::string format(const ProgressBars::Bar &bar) {
  constexpr int64_t width = 24;
  const std::string filled(bar.total > 0 ? width * bar.done / bar.total : 0, '#');
  if (bar.total == 0)
    return fmt::format("[{:.<{}}] {}", filled, width, bar.phase);
  return fmt::format("[{:.<{}}] {:>{}}/{} {}{}", filled, width, bar.done,
                     std::to_string(bar.total).size(), bar.total,
                     bar.done < bar.total ? bar.phase : "done",
                     bar.divergences > 0 ? fmt::format(", {} divergent", bar.divergences) : "");
}

} // namespace

ProgressBars::ProgressBars(std::string name, size_t count)
    : name_(std::move(name)), bars_(isTerminal() ? count : 0) {}

ProgressBars::~ProgressBars() {
  if (linesDrawn_ > 0)
    draw();
}

void ProgressBars::update(size_t index, const Bar &bar) {
  if (bars_.empty())
    return;
  bars_[index] = bar;
  if (const auto now = std::chrono::steady_clock::now(); now >= nextDraw_) {
    nextDraw_ = now + std::chrono::milliseconds(100);
    draw();
  }
}

void ProgressBars::draw() {
  // The cursor cannot go back to a line that has wrapped or left the screen.
  const winsize size = terminalSize();
  const size_t lines = std::min<size_t>(bars_.size(), size.ws_row - 1);
  size_t first = 0;
  while (first + lines < bars_.size() && bars_[first].total > 0 &&
         bars_[first].done == bars_[first].total)
    ++first;
  std::string text = linesDrawn_ > 0 ? fmt::format("\x1b[2K\x1b[{}A", linesDrawn_) : "";
  for (size_t i = first; i < first + lines; ++i) {
    const std::string number =
        bars_.size() > 1 ? fmt::format(" {:>{}}", i + 1, std::to_string(bars_.size()).size()) : "";
    text +=
        fmt::format("\r{:.{}}\x1b[K\n", name_ + number + ' ' + format(bars_[i]), size.ws_col - 1);
  }
  linesDrawn_ = lines;
  std::cerr << text;
}

} // namespace ppl::run
