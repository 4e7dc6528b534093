#include "Dialect/PPL/Transforms/Rows/Cases.h"

#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

namespace {

/// Each case is a loop of its own, which must be compiled, started, and its sums folded.
constexpr size_t mostCases = 4;
constexpr double caseWork = 1000;
/// A cut must save this share of the work, since costs are only estimates.
constexpr double leastSaving = 0.05;
/// Every pair of conditions is compared.
constexpr size_t mostConditions = 8;

double workOf(const Case &own) {
  return own.function.work() * static_cast<double>(own.rows.count) + caseWork;
}

/// A set of rows, and the conditions that are the same throughout it.
struct Side {
  Tensor mask;
  std::map<size_t, bool> settled;
};

struct Cut {
  std::vector<Side> sides;
  double saving = 0;
};

class Cutter {
public:
  Cutter(const Case &whole, Evidence &evidence) : whole_(whole), evidence_(evidence) {
    for (size_t column : whole.function.conditionColumns())
      if (conditions_.size() < mostConditions)
        conditions_[column] = reshape(whole.rows.columns[column], {whole.rows.count});
  }

  /// By one condition, or by whether any holds, which finds the last branch of a chain of selects.
  Cut best() {
    Tensor some = false;
    for (const auto &[column, condition] : conditions_) {
      consider(condition);
      some = some || condition;
    }
    if (conditions_.size() > 1)
      consider(some);
    return best_;
  }

  Case caseOf(const Side &side) {
    for (auto [column, flag] : side.settled)
      evidence_.assume(!any(side.mask && conditions_.at(column) != flag));
    Case part{whole_.function.given(side.settled), whole_.rows};
    part.rows.keep(side.mask, evidence_);
    return part;
  }

private:
  void consider(const Tensor &condition) {
    Cut cut{.saving = workOf(whole_)};
    for (const Tensor &mask : {condition, !condition}) {
      const int64_t count = evidence_.look(sum(mask));
      if (count == 0)
        return;
      Side &side = cut.sides.emplace_back(mask);
      for (const auto &[column, other] : conditions_)
        if (const int64_t holds = evidence_.look(sum(mask && other)); holds % count == 0)
          side.settled[column] = holds > 0;
      cut.saving -=
          whole_.function.given(side.settled).work() * static_cast<double>(count) + caseWork;
    }
    if (cut.saving > best_.saving)
      best_ = std::move(cut);
  }

  const Case &whole_;
  Evidence &evidence_;
  std::map<size_t, Tensor> conditions_;
  Cut best_;
};

} // namespace

std::vector<Case> splitIntoCases(Case whole, Evidence &evidence) {
  const double least = leastSaving * workOf(whole);
  std::vector<Case> cases{std::move(whole)};
  for (size_t i = 0; i < cases.size() && cases.size() < mostCases;) {
    Cutter cutter(cases[i], evidence);
    const Cut cut = cutter.best();
    if (cut.saving < least) {
      ++i;
      continue;
    }
    Case first = cutter.caseOf(cut.sides[0]), second = cutter.caseOf(cut.sides[1]);
    cases[i] = std::move(first);
    cases.push_back(std::move(second));
  }
  return cases;
}

} // namespace ppl::ir
