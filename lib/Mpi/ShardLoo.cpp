#include "Mpi/ShardLoo.h"

#include "Algorithms/Prediction/ModelLoo.h"
#include "Inference/Comparison/LooTotals.h"
#include "Mpi/ShardPrediction.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>

namespace ppl::detail {

static void transfer(Packet &packet, ObservedRows &group) {
  auto &[site, terms, numbers, hasNumbers] = group;
  packet(site, terms, numbers, hasNumbers);
}

namespace {

/// One rank's scores of one group of observations.
struct Scores {
  enum Column : uint8_t { IsScored, Pointwise, ParetoK, IsUnreliable, ColumnCount };

  /// Without its terms.
  ObservedRows group;
  /// In the shape of the rows, and then the columns.
  Tensor table;
  /// As in Loo, and 0 if there is no observation.
  double pLoo = 0, kThreshold = 0;
  int64_t draws = 0;
};

void transfer(Packet &packet, Scores &scores) {
  auto &[group, table, pLoo, kThreshold, draws] = scores;
  packet(group, table, pLoo, kThreshold, draws);
}

Scores scoresOf(ObservedRows group, const LooOptions &options) {
  const auto [positions, terms] = group.scored();
  const Shape rows = group.rowShape();
  group.terms = {};
  const Shape shape = rows + Shape{+Scores::ColumnCount};
  if (positions.empty())
    return {std::move(group), zeros(shape)};
  auto nameOf = [&](size_t i) { return nameOfObservation(group.site, rows, positions[i]); };
  const Loo own = loo(terms, {.nameOf = nameOf, .reff = options.reff, .threads = options.threads});
  std::vector<double> table(peekCount(shape));
  auto cell = [&](size_t i, Scores::Column column) -> double & {
    return table[positions[i] * Scores::ColumnCount + column];
  };
  for (size_t i = 0; i < positions.size(); ++i) {
    cell(i, Scores::IsScored) = 1;
    cell(i, Scores::Pointwise) = own.pointwise[i];
    cell(i, Scores::ParetoK) = own.paretoK[i];
  }
  for (size_t i : own.unreliable)
    cell(i, Scores::IsUnreliable) = 1;
  return {std::move(group), tensor(table, shape), own.pLoo, own.kThreshold, own.draws};
}

/// Appends the observations in the joined table of a group, and their names.
void append(const std::string &site, const Tensor &table, Loo &result,
            std::vector<std::string> &names) {
  const Shape rows = table.shape().dropLast(1);
  const std::vector<double> cells = table.toVector();
  for (int64_t row = 0; row < peekCount(rows); ++row) {
    const double *own = &cells[row * Scores::ColumnCount];
    if (own[Scores::IsScored] == 0)
      continue;
    if (own[Scores::IsUnreliable] != 0)
      result.unreliable.push_back(names.size());
    names.push_back(nameOfObservation(site, rows, row));
    result.pointwise.push_back(own[Scores::Pointwise]);
    result.paretoK.push_back(own[Scores::ParetoK]);
  }
}

} // namespace

Loo looOfShards(const Shard &shard, const Draws &draws, LooOptions options) {
  const Draws fit = fitForShard(shard, draws, {});
  if (!options.reff && draws.size() > 0)
    options.reff = relativeEfficiency(draws);
  // By the position of the group. One without rows is scored by the first holder alone.
  std::map<size_t, Scores> own;
  shard.withRows([&] {
    std::vector<ObservedRows> groups = observedRows(shard.program, fit, shard.data(), options);
    for (size_t i = 0; i < groups.size(); ++i)
      if (rowAxisOf(shard, groups[i].site) || shard.ranks.rank() == shard.firstHolder())
        own[i] = scoresOf(std::move(groups[i]), options);
  });
  const std::vector<std::map<size_t, Scores>> shares = shard.ranks.gather(std::move(own));
  if (shares.empty())
    return {};

  Loo result{.reff = options.reff.value_or(1)};
  std::vector<ObservedRows> observed;
  std::map<size_t, std::vector<Tensor>> tables;
  for (const std::map<size_t, Scores> &share : shares)
    for (const auto &[number, scores] : share) {
      observed.push_back(scores.group);
      tables[number].push_back(scores.table);
      result.pLoo += scores.pLoo;
      result.draws = std::max(result.draws, scores.draws);
      result.kThreshold = std::max(result.kThreshold, scores.kThreshold);
    }
  std::vector<std::string> names;
  for (const auto &[number, first] : shares[shard.firstHolder()]) {
    const std::string &site = first.group.site;
    append(site, cat(tables[number], rowAxisOf(shard, site).value_or(0)), result, names);
  }
  requireObservations(names.size());
  addTotals(result, options.nameOf ? options.nameOf : [&](size_t i) { return names[i]; });
  result.observations = digestOfObservations(observed);
  return result;
}

} // namespace ppl::detail
