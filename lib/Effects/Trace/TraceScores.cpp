// The log probabilities of a Trace.

#include "Effects/ControlFlow/ScanRecorder.h"
#include "Effects/ScoreWarning.h"
#include "Effects/Trace/TraceNodes.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Tensor/Elementwise.h"
#include "ppl/Tensor/Reductions.h"

namespace ppl {

using detail::isScored;

namespace {

void accumulate(Tensor &total, const Tensor &term) {
  total = total.defined() ? total + term : term;
}

} // namespace

Tensor Trace::logProbSum(const SiteFilter &filter) const {
  // The graph of a score is several times the size of its site. If it depends on data alone it is
  // seldom needed, so a long trace keeps only the number, and itself as the way to the graph.
  constexpr size_t longTrace = 64;
  // A filter may tell the steps of a scan apart by their names.
  std::optional<detail::LoopedSitesShown> shown;
  if (!filter)
    shown.emplace();
  const bool forgets = size() >= longTrace && !detail::Recording::current();
  Tensor total;
  double forgottenTotal = 0;
  std::vector<const Message *> forgotten;
  for (const Message &node : nodes()) {
    if (!isScored(node) || (filter && !filter(node)))
      continue;
    if (const Nodes::Scores *kept = nodes_->scoresOf(node)) {
      accumulate(total, kept->logProbSum);
      continue;
    }
    Tensor term = detail::atSiteOf(nodes(), node, [&] { return node.logProbSum(); });
    term = detail::sumOverSteps(node, term);
    detail::checkScore(node, term);
    if (forgets && !detail::isLooped(node) && detail::nodeOf(term).dependence == detail::OnData &&
        !term.isAbstract()) {
      forgottenTotal += term.item();
      forgotten.push_back(&node);
    } else {
      accumulate(total, term);
    }
  }
  if (!forgotten.empty())
    accumulate(total, detail::makeRecipe(forgottenTotal, [owner = nodes_, forgotten] {
                 Tensor again;
                 for (const Message *node : forgotten)
                   accumulate(again, node->logProbSum());
                 return again;
               }));
  return total.defined() ? total : 0.0;
}

Tensor Trace::logProb(const Key &name) const {
  const Message &site = (*this)[name];
  const Nodes::Scores *kept = nodes_->scoresOf(site);
  return kept ? kept->logProb : site.logProb();
}

Tensor Trace::unscaledLogProb(const Key &name) const {
  const Message &site = (*this)[name];
  const Nodes::Scores *kept = nodes_->scoresOf(site);
  return kept ? kept->unscaledLogProb : site.unscaledLogProb();
}

ScoreParts Trace::scoreParts(const Key &name) const {
  const Message &site = (*this)[name];
  const Nodes::Scores *kept = nodes_->scoresOf(site);
  return kept && kept->parts ? *kept->parts : site.scoreParts();
}

void Trace::computeLogProb(const SiteFilter &filter) {
  Nodes &own = edit();
  for (const Message &site : own.inOrder) {
    if (site.type != MessageType::Sample || own.scoresOf(site) || (filter && !filter(site)))
      continue;
    Nodes::Scores scores = detail::atSiteOf(nodes(), site, [&]() -> Nodes::Scores {
      Tensor unscaled = site.unscaledLogProb();
      Tensor scaled = detail::scaledAt(site, unscaled);
      return {scaled, sum(scaled), unscaled, {}};
    });
    detail::checkScore(site, scores.logProbSum);
    own.scores[site.name] = std::move(scores);
  }
}

void Trace::computeScoreParts() {
  Nodes &own = edit();
  for (const Message &site : own.inOrder) {
    const Nodes::Scores *kept = own.scoresOf(site);
    if (site.type != MessageType::Sample || (kept && kept->parts))
      continue;
    Nodes::Scores scores = detail::atSiteOf(nodes(), site, [&]() -> Nodes::Scores {
      ScoreParts unscaled = detail::unscaledScoreParts(site);
      ScoreParts scaled = detail::scaledAt(site, unscaled);
      return {scaled.logProb, sum(scaled.logProb), unscaled.logProb, scaled};
    });
    detail::checkScore(site, scores.logProbSum);
    own.scores[site.name] = std::move(scores);
  }
}

} // namespace ppl
