#pragma once

// The one place that calls MPI. A wait yields the core, and a long one sleeps, so idle ranks cost
// the busy ones little. Any thread may call these, but the collective ones of one Ranks must come
// in the same order on all its ranks.

#include "Mpi/Packet.h"

#include <mpi.h>

#include <functional>
#include <span>

namespace ppl::detail {

class Ranks {
public:
  /// Those of `all` that give the same colour, in a communicator of their own. It is collective.
  Ranks(MPI_Comm all, int colour);
  Ranks(const Ranks &) = delete;
  Ranks &operator=(const Ranks &) = delete;
  ~Ranks();

  int rank() const { return rank_; }
  int size() const { return size_; }

  void send(int to, const Packet::Words &words) const;
  Packet receive(int from) const;
  /// Does not wait for a message that has not been sent.
  std::optional<Packet> poll(int from) const;

  // The rest are collective.

  /// From rank 0.
  void broadcast(std::span<double> numbers) const;
  /// In place, and only rank 0 gets the sums.
  void sum(std::span<double> numbers) const;

  /// The value that one rank gives.
  template <class T>
  T from(int rank, T value) const {
    return broadcast(rank, rank == rank_ ? Packet::of(std::move(value)) : Packet::Words())
        .template take<T>();
  }
  /// The values of all ranks in their order, on rank 0. The others get none.
  template <class T>
  std::vector<T> gather(T value) const {
    std::vector<T> all;
    if (rank_ != 0) {
      send(0, Packet::of(std::move(value)));
      return all;
    }
    all.push_back(std::move(value));
    for (int other = 1; other < size_; ++other)
      all.push_back(receive(other).take<T>());
    return all;
  }
  /// The same, on every rank.
  template <class T>
  std::vector<T> fromAll(T value) const {
    return from(0, gather(std::move(value)));
  }

  /// Calls `step` on each rank. If that throws on any, all throw the error of the first such. A
  /// step may make collective calls only where no rank can have left it by an error of its own.
  void together(const std::function<void()> &step) const;

private:
  Packet broadcast(int rank, Packet::Words words) const;

  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 1;
};

/// An exception on its way to another rank.
struct Failure {
  static Failure of(const std::exception_ptr &thrown);
  [[noreturn]] void raise() const;

  /// Nothing for one that is no Error.
  std::optional<ErrorKind> kind;
  std::string cause, site, file;
  uint32_t line = 0, column = 0;
};
void transfer(Packet &packet, Failure &failure);

} // namespace ppl::detail
