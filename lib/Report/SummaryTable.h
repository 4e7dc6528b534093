#pragma once

// A summary as cells of plain text, for the terminal and for the page.

#include "ppl/Report/Summary.h"

namespace ppl::detail {

struct SummaryTable {
  struct Cell {
    std::string text;
    /// Whether the number is beyond the limit of its warning.
    bool suspect = false;
  };

  /// See Summary::str. Columns that have no number are left out.
  SummaryTable(const Summary &summary, size_t maxRows);

  /// The headings come first.
  std::vector<std::vector<Cell>> cells;
  /// A sentence on the rows that are left out, if any are.
  std::string note;
};

/// "4 chains of 1000 draws".
std::string describeChains(const Summary &summary);
/// Picks up to `most` rows. The sites take turns, each giving its worst-mixing row that is left.
std::vector<const Summary::Row *> worstOfEachSite(const Summary &summary, size_t most);
/// Orders rows with the worst first: by high R-hat, a mean that is not finite, and then low ESS.
bool mixesWorse(const Summary::Row *a, const Summary::Row *b);

} // namespace ppl::detail
