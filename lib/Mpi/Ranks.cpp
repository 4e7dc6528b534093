#include "Mpi/Ranks.h"

#include "Tensor/Graph/Node.h"

#include <chrono>
#include <mutex>
#include <thread>

namespace ppl::detail {

namespace {

/// Lets MPI see one thread at a time.
std::mutex serialised;

void await(const std::function<bool()> &isDone) {
  using namespace std::chrono;
  // A nap is then at most a fiftieth of the wait so far.
  constexpr microseconds patience(10'000), nap(200);
  const auto start = steady_clock::now();
  while (!isDone())
    if (steady_clock::now() - start < patience)
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(nap);
}

/// Starts a call that takes a request as its last argument, and waits for its end.
template <class Call, class... Arguments>
void complete(Call call, Arguments... arguments) {
  MPI_Request request = MPI_REQUEST_NULL;
  {
    const std::scoped_lock lock(serialised);
    call(arguments..., &request);
  }
  await([&] {
    const std::scoped_lock lock(serialised);
    int isDone = 0;
    MPI_Test(&request, &isDone, MPI_STATUS_IGNORE);
    return isDone != 0;
  });
}

int countOf(const auto &range) { return static_cast<int>(range.size()); }

} // namespace

Ranks::Ranks(MPI_Comm all, int colour) {
  MPI_Comm_split(all, colour, 0, &communicator_);
  // A rank that went on after a failed call would leave the others waiting.
  MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(communicator_, &rank_);
  MPI_Comm_size(communicator_, &size_);
}

Ranks::~Ranks() {
  int isOver = 0;
  MPI_Finalized(&isOver);
  if (!isOver)
    MPI_Comm_free(&communicator_);
}

void Ranks::send(int to, const Packet::Words &words) const {
  complete(MPI_Isend, words.data(), countOf(words), MPI_UINT64_T, to, 0, communicator_);
}

std::optional<Packet> Ranks::poll(int from) const {
  MPI_Status status;
  int count = 0;
  {
    const std::scoped_lock lock(serialised);
    int isThere = 0;
    MPI_Iprobe(from, 0, communicator_, &isThere, &status);
    if (!isThere)
      return std::nullopt;
    MPI_Get_count(&status, MPI_UINT64_T, &count);
  }
  Packet::Words words(count);
  complete(MPI_Irecv, words.data(), count, MPI_UINT64_T, from, 0, communicator_);
  return Packet(std::move(words));
}

Packet Ranks::receive(int from) const {
  std::optional<Packet> packet;
  await([&] { return (packet = poll(from)).has_value(); });
  return std::move(packet).value();
}

void Ranks::broadcast(std::span<double> numbers) const {
  if (size_ > 1)
    complete(MPI_Ibcast, numbers.data(), countOf(numbers), MPI_DOUBLE, 0, communicator_);
}

void Ranks::sum(std::span<double> numbers) const {
  if (size_ > 1)
    complete(MPI_Ireduce, rank_ == 0 ? MPI_IN_PLACE : numbers.data(),
             rank_ == 0 ? numbers.data() : nullptr, countOf(numbers), MPI_DOUBLE, MPI_SUM, 0,
             communicator_);
}

Packet Ranks::broadcast(int rank, Packet::Words words) const {
  int count = countOf(words);
  complete(MPI_Ibcast, &count, 1, MPI_INT, rank, communicator_);
  words.resize(count);
  complete(MPI_Ibcast, words.data(), count, MPI_UINT64_T, rank, communicator_);
  return Packet(std::move(words));
}

void Ranks::together(const std::function<void()> &step) const {
  std::exception_ptr thrown;
  try {
    step();
  } catch (...) {
    thrown = std::current_exception();
  }
  int first = thrown ? rank_ : size_;
  complete(MPI_Iallreduce, MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, communicator_);
  if (first == size_)
    return;
  const Failure failure = from(first, first == rank_ ? Failure::of(thrown) : Failure());
  if (first == rank_)
    std::rethrow_exception(thrown);
  failure.raise();
}

Failure Failure::of(const std::exception_ptr &thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error &error) {
    const Location at = error.location();
    return {error.kind(), error.cause(), error.site(), at.known() ? at.file : "",
            at.line,      at.column};
  } catch (const std::exception &error) {
    return {.cause = error.what()};
  } catch (...) {
    return {.cause = "another rank has thrown what is no std::exception"};
  }
}

void Failure::raise() const {
  if (!kind)
    throw std::runtime_error(cause);
  Error error(*kind, cause, file.empty() ? Location() : makeLocation(file, line, column));
  throw site.empty() ? error : error.atSite(site);
}

void transfer(Packet &packet, Failure &failure) {
  auto &[kind, cause, site, file, line, column] = failure;
  packet(kind, cause, site, file, line, column);
}

} // namespace ppl::detail
