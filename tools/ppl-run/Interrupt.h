#pragma once

// Ctrl-C and SIGTERM, as a request to stop.

#include <stop_token>
#include <thread>

namespace ppl::run {

/// There is one at most. Until listen(), there is nothing to lose and a signal ends the process.
class Interrupt {
public:
  Interrupt();
  Interrupt(const Interrupt &) = delete;
  Interrupt &operator=(const Interrupt &) = delete;
  ~Interrupt();

  /// From now on a signal requests the stop. Another, a second or more later, ends the process.
  void listen();
  std::stop_token token() const { return source_.get_token(); }
  /// The signal that has come, or 0.
  static int received();

private:
  std::stop_source source_;
  std::thread watcher_;
};

} // namespace ppl::run
