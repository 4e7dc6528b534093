#include "Report/SummaryTable.h"

#include "Report/Text.h"
#include "Report/Warnings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>

namespace ppl {

namespace detail {

namespace {

using Row = Summary::Row;
using Cell = SummaryTable::Cell;

/// A number to the third digit of `scale`, so that those of one row have the same last place.
std::string formatEstimate(double number, double scale) {
  if (!std::isfinite(number))
    return std::isnan(number) ? "NaN" : fmt::format("{}", number);
  if (!std::isnormal(scale))
    return fmt::format("{:.6g}", number);
  const int place = static_cast<int>(std::floor(std::log10(scale))) - 2;
  if (place >= -7 && std::max(std::abs(number), scale) < 1e9) {
    const int decimals = std::max(-place, 0);
    // What rounds to zero has no sign.
    return fmt::format("{:.{}f}", std::abs(number) * std::pow(10, decimals) < 0.5 ? 0 : number,
                       decimals);
  }
  const int first =
      number == 0 ? place : static_cast<int>(std::floor(std::log10(std::abs(number))));
  return fmt::format("{:.{}e}", number, std::clamp(first - place, 1, 15));
}

/// The spread that decides a row's digits. Heavy tails make the standard deviation too coarse.
double scaleOf(const Row &row) {
  if (row.quantiles.empty())
    return row.sd;
  const auto [low, high] = std::ranges::minmax(row.quantiles);
  return high > low ? std::fmin(row.sd, high - low) : row.sd;
}

std::vector<Cell> cellsOf(const Row &row, double leastEss) {
  const double scale = scaleOf(row);
  auto estimate = [&](double number) { return Cell{formatEstimate(number, scale)}; };
  auto unlessNan = [](double number, Cell cell) { return std::isnan(number) ? Cell{"-"} : cell; };
  std::vector<Cell> cells{{abbreviate(printable(row.name), 40)},
                          estimate(row.mean),
                          unlessNan(row.sd, estimate(row.sd)),
                          unlessNan(row.mcse, {formatEstimate(row.mcse, scale / 10)})};
  std::ranges::transform(row.quantiles, std::back_inserter(cells), estimate);
  for (double ess : {row.essBulk, row.essTail})
    cells.push_back(unlessNan(ess, {fmt::format("{:.0f}", std::floor(ess)), ess < leastEss}));
  cells.push_back(unlessNan(
      row.rHat, {row.rHat < 100 ? fmt::format("{:.3f}", row.rHat) : fmt::format("{:.3g}", row.rHat),
                 row.rHat > largestRHat}));
  return cells;
}

} // namespace

bool mixesWorse(const Row *a, const Row *b) {
  auto key = [](const Row *row) {
    return std::tuple(row->rHat > largestRHat ? row->rHat : 0, !std::isfinite(row->mean),
                      -std::fmin(std::fmin(row->essBulk, row->essTail), HUGE_VAL));
  };
  return key(a) != key(b) ? key(a) > key(b) : a < b;
}

std::vector<const Row *> worstOfEachSite(const Summary &summary, size_t most) {
  std::vector<const Row *> rows;
  for (const Row &row : summary.rows)
    rows.push_back(&row);
  std::ranges::sort(rows, mixesWorse);
  std::map<std::string_view, size_t> taken;
  std::multimap<size_t, const Row *> byTurn;
  for (const Row *row : rows)
    byTurn.emplace(taken[row->site]++, row);
  rows.clear();
  for (auto next = byTurn.begin(); next != byTurn.end() && rows.size() < most; ++next)
    rows.push_back(next->second);
  return rows;
}

SummaryTable::SummaryTable(const Summary &summary, size_t maxRows) {
  cells = {{{""}, {"mean"}, {"sd"}, {"mcse"}}};
  for (double probability : summary.probabilities)
    cells[0].push_back({fmt::format("{:.6g}%", 100 * probability)});
  cells[0].insert(cells[0].end(), {{"ess_bulk"}, {"ess_tail"}, {"r_hat"}});

  std::vector<const Row *> rows = worstOfEachSite(summary, maxRows);
  std::ranges::sort(rows);
  const double leastEss = summary.has(Summary::Warning::Kind::LowEss)
                              ? leastEssPerChain * static_cast<double>(summary.chainSizes.size())
                              : 0;
  for (const Row *row : rows)
    cells.push_back(cellsOf(*row, leastEss));
  for (size_t column = cells[0].size() - 1; column > 0; --column)
    if (std::all_of(cells.begin() + 1, cells.end(),
                    [&](const std::vector<Cell> &row) { return row[column].text == "-"; }))
      for (std::vector<Cell> &row : cells)
        row.erase(row.begin() + static_cast<ptrdiff_t>(column));
  if (rows.size() < summary.rows.size())
    note = fmt::format("These are {} of {} rows: those of each site that mix worst.", rows.size(),
                       summary.rows.size());
}

std::string describeChains(const Summary &summary) {
  if (summary.chainSizes.empty())
    return "0 draws";
  const auto [least, most] = std::ranges::minmax(summary.chainSizes);
  return fmt::format("{} of {}{}", counted(summary.chainSizes.size(), "chain"),
                     least < most ? fmt::format("{} to ", least) : "", counted(most, "draw"));
}

} // namespace detail

std::string Summary::str(size_t maxRows) const {
  const detail::SummaryTable table(*this, maxRows);
  std::string text = detail::describeChains(*this) + '\n';
  if (table.cells.size() > 1) {
    std::vector<size_t> widths(table.cells.front().size());
    for (const auto &row : table.cells)
      for (size_t i = 0; i < row.size(); ++i)
        widths[i] = std::max(widths[i], detail::textWidth(row[i].text));
    text += '\n';
    for (const auto &row : table.cells) {
      for (size_t i = 0; i < row.size(); ++i) {
        const std::string padding(widths[i] - detail::textWidth(row[i].text), ' ');
        text += i == 0 ? row[i].text + padding : "  " + padding + row[i].text;
      }
      text += '\n';
    }
  }
  if (!table.note.empty())
    text += '\n' + table.note + '\n';
  for (const std::string &note : notes)
    text += (&note == notes.data() ? "\n" : "") + detail::wrap("Note: " + note, 80, "  ") + '\n';
  for (const Warning &warning : warnings)
    text += '\n' + detail::wrap("Warning: " + warning.message, 80, "  ") + '\n';
  return text;
}

std::ostream &operator<<(std::ostream &stream, const Summary &summary) {
  return stream << summary.str();
}

} // namespace ppl
