#pragma once

// The cells of one column, and the tensor that they make.

#include "Tensor/Graph/Node.h"
#include "ppl/Data/Table.h"

#include <array>

namespace ppl::detail {

/// A row of the body of a table, from 0, and what is wrong with its cell.
struct CellFault {
  int64_t position;
  std::string cause;
};

/// The decimal marks that numbers show beyond doubt: "0,5" does, and "1,500" does not.
struct DecimalMarks {
  bool point = false;
  bool comma = false;
};

class Column {
public:
  struct Values {
    Tensor tensor;
    /// Of a column of labels.
    std::optional<std::vector<std::string>> labels;
    bool isOrdered = false;
  };

  Column(const std::string &name, const TableOptions &options);

  void append(std::string_view cell);
  /// After the last cell. Returns the marks that this column shows.
  DecimalMarks survey();
  /// After survey(). `table` has the marks that any column shows, and `usual` is the mark to assume
  /// if there are none, or 0. Throws a CellFault, and frees the cells in any case.
  Values convert(DecimalMarks table, char usual) &&;

private:
  enum Kind : uint8_t {
    Missing,
    Bool,
    /// A number that reads the same with either decimal mark, and one that needs this mark.
    Plain,
    WithPoint,
    WithComma,
    /// "1.234" and "1,234".
    DoubtfulPoint,
    DoubtfulComma,
    Amount,
    Word,
    KindCount,
  };
  /// The cells of one kind.
  struct Tally {
    int64_t count = 0;
    int64_t first = 0;
    std::string example;
  };

  template <class Visit>
  void forEachCell(Visit visit) const;
  /// Writes a number for each cell. `numberOf` sees the first cell of each spelling.
  template <class Number>
  void numberCells(Element *out, Number numberOf) const;
  Kind classify(std::string_view cell);
  int64_t numberCount() const;
  CellFault fault(Kind kind, std::string_view cause) const;
  CellFault strayFault() const;
  char chooseMark(DecimalMarks table, char usual) const;
  Tensor toNumbers(char mark) const;
  Tensor toBools() const;
  Values toLabels() const;
  Values toKnownLabels() const;

  const TableOptions &options_;
  bool forced_;
  /// The labels, if the options give them, and whether they do so as levels.
  std::vector<std::string> known_;
  bool hasLevels_ = false;
  bool isOrdered_ = false;
  /// Each cell, and a NUL after it.
  std::string text_;
  int64_t size_ = 0;
  std::array<Tally, KindCount> tallies_;
  /// Whether a cell sets its thousands apart beyond doubt, and whether one that is not doubtful is
  /// no integer.
  bool grouped_ = false;
  bool fractional_ = false;
};

} // namespace ppl::detail
