#include "Bridge/Lower.h"

#include "Dialect/PPL/IR/Overcounting.h"
#include "Tensor/Graph/Walks.h"

#include <algorithm>

namespace ppl::ir {

using namespace ppl::detail;

static void forEachSite(Statements &statements, const std::function<void(Site &)> &visit) {
  for (Statement &statement : statements)
    if (auto *nest = statement.as<Nest>())
      forEachSite(nest->body, visit);
    else
      visit(*statement.as<Site>());
}

void lowerSites(Statements statements, const Recording &recording, bool strict, Emitter &emitter) {
  std::vector<Tensor> assumed;
  for (const Recording::Assumption &assumption : recording.assumptions())
    assumed.push_back(assumption.tensor);
  std::unordered_set<const Node *> followsSite;
  forEachSite(statements, [&](Site &site) {
    followsSite.insert(rawNode(site.result));
    try {
      site.widens = !strict &&
                    (site.kind == Site::Kind::Sample || site.kind == Site::Kind::Factor) &&
                    findRepeats(site);
    } catch (Error &error) {
      error.atSite(site.name, site.location);
      throw;
    }
  });
  for (const Tensor &tensor : topologicalOrder(assumed))
    if (std::ranges::any_of(rawNode(tensor)->operands, [&](const Tensor &operand) {
          return followsSite.contains(rawNode(operand));
        }))
      followsSite.insert(rawNode(tensor));
  auto emitAssumptions = [&](bool afterSites) {
    for (size_t i = 0; i < assumed.size(); ++i)
      if (followsSite.contains(rawNode(assumed[i])) == afterSites)
        emitter.assume({assumed[i], valueOf(assumed[i]), recording.assumptions()[i].location});
  };

  // Assumptions go first where they can: on other data, any later error is only their symptom.
  emitAssumptions(false);
  write(statements, emitter);
  emitAssumptions(true);
  for (const Recording::Check &check : recording.checks())
    emitter.check({.kind = check.kind,
                   .statement = check.statement,
                   .location = check.location,
                   .holds = check.holds,
                   .value = check.value,
                   .eventRank = check.eventRank});
}

} // namespace ppl::ir
