#include "Dialect/PPL/Transforms/Rows/Reducer.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Rows/Arrangement.h"
#include "Dialect/PPL/Transforms/Rows/Cases.h"
#include "Dialect/PPL/Transforms/Rows/EffectJoiner.h"
#include "Dialect/PPL/Transforms/Rows/Moments.h"
#include "Dialect/PPL/Transforms/Rows/ZeroSkipper.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/format.h>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

/// Merging rows adds a weight and prevents a shared logarithm, so it may leave at most this share.
static constexpr double mostDistinct = 0.7;
/// A rearrangement is kept only if it leaves at most this share of the original work.
static constexpr double mostWork = 0.9;

std::vector<Tensor> Reducer::run(const std::vector<Term> &terms, size_t owners) {
  totals_.assign(owners, {});
  auto isLong = [](const Term &term) { return term.rows() >= TermFinder::fewestRows; };
  std::vector<Term> rest, untouched;
  for (const Term &term : terms)
    if (!dependsOnLatent(term.value) || unbroadcast(term.value).numel().peek() == 1)
      untouched.push_back(term);
    else if (!shrink_ || !isLong(term) || !attempt(term, [&] { return reduceSquares(term); }))
      rest.push_back(term);
  const size_t light = untouched.size();
  for (const std::vector<Term> &together : cluster(rest)) {
    const Term &first = together.front();
    if (isLong(first) && shrink_ && together.size() == 1 &&
        attempt(first, [&] { return reduceToMoments(first); }))
      continue;
    if (!isLong(first) || !attempt(first, [&] { return rearrange(together); }))
      untouched.insert(untouched.end(), together.begin(), together.end());
  }

  // A term that is data times a scalar is summed separately, so that bind can compute its sum.
  std::map<std::pair<size_t, int64_t>, Tensor> inEachRow;
  for (size_t i = 0; i < untouched.size(); ++i) {
    Term term = untouched[i];
    if (!totals_[term.owner].defined())
      continue;
    if (i < light) {
      const Tensor factor = std::exchange(term.factor, 1.0);
      const Tensor value =
          dependsOnLatent(term.value)
              ? reshape(unbroadcast(std::exchange(term.value, expand(1.0, {term.rows()}))), {})
              : 1.0;
      add(term.owner, factor * mulOrZero(sum(term.inEachRow()), value));
    } else {
      inEachRow.try_emplace({term.owner, term.rows()}, 0.0).first->second += term.inEachRow();
    }
  }
  for (const auto &[ownerAndRows, x] : inEachRow)
    add(ownerAndRows.first, sum(x));
  return totals_;
}

void Reducer::add(size_t owner, const Tensor &total) {
  totals_[owner] = totals_[owner].defined() ? totals_[owner] + total : total;
}

bool Reducer::attempt(const Term &first,
                      const std::function<std::optional<std::string>()> &rewrite) {
  LocationScope scope(rawNode(first.value)->location);
  return evidence_.attempt([&] {
    const std::optional<std::string> done = rewrite();
    if (done)
      rewrites.emplace_back(LocationScope::current(),
                            fmt::format("{} rows: {}", first.rows(), *done));
    return done.has_value();
  });
}

std::optional<std::string> Reducer::reduceSquares(const Term &term) {
  if (!is(term.value, Op::Mul) || !same(operand(term.value, 0), operand(term.value, 1)))
    return std::nullopt;
  const std::optional<RowFunction> function = RowFunction::of({&operand(term.value), 1});
  if (!function || !evidence_.assume(function->indicesAreValid()))
    return std::nullopt;
  Rows rows(*function, term.rows(), {term.weight});
  if (term.mask.defined() && !rows.keep(term.mask, evidence_))
    return std::nullopt;
  const std::optional<SumOfSquares> squares = sumSquares(*function, rows, evidence_);
  if (!squares)
    return std::nullopt;
  add(term.owner, term.factor * squares->total);
  return "squared residuals became " + squares->description;
}

std::optional<std::string> Reducer::reduceToMoments(const Term &term) {
  const std::optional<SumOfSquares> squares = sumByMoments(term, evidence_);
  if (!squares)
    return std::nullopt;
  add(term.owner, term.factor * squares->total);
  return "a quadratic term is summed over " + squares->description;
}

std::optional<std::string> Reducer::rearrange(std::vector<Term> terms) {
  // Rows can be dropped only if all terms have the same mask. Otherwise each term applies its own.
  Tensor mask = terms.front().mask;
  if (!std::ranges::all_of(terms, [&](const Term &term) { return same(term.mask, mask); }))
    mask = {};
  const int64_t all = terms.front().rows();
  std::vector<std::string> steps;
  ZeroSkipper skipZeros(evidence_, all, steps);
  EffectJoiner joinEffects(evidence_, all, steps);
  std::vector<Tensor> values, weights;
  for (const Term &term : terms) {
    auto masked = [&](const Tensor &x) {
      return x.defined() && term.mask.defined() && !mask.defined() ? where(term.mask, x, 0.0) : x;
    };
    values.push_back(masked(joinEffects(skipZeros(term.value))));
    weights.push_back(masked(term.weight));
  }
  const std::optional<RowFunction> function = RowFunction::of(values);
  if (!function || function->columns().empty() || !evidence_.assume(function->indicesAreValid()))
    return std::nullopt;

  Rows rows(*function, all, weights);
  const bool isLighter = !steps.empty();
  if (mask.defined() && !rows.keep(mask, evidence_))
    return std::nullopt;
  if (rows.count < all)
    steps.push_back(fmt::format("{} masked ones dropped", all - rows.count));
  if (const RowGroups equal = rows.groupedBy(~RowFunction::Columns{0});
      shrink_ && static_cast<double>(evidence_.look(countOf(equal))) <=
                     mostDistinct * static_cast<double>(rows.count)) {
    rows.merge(equal, evidence_);
    steps.push_back(fmt::format("equal ones merged into {}", rows.count));
  }
  const std::vector<Case> cases =
      shrink_ ? splitIntoCases({*function, rows}, evidence_) : std::vector<Case>{{*function, rows}};
  if (cases.size() > 1)
    steps.push_back(fmt::format("parted into {} cases", cases.size()));
  std::vector<Arrangement> arrangements;
  double work = 0;
  for (const Case &own : cases)
    work += arrangements.emplace_back(Arrangement::choose(own.function, own.rows, evidence_)).work;
  if (!isLighter && work > mostWork * function->work() * static_cast<double>(all))
    return std::nullopt;

  for (size_t i = 0; i < cases.size(); ++i) {
    if (!arrangements[i].description.empty())
      steps.push_back(arrangements[i].description);
    addArranged(terms, cases[i].function, arrangements[i]);
  }
  return fmt::format("{}", fmt::join(steps, ", "));
}

void Reducer::addArranged(const std::vector<Term> &terms, const RowFunction &function,
                          const Arrangement &arranged) {
  const std::vector<Tensor> values =
      function.batched(function.results(), arranged.batch, arranged.columns);
  std::map<size_t, Tensor> inEachPlace;
  for (size_t i = 0; i < terms.size(); ++i)
    inEachPlace.try_emplace(terms[i].owner, 0.0).first->second +=
        Term{.factor = terms[i].factor, .weight = arranged.weights[i], .value = values[i]}
            .inEachRow();
  for (const auto &[owner, x] : inEachPlace)
    add(owner, sum(expand(arranged.occupied.defined() ? where(arranged.occupied, x, 0.0) : x,
                          arranged.batch)));
}

} // namespace ppl::ir
