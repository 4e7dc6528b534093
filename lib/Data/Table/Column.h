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

/// Which decimal marks appear unambiguously: "0,5" shows a comma, but "1,500" shows nothing.
struct DecimalMarks {
  bool point = false;
  bool comma = false;
};

class Column {
public:
  struct Values {
    Tensor tensor;
    /// For a column of labels, the label of each index.
    std::optional<std::vector<std::string>> labels;
    bool isOrdered = false;
  };

  Column(const std::string &name, const TableOptions &options);

  void append(std::string_view cell);
  /// Classifies the cells, once all are appended. Returns the decimal marks that they show.
  DecimalMarks survey();
  /// Converts the cells, after survey(). `table` has the marks that any column shows, and `usual`
  /// is the mark to assume if there are none, or 0. Throws a CellFault, and always frees the cells.
  Values convert(DecimalMarks table, char usual) &&;

private:
  enum Kind : uint8_t {
    Missing,
    Bool,
    /// A number that reads the same with either decimal mark, and one that needs this mark.
    Plain,
    WithPoint,
    WithComma,
    /// Numbers such as "1.234" and "1,234", whose mark may be decimal or separate thousands.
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
  /// Writes a number for each cell, calling `numberOf` once for each distinct spelling.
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
  /// The text of all cells, each followed by a NUL.
  std::string text_;
  int64_t size_ = 0;
  std::array<Tally, KindCount> tallies_;
  /// Of the unambiguous numbers: whether one with a '.' or ',' separates its thousands, and whether
  /// one is not an integer.
  bool grouped_ = false;
  bool fractional_ = false;
};

} // namespace ppl::detail
