#include "Algorithms/Prediction/SummedOut.h"

#include "Algorithms/Particle.h"
#include "Dialect/PPL/Transforms/Enumeration/Enumerator.h"
#include "Distributions/Noise.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Effects/Site.h"
#include "Elimination/Filter.h"
#include "JIT/Survey/Survey.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>

namespace ppl::detail {

Tensor SummedOut::open(const Message &site) {
  Tensor value = makePlaceholder(site.fn.dtype(), site.fn.shape());
  reads_.try_emplace(rawNode(value), value, true);
  open_.insert(tracedName(site));
  return value;
}

bool SummedOut::reads(const Tensor &tensor) {
  if (open_.empty() || !dependsOnLatent(tensor))
    return false;
  const Tensor &root = resolved(tensor);
  auto isSettled = [&](const Node &node) {
    return !(node.dependence & OnLatent) || reads_.contains(&node);
  };
  auto readsState = [&](const Tensor &known) {
    const auto found = reads_.find(rawNode(known));
    return found != reads_.end() && found->second.second;
  };
  for (const Tensor &next : topologicalOrder({&root, 1}, isSettled))
    reads_.try_emplace(rawNode(next), next,
                       std::ranges::any_of(rawNode(next)->operands, readsState));
  return readsState(root);
}

void SummedOut::dropChecks() {
  std::erase_if(Recording::current()->undecided, [&](const Tensor &holds) { return reads(holds); });
}

void SummedOut::sumOver(const Trace &terms) {
  trace_ = &terms;
  if (open_.empty())
    return;
  ir::Statements statements;
  for (const Message &node : terms) {
    if (!hasTerm(node))
      continue;
    ir::Site site = siteOf(node);
    site.scales = {};
    site.enumerate = open_.contains(node.name);
    if (site.enumerate)
      site.given = {};
    statements.emplace_back(std::move(site));
  }
  graph_ = ir::factorGraphOf(std::move(statements));
}

Tensor SummedOut::inPlates(const Named &tensor, const Message &site) const {
  const Shape shape = plateShape(site);
  AxisIds axes(shape.rank(), -1);
  for (AxisId plate : tensor.axes) {
    const auto frame =
        std::ranges::find(site.condIndepStack, graph_.plateName(plate), &CondIndepStackFrame::name);
    axes[shape.rank() + frame->dim.value_or(-1)] = plate;
  }
  return expand(align(tensor, axes), shape);
}

Data SummedOut::draw() const {
  Data values;
  if (open_.empty())
    return values;
  for (const auto &[variable, state] : graph_.assign(noise::uniform).values) {
    const Message &site = (*trace_)[graph_.variable(variable).site];
    const Tensor support = cast(site.fn.family().supportValues(), site.fn.dtype());
    values.set(site.name, expand(support[inPlates(state, site)], site.fn.shape()));
  }
  return values;
}

Data SummedOut::pointwise() const {
  Data terms;
  const std::vector<Named> named = filterTerms(graph_);
  for (size_t i = 0; i < named.size(); ++i)
    if (const std::string &name = graph_.factors()[i].site; named[i].defined())
      terms.set(name, inPlates(named[i], (*trace_)[name]));
  return terms;
}

} // namespace ppl::detail
