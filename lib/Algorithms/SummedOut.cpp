#include "Algorithms/SummedOut.h"

#include "Algorithms/Particle.h"
#include "Distributions/Noise.h"
#include "Effects/ControlFlow/ScanRecorder.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Effects/Site.h"
#include "JIT/Survey/Survey.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>

namespace ppl::detail {

namespace {

/// While alive, leaves what a chain computes from its steps alone to the compiler, as a pass does.
/// It would otherwise become tables of constants.
Deferral deferSteps() { return Deferral(!ScanRecorder::current()->kept().empty()); }

/// Enumeration reads what a scan computes from no state through new results of that scan. This
/// rewriter puts the stacked steps in their place.
class ResultFiller : public Batcher {
public:
  explicit ResultFiller(const ir::Statements &statements) : Batcher({}, OnLatent) {
    fill(statements);
  }

private:
  void fill(const ir::Statements &statements) {
    const ScanRecorder &recorder = *ScanRecorder::current();
    for (const ir::Statement &statement : statements) {
      if (const auto *input = statement.as<ir::Input>())
        replace(input->placeholder, noise::uniform(input->placeholder.shape()));
      const auto *nest = statement.as<ir::Nest>();
      if (!nest)
        continue;
      fill(nest->body);
      const ir::Scan &scan = nest->scan;
      StepStacker &stack = *recorder.kept()[recorder.positionOf(scan.loop.index)].stacker;
      for (size_t i = 0; i < scan.results.size(); ++i)
        replace(scan.results[i], stack.expanded((*this)(scan.outputs[i])));
    }
  }
};

void eraseSites(const ir::Statements &statements, std::set<std::string> &names) {
  for (const ir::Statement &statement : statements)
    if (const auto *nest = statement.as<ir::Nest>())
      eraseSites(nest->body, names);
    else if (const auto *site = statement.as<ir::Site>())
      names.erase(site->name);
}

} // namespace

Tensor SummedOut::open(const Message &site) {
  Tensor value = ScanRecorder::current()->unknown(site.fn.dtype(), site.fn.shape());
  states_.add(value);
  open_.insert(tracedName(site));
  return value;
}

void SummedOut::close() {
  for (bool grew = !open_.empty(); std::exchange(grew, false);)
    for (const KeptScan &scan : ScanRecorder::current()->kept()) {
      grew |= states_.addCarries(scan.loop);
      for (size_t i = 0; i < scan.results.size(); ++i)
        if (!reads(scan.results[i]) && reads(scan.outputs[i])) {
          states_.add(scan.results[i]);
          grew = true;
        }
    }
  if (Recording *recording = Recording::current())
    std::erase_if(recording->undecided, [&](const Tensor &holds) { return reads(holds); });
}

ir::Statements SummedOut::statementsOf(const Trace &terms, bool scales) const {
  const ScanRecorder &recorder = *ScanRecorder::current();
  ir::Statements all;
  for (const Message &node : terms) {
    if (!hasTerm(node))
      continue;
    ir::Statements *body = &all;
    for (size_t depth = 0; isLooped(node) && depth < node.steps.size(); ++depth) {
      const Tensor &step = node.steps[depth];
      const ir::Nest *last = body->empty() ? nullptr : body->back().as<ir::Nest>();
      if (!last || rawNode(last->scan.loop.index) != rawNode(step))
        body->emplace_back(ir::Nest{scanOf(recorder.kept()[recorder.positionOf(step)]), {}});
      body = &body->back().as<ir::Nest>()->body;
    }
    ir::Site site = siteOf(node);
    if (!scales)
      site.scales = {};
    site.enumerate = open_.contains(node.name);
    if (site.enumerate)
      site.given = {};
    body->emplace_back(std::move(site));
  }
  return all;
}

Data SummedOut::ask(const Trace &terms, ir::Query query) const {
  Data values;
  if (open_.empty())
    return values;
  const Deferral defer = deferSteps();
  const ir::Statements answer = ir::queryStatements(statementsOf(terms, /*scales=*/false), query);
  ResultFiller fill(answer);
  for (const ir::Statement &statement : answer)
    if (const auto *output = statement.as<ir::Output>()) {
      const Message &site = terms[output->name];
      const Tensor value = fill(output->value);
      values.set(site.name, isLooped(site) ? atSteps(site, value) : value);
    }
  return values;
}

Data SummedOut::draw(const Trace &terms) const {
  const Data states = ask(terms, ir::Query::Draw);
  return stackSites(terms, [&](const Message &site) {
    return states.contains(site.name) ? expand(states.given(site.name), site.fn.shape()) : Tensor();
  });
}

Data SummedOut::pointwise(const Trace &terms) const {
  const Data filtered = ask(terms, ir::Query::Pointwise);
  Data inPlates;
  for (const std::string &name : filtered.keys())
    inPlates.set(name, reshape(filtered.given(name), plateShape(terms[name])));
  return inPlates;
}

SummedOut::Total SummedOut::total(const Trace &terms) const {
  Total total;
  if (open_.empty())
    return total;
  const Deferral defer = deferSteps();
  ir::Statements summed = ir::enumerateStatements(statementsOf(terms, /*scales=*/true));
  ResultFiller fill(summed);
  total.log = fill(summed.back().as<ir::Site>()->own);
  summed.pop_back();

  for (const ir::Statement &statement : summed)
    if (const auto *stated = statement.as<ir::Check>()) {
      ir::Check check = *stated;
      check.holds = fill(check.holds);
      check.value = fill(check.value);
      if (!check.holds.isAbstract() && !check.value.isAbstract())
        check.enforce();
      else if (Recording *recording = Recording::current())
        recording->undecided.push_back(check.holds);
    }
  for (const Message &node : terms)
    total.sites.insert(node.name);
  eraseSites(summed, total.sites);
  return total;
}

} // namespace ppl::detail
