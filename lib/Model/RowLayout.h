#pragma once

// Where the rows of one plate lie in a model, for whatever spreads them over processes. The
// compiler finds this (Dialect/PPL/Transforms/Shards).

#include "ppl/Tensor/Tensor.h"

#include <map>
#include <set>

namespace ppl::detail {

/// The entries of the data that a model reads, by its own spelling of their keys.
struct RowEntries {
  /// Those that have rows, with the axis along which these lie.
  std::map<std::string, int64_t> axes;
  /// The scalars that give the number of rows.
  std::set<std::string> counts;
  std::set<std::string> others;
};

struct RowLayout {
  /// The entry from which both parts of the model take the number of their rows.
  static std::string countKey(const std::string &plate) { return "rows of " + plate; }
  /// The name of a value that the rest of the model hands to the rows.
  static std::string sharedName(size_t number) { return "shared " + std::to_string(number); }

  RowEntries entries;
  /// For each of those values, its axis of rows if it has one.
  std::vector<std::optional<int64_t>> sharedAxes;
  /// The sites that have rows, with the axis of one draw along which these lie.
  std::map<std::string, int64_t> sites;
  /// The latent sites that have none.
  std::set<std::string> commonLatents;
  /// The observed sites that have none, and whose results the rows read.
  std::set<std::string> commonObservations;
  /// For each solve that takes its times or its events from the rows, the subject of each row. It
  /// is computed from the entries. All rows of one subject must stay together.
  std::vector<Tensor> subjects;
};

} // namespace ppl::detail
