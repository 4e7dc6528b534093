#pragma once

#include "JIT/Programs/Sharding.h"
#include "Mpi/ShardReader.h"

namespace ppl::detail {

/// One rank's data, once the ranks have agreed on it: their labels are numbered alike, and what has
/// no rows is the same on all. The constructor is collective, and refuses all else.
class Shard {
public:
  Shard(const Ranks &ranks, const Program &program, const std::string &plate, Data own,
        RowSource source);

  bool hasRows() const { return rows() > 0; }
  int64_t rows() const { return counts_[ranks.rank()]; }
  /// The number of rows on the ranks before this one, and on all.
  int64_t firstRow() const;
  int64_t allRows() const;
  /// The first rank that has rows.
  int firstHolder() const;

  const Data &data() const { return data_; }
  /// The entries that the model reads, with no rows in them, and the number of all rows.
  const Data &outline() const { return outline_; }
  const Program &rowsProgram() const { return part_->program; }
  const RowLayout &layout() const { return part_->layout; }

  /// Calls `step` if this rank has rows. It adds to an Error from that whose rows are at fault, and
  /// which row of a file. It is collective, as Ranks::together() is.
  void withRows(const std::function<void()> &step) const;

  const Ranks &ranks;
  const Program &program;
  const std::string &plate;

private:
  std::string name() const;
  std::string whereIs(const Error &error) const;
  int64_t countRows(const RowEntries &entries) const;
  void uniteLabels(const RowEntries &entries);
  /// The entries that the model reads, cut to no rows.
  Data withoutRows(const RowEntries &entries) const;
  void requireOutline() const;
  void requireWholeSubjects() const;

  Data data_, outline_;
  RowSource source_;
  std::vector<int64_t> counts_;
  std::optional<RowsPart> part_;
};

} // namespace ppl::detail
