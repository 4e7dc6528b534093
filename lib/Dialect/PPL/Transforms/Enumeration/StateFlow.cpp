#include "Dialect/PPL/Transforms/Enumeration/StateFlow.h"

#include "ppl/Tensor/Shaping.h"

#include <algorithm>
#include <utility>

namespace ppl::ir {

using namespace ppl::detail;

namespace {

bool isWithin(const ScanFacts *inner, const ScanFacts &outer) {
  while (inner && inner != &outer)
    inner = inner->outer;
  return inner != nullptr;
}

/// Replaces each step-dependent placeholder by what `map` returns for it.
class Substitution : public GraphRewriter {
public:
  explicit Substitution(TensorMap map) : map_(std::move(map)) {}

private:
  bool stopsAt(const Node &node) const override { return !(node.dependence & OnStep); }
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    return operands.empty() ? map_(tensor) : reapply(nodeOf(tensor), std::move(operands));
  }

  TensorMap map_;
};

} // namespace

StateFlow::StateFlow(Statements &statements) {
  index(statements, nullptr);
  markStates(statements);
  for (ScanFacts &facts : scans_)
    findTracks(facts);
}

void StateFlow::index(Statements &statements, ScanFacts *owner) {
  using Kind = Origin::Kind;
  for (Statement &statement : statements) {
    if (const auto *site = statement.as<Site>(); site && site->isFree()) {
      origins_[rawNode(site->result)] = {Kind::Site, owner, 0, site->isEnumerated(), site};
      if (owner && site->isEnumerated())
        owner->enumerated.push_back(site);
    } else if (auto *nest = statement.as<Nest>()) {
      const Scan &scan = nest->scan;
      ScanFacts *facts = &scans_.emplace_back(ScanFacts{&nest->scan, owner, {}});
      origins_[rawNode(scan.loop.index)] = {Kind::Index, facts};
      for (size_t i = 0; i < scan.loop.carries.size(); ++i)
        origins_[rawNode(scan.loop.carries[i].previous)] = {Kind::Carry, facts, i};
      for (size_t i = 0; i < scan.results.size(); ++i)
        origins_[rawNode(scan.results[i])] = {Kind::Result, facts, i};
      index(nest->body, facts);
    }
  }
}

const Origin *StateFlow::originOf(const Tensor &placeholder) const {
  auto found = origins_.find(rawNode(placeholder));
  return found == origins_.end() ? nullptr : &found->second;
}

void StateFlow::mark(const Tensor &placeholder) {
  if (!dependent_.try_emplace(rawNode(placeholder), placeholder).second)
    return;
  ++marks_;
  if (!independentInStep_.empty())
    independentInStep_.clear();
}

void StateFlow::markStates(const Statements &statements) {
  for (const Statement &statement : statements) {
    if (const auto *site = statement.as<Site>(); site && site->isEnumerated())
      mark(site->result);
    const auto *nest = statement.as<Nest>();
    for (size_t before = SIZE_MAX; nest && std::exchange(before, marks_) != marks_;) {
      markStates(nest->body);
      for (const Carry &carry : nest->scan.loop.carries)
        if (dependsOnState(carry.init) || dependsOnState(carry.next))
          mark(carry.previous);
      for (size_t i = 0; i < nest->scan.outputs.size(); ++i)
        if (dependsOnState(nest->scan.outputs[i]))
          mark(nest->scan.results[i]);
    }
  }
}

bool StateFlow::dependsOnState(const Tensor &tensor) {
  if (!tensor.defined())
    return false;
  auto isKnown = [&](const Node &node) {
    return !(node.dependence & OnLatent) || dependent_.contains(&node) ||
           independent_.contains(&node) || independentInStep_.contains(&node);
  };
  auto isDependent = [&](const Tensor &x) { return dependent_.contains(rawNode(x)); };
  for (const Tensor &next : topologicalOrder({&tensor, 1}, isKnown))
    (std::ranges::any_of(rawNode(next)->operands, isDependent) ? dependent_
     : dependsOnStep(next)                                     ? independentInStep_
                                                               : independent_)
        .try_emplace(rawNode(next), next);
  return isDependent(tensor);
}

/// Finds which of a scan's own states and carries `root` depends on, looking through inner scans.
StateFlow::Sources StateFlow::sourcesOf(const Tensor &root, const ScanFacts &facts) {
  Sources sources;
  std::unordered_set<const Node *> seen;
  auto skip = [&](const Node &node) { return !(node.dependence & OnStep) || seen.contains(&node); };
  for (std::vector<Tensor> roots{root}; !roots.empty();)
    for (const Tensor &tensor : topologicalOrder(std::exchange(roots, {}), skip)) {
      seen.insert(rawNode(tensor));
      const Origin *origin = originOf(tensor);
      if (!origin || !isWithin(origin->owner, facts))
        continue;
      const Scan &scan = *origin->owner->scan;
      if (origin->kind == Origin::Kind::Site)
        sources.hasOwnState |= origin->isTracked;
      else if (origin->kind == Origin::Kind::Result)
        roots.push_back(scan.outputs[origin->position]);
      else if (origin->kind == Origin::Kind::Carry && origin->owner == &facts)
        sources.carries.push_back(origin->position);
      else if (origin->kind == Origin::Kind::Carry)
        roots.insert(roots.end(), {scan.loop.carries[origin->position].init,
                                   scan.loop.carries[origin->position].next});
    }
  return sources;
}

void StateFlow::findTracks(ScanFacts &facts) {
  const Scan &scan = *facts.scan;
  const std::vector<Carry> &carries = scan.loop.carries;
  // For each carry, the number of steps whose states its next value depends on.
  std::vector<int64_t> memories(carries.size());
  auto memoryOf = [&](const Sources &sources) {
    int64_t memory = sources.hasOwnState;
    for (size_t carry : sources.carries)
      memory = std::max(memory, memories[carry] > 0 ? memories[carry] + 1 : 0);
    return memory;
  };
  std::vector<Sources> sources;
  for (const Carry &carry : carries)
    sources.push_back(sourcesOf(carry.next, facts));
  for (bool grew = true; std::exchange(grew, false);)
    for (size_t i = 0; i < carries.size(); ++i) {
      grew |= std::exchange(memories[i], memoryOf(sources[i])) != memories[i];
      if (memories[i] > std::ssize(carries))
        throw Error(ErrorKind::Intractable,
                    "a carry of the scan depends both on an enumerated site and on itself, and so "
                    "on every earlier state; carry the last few states only, and skip steps with a "
                    "mask on their sites",
                    scan.location);
    }
  for (size_t i = 0; i < carries.size(); ++i) {
    origins_.at(rawNode(carries[i].previous)).isTracked = memories[i] > 0;
    facts.memory = std::max(facts.memory, memories[i]);
  }
  for (size_t i = 0; i < scan.outputs.size(); ++i) {
    int64_t memory = memoryOf(sourcesOf(scan.outputs[i], facts));
    origins_.at(rawNode(scan.results[i])).isTracked = memory > 0;
    facts.memory = std::max(facts.memory, memory);
  }
}

Tensor StateFlow::definitionOf(const Tensor &placeholder) {
  if (auto found = definitions_.find(rawNode(placeholder)); found != definitions_.end())
    return found->second;
  const Origin &origin = *originOf(placeholder);
  if (dependsOnState(placeholder)) {
    defineRecurrences(*origin.owner);
    return definitions_.at(rawNode(placeholder));
  }
  const ScanFacts *holder =
      origin.kind == Origin::Kind::Result ? origin.owner->outer : origin.owner;
  Scan &scan = *holder->scan;
  Tensor stacked = scan.addOutput(placeholder);
  origins_[rawNode(stacked)] = {Origin::Kind::Result, holder, scan.outputs.size() - 1};
  return definitions_[rawNode(placeholder)] = stacked[scan.loop.index];
}

/// Defines the carries and results that depend on states, but only on those from outside the scan.
void StateFlow::defineRecurrences(const ScanFacts &facts) {
  auto isRecurrent = [&](const Tensor &placeholder) {
    return dependsOnState(placeholder) && !originOf(placeholder)->isTracked;
  };
  std::function<Tensor(const Tensor &)> openLeaf;
  Substitution open([&](const Tensor &leaf) { return openLeaf(leaf); });
  openLeaf = [&](const Tensor &leaf) {
    const Origin *origin = originOf(leaf);
    if (!origin || origin->kind == Origin::Kind::Index)
      return leaf;
    bool isResult = origin->kind == Origin::Kind::Result;
    if ((isResult ? origin->owner->outer : origin->owner) != &facts)
      return leaf;
    return !isResult && isRecurrent(leaf) ? leaf : open(definitionOf(leaf));
  };

  const Scan &scan = *facts.scan;
  Loop loop{scan.loop.length, scan.loop.index, {}};
  for (const Carry &carry : scan.loop.carries)
    if (isRecurrent(carry.previous))
      loop.carries.push_back({carry.previous, carry.init, open(carry.next)});
  StepStacker stack(loop);
  for (const Carry &carry : loop.carries)
    definitions_[rawNode(carry.previous)] = stack.expanded(carry.previous)[loop.index];
  for (size_t i = 0; i < scan.results.size(); ++i)
    if (Tensor result = scan.results[i]; isRecurrent(result))
      definitions_[rawNode(result)] = stack.expanded(open(Tensor(scan.outputs[i])));
}

} // namespace ppl::ir
