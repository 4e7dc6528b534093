#include "Data/Table/Column.h"

#include "Data/DataEntries.h"
#include "Data/Numbers.h"
#include "Data/Table/Cells.h"
#include "Data/Table/Labels.h"
#include "Tensor/Failure.h"
#include "Tensor/Graph/Node.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

namespace ppl::detail {

namespace {

constexpr std::string_view asLabels = "(--labels, TableOptions::labelColumns)";

CellFault missingLabel(int64_t position, std::string_view cell) {
  if (cell.empty())
    return {position, "the label is missing; fill in the cell, or remove the row"};
  return {position, fmt::format("the label is missing; if {} is a label, say what else stands for "
                                "a missing value (--missing, TableOptions::missing)",
                                quote(cell))};
}

} // namespace

Column::Column(const std::string &name, const TableOptions &options)
    : options_(options),
      forced_(std::ranges::any_of(options.labelColumns, [&](const std::string &listed) {
        return equalIgnoringCase(composed(listed), name);
      })) {
  if (const auto *earlier = DataEntries::of(options.labelsFrom).find(name)) {
    std::ranges::transform(earlier->second.labels, std::back_inserter(known_), composed);
    isOrdered_ = earlier->second.isOrdered;
  }
  for (const auto &[listed, levels] : options.levels)
    if (equalIgnoringCase(composed(listed), name)) {
      forced_ = isOrdered_ = true;
      hasLevels_ = !levels.empty();
      if (hasLevels_)
        known_.clear();
      std::ranges::transform(levels, std::back_inserter(known_), composed);
    }
}

void Column::append(std::string_view cell) {
  text_.append(cell).push_back('\0');
  ++size_;
}

template <class Visit>
void Column::forEachCell(Visit visit) const {
  const char *next = text_.data();
  for (int64_t position = 0; position < size_; ++position) {
    std::string_view cell(next);
    next += cell.size() + 1;
    visit(position, cell);
  }
}

template <class Number>
void Column::numberCells(Element *out, Number numberOf) const {
  std::unordered_map<std::string_view, int64_t> numbers;
  forEachCell([&](int64_t position, std::string_view cell) {
    const auto [entry, isNew] = numbers.try_emplace(cell);
    if (isNew)
      entry->second = numberOf(position, cell);
    out[position].integer = entry->second;
  });
}

Column::Kind Column::classify(std::string_view cell) {
  if (isMissing(cell, options_))
    return Missing;
  std::optional<Numeral> point, comma;
  if (options_.decimalMark != ',')
    point = parseNumeral(cell, '.');
  size_t mark =
      std::ranges::find_if(cell, [](char c) { return c == '.' || c == ','; }) - cell.begin();
  bool hasMark = mark < cell.size();
  // A number is ambiguous only if exactly three digits follow its mark.
  if (options_.decimalMark != '.' && (!point || mark + 4 == cell.size()))
    comma = parseNumeral(cell, ',');
  if (point && comma)
    return cell[mark] == '.' ? DoubtfulPoint : DoubtfulComma;
  if (const std::optional<Numeral> &only = point ? point : comma) {
    grouped_ |= only->grouped && hasMark;
    fractional_ |= !only->integer && !only->overflows;
    return !hasMark ? Plain : point ? WithPoint : WithComma;
  }
  return parseBool(cell) ? Bool : isAmount(cell) ? Amount : Word;
}

DecimalMarks Column::survey() {
  if (forced_ || !known_.empty())
    return {};
  forEachCell([&](int64_t position, std::string_view cell) {
    if (Tally &tally = tallies_[classify(cell)]; tally.count++ == 0)
      tally = {1, position, quote(cell)};
  });
  if (tallies_[Word].count > numberCount())
    return {};
  return {.point = tallies_[WithPoint].count > 0, .comma = tallies_[WithComma].count > 0};
}

int64_t Column::numberCount() const {
  int64_t count = 0;
  for (Kind kind : {Plain, WithPoint, WithComma, DoubtfulPoint, DoubtfulComma})
    count += tallies_[kind].count;
  return count;
}

CellFault Column::fault(Kind kind, std::string_view cause) const {
  return {tallies_[kind].first, fmt::format("{} {}", tallies_[kind].example, cause)};
}

CellFault Column::strayFault() const {
  Kind stray = tallies_[Word].count > 0 ? Word : Bool;
  bool amongNumbers = stray == Bool || numberCount() >= tallies_[Bool].count;
  return fault(stray, fmt::format("is not {}, as other cells are; correct it, write NA if it is "
                                  "missing, or read the column as labels {}",
                                  amongNumbers ? "a number" : "true or false", asLabels));
}

Column::Values Column::convert(DecimalMarks table, char usual) && {
  // Move the cells into a local, so that they are freed on return or on a throw.
  const Column column = std::move(*this);
  if (!column.known_.empty())
    return column.toKnownLabels();
  if (column.forced_)
    return column.toLabels();
  int64_t words = column.tallies_[Word].count, bools = column.tallies_[Bool].count,
          amounts = column.tallies_[Amount].count, numbers = column.numberCount();
  if (words > numbers + bools + amounts)
    return column.toLabels();
  if (amounts > 0)
    throw column.fault(Amount, fmt::format("is a number with a sign of currency or per cent; save "
                                           "plain numbers, or read the column as labels {}",
                                           asLabels));
  if (words > 0 || (bools > 0 && numbers > 0))
    throw column.strayFault();
  return {bools > 0 ? column.toBools() : column.toNumbers(column.chooseMark(table, usual)), {}};
}

char Column::chooseMark(DecimalMarks table, char usual) const {
  if (options_.decimalMark)
    return options_.decimalMark;
  const Tally &points = tallies_[WithPoint], &commas = tallies_[WithComma];
  if (points.count > 0 && commas.count > 0) {
    bool commaStrays = commas.count <= points.count;
    throw fault(commaStrays ? WithComma : WithPoint,
                fmt::format("has another decimal mark than {} in the same column",
                            (commaStrays ? points : commas).example));
  }
  DecimalMarks shown = table;
  if (points.count + commas.count > 0)
    shown = {.point = points.count > 0, .comma = commas.count > 0};
  char mark = usual;
  if (shown.point || shown.comma)
    mark = shown.point == shown.comma ? '\0' : shown.point ? '.' : ',';
  // Read a doubtful mark as a thousands separator only if the column clearly has such separators.
  for (auto [kind, own] : {std::pair(DoubtfulPoint, '.'), std::pair(DoubtfulComma, ',')})
    if (tallies_[kind].count > 0 && mark != own && !grouped_)
      throw fault(kind, fmt::format("is ambiguous: '{}' may be a decimal mark or separate "
                                    "thousands; say which is the decimal mark (--decimal-mark, "
                                    "TableOptions::decimalMark)",
                                    own));
  return mark ? mark : '.';
}

Tensor Column::toNumbers(char mark) const {
  bool isReal = fractional_ || tallies_[Missing].count > 0 ||
                tallies_[mark == '.' ? DoubtfulPoint : DoubtfulComma].count > 0;
  return makeConstant(isReal ? DType::Real : DType::Int, {size_}, [&](Element *out) {
    forEachCell([&](int64_t position, std::string_view cell) {
      std::optional<Numeral> numeral;
      if (tallies_[Missing].count == 0 || !isMissing(cell, options_))
        numeral = parseNumeral(cell, mark);
      if (isReal)
        out[position].real = numeral ? numeral->real : NAN;
      else if (numeral && numeral->integer)
        out[position].integer = *numeral->integer;
      else
        throw CellFault{position, fmt::format("the integer {} does not fit in 64 bits; if it is an "
                                              "id, read the column as labels {}",
                                              quote(cell), asLabels)};
    });
  });
}

Tensor Column::toBools() const {
  bool isReal = tallies_[Missing].count > 0;
  return makeConstant(isReal ? DType::Real : DType::Bool, {size_}, [&](Element *out) {
    forEachCell([&](int64_t position, std::string_view cell) {
      bool value = parseBool(cell) == true;
      if (isReal)
        out[position].real = isMissing(cell, options_) ? NAN : value;
      else
        out[position].integer = value;
    });
  });
}

Column::Values Column::toLabels() const {
  struct Label {
    std::string key;
    std::string text;
    int64_t first;
    int64_t seenAs;
  };
  std::vector<Label> labels;
  Values values{{}, std::vector<std::string>(), isOrdered_};
  values.tensor = makeConstant(DType::Int, {size_}, [&](Element *out) {
    std::unordered_map<std::string, int64_t> seen;
    numberCells(out, [&](int64_t position, std::string_view cell) {
      if (isMissing(cell, options_))
        throw missingLabel(position, cell);
      const auto [entry, isNew] = seen.try_emplace(composed(cell), std::ssize(labels));
      if (isNew)
        labels.push_back({sortKey(entry->first), entry->first, position, entry->second});
      return entry->second;
    });
    std::ranges::sort(labels, {}, [](const Label &a) { return std::tie(a.key, a.text); });
    std::vector<int64_t> index(labels.size());
    for (int64_t i = 0; i < std::ssize(labels); ++i)
      index[labels[i].seenAs] = i;
    for (Element &element : std::span(out, size_))
      element.integer = index[element.integer];
  });

  if (!forced_) {
    // If half the distinct labels are numbers, this is a numeric column with a word for missing.
    if (2 * std::ranges::count_if(labels, isNumber, &Label::text) >= std::ssize(labels))
      throw strayFault();
    auto twin = std::ranges::adjacent_find(labels, equalIgnoringCase, &Label::text);
    if (twin != labels.end()) {
      auto [early, late] = std::ranges::minmax(twin[0], twin[1], {}, &Label::first);
      throw CellFault{late.first,
                      fmt::format("the labels {} and {} differ only in case; spell them alike or, "
                                  "if they are two labels, name the column as one of labels {}",
                                  quote(late.text), quote(early.text), asLabels)};
    }
  }
  values.labels->reserve(labels.size());
  for (const Label &label : labels)
    values.labels->emplace_back(label.text);
  return values;
}

Column::Values Column::toKnownLabels() const {
  std::unordered_map<std::string_view, int64_t> index;
  for (int64_t i = 0; i < std::ssize(known_); ++i)
    index.emplace(known_[i], i);
  auto numberOf = [&](int64_t position, std::string_view cell) {
    if (const auto found = index.find(composed(cell)); found != index.end())
      return found->second;
    if (isMissing(cell, options_))
      throw missingLabel(position, cell);
    throw CellFault{position,
                    fmt::format("the label {} is not among {}{}", quote(cell),
                                hasLevels_ ? "the column's levels" : "those of the earlier data",
                                suggestNearest(std::string(cell), known_))};
  };
  return {makeConstant(DType::Int, {size_}, [&](Element *out) { numberCells(out, numberOf); }),
          known_, isOrdered_};
}

} // namespace ppl::detail
