#pragma once

#include "Model/RowLayout.h"
#include "Mpi/Ranks.h"
#include "ppl/Data/Table.h"
#include "ppl/JIT/Program.h"
#include "ppl/Model/FitRecord.h"

namespace ppl::detail {

/// The file that a rank's rows came from, for messages.
struct RowSource {
  /// Empty if there is none.
  std::string path;
  TableOptions options;
  /// Whether the file has the rows of all ranks.
  bool isCommon = false;
};

/// Reads one rank's share of some files.
class ShardReader {
public:
  using ReadWhole = std::function<Data(const std::string &path)>;

  /// The ranks are those that hold the shares. Without a plate, every file is read whole. It
  /// throws if the plate cannot be sharded, before any time goes on the data.
  ShardReader(const Ranks &ranks, Program program, std::string plate);

  /// One file, without finishTables(). That of a path with "{rank}" is the rank's own. Of a table
  /// that has the plate's rows and nothing else that the model reads, only a part is read. `fit`
  /// tells which columns make up a matrix. It is collective.
  Data read(const std::string &path, const TableOptions &options, const FitRecord &fit,
            const ReadWhole &readWhole);
  /// Takes the files' entries, merged in the order in which they were read. It makes their
  /// matrices, and cuts those that came with all the rows down to the share. It is collective.
  Data finish(Data merged, const TableOptions &options, const FitRecord &fit);

  /// Nothing is known of data that the last finish() did not give.
  RowSource sourceOf(const Data &data) const;

private:
  /// The keys that have rows, and the columns of those that are matrices.
  std::vector<std::string> rowKeys(const TableOptions &options, const FitRecord &fit) const;
  bool holdsOnlyRows(const std::string &path, const TableOptions &options,
                     const std::vector<std::string> &keys) const;
  bool isWhole(const Data &data, const std::string &key) const;
  /// The rows of each rank, as divideTable() would deal them out.
  std::vector<int64_t> evenCounts(const Data &data, int64_t rows) const;
  void cut(Data &data) const;
  /// The address of the elements of the first entry that has rows.
  const void *identityOf(const Data &data) const;

  const Ranks &ranks_;
  Program program_;
  std::string plate_;
  RowEntries entries_;
  std::vector<std::string> subjectKeys_;
  /// The keys whose last file was read with the rows of all ranks.
  std::set<std::string> wholeKeys_;
  /// Whether the rank's own file has no bytes, and so not even a header.
  bool isBlank_ = false;
  RowSource source_;
  const void *finished_ = nullptr;
};

/// The entries with rows from which RowLayout::subjects are computed.
std::vector<std::string> subjectKeysOf(const RowLayout &layout);

/// The path, with a number in the place of each "{rank}".
std::string pathOfRank(std::string path, int rank);

/// The data, with each matrix that a fit made of columns which it has.
Data withFittedMatrices(Data data, const FitRecord &fit);

/// Replaces an entry, under the data's own spelling of its key, and keeps its labels.
void replaceEntry(Data &data, const std::string &key, const Tensor &value);

/// The size of an entry along its axis of rows. An empty list has lost its further axes, and has 0.
int64_t rowsIn(const Data &data, const std::string &key, int64_t axis);

} // namespace ppl::detail
