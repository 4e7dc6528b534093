#include "Interrupt.h"

#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <ctime>

namespace ppl::run {

namespace {

// A handler may not request a stop, so it wakes a thread that does.
sem_t wakeUp;
std::atomic<int> firstSignal = 0;
std::atomic<int64_t> firstMilliseconds = 0;

void handle(int number) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const int64_t milliseconds = now.tv_sec * 1000 + now.tv_nsec / 1000000;
  if (int64_t first = 0; firstMilliseconds.compare_exchange_strong(first, milliseconds)) {
    firstSignal = number;
    sem_post(&wakeUp);
  } else if (milliseconds - first >= 1000) { // Tools such as timeout send one signal twice.
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

} // namespace

Interrupt::Interrupt() { sem_init(&wakeUp, 0, 0); }

Interrupt::~Interrupt() {
  sem_post(&wakeUp);
  if (watcher_.joinable())
    watcher_.join();
}

void Interrupt::listen() {
  if (watcher_.joinable())
    return;
  watcher_ = std::thread([this] {
    while (sem_wait(&wakeUp) != 0) {
    }
    source_.request_stop();
  });
  std::signal(SIGINT, handle);
  std::signal(SIGTERM, handle);
}

int Interrupt::received() { return firstSignal; }

} // namespace ppl::run
