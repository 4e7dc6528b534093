//   %p = ppl.sample "p" from Beta(%a, %b)
//   ppl.sample "y" from Bernoulli(%p) observed(%y)
//     =>    ppl.factor "p" (log p(%m) + log p(%y | %m) - log p(%m | %y)), at the posterior mean %m

#include "Bridge/StatementTree.h"
#include "Dialect/PPL/IR/SiteShapes.h"
#include "Dialect/PPL/Transforms/Handlers/HandlerPass.h"
#include "Dialect/PPL/Transforms/SiteDensity.h"
#include "Distributions/Conjugacy.h"
#include "Distributions/Families/SiteFamilies.h"
#include "ppl/Tensor/Operations.h"

#include <unordered_set>

namespace ppl::ir {

namespace {

core::ScoredValue scoredValueOf(const Site &site) {
  Tensor scale;
  for (const Tensor &next : site.scales)
    scale = scale.defined() ? scale * next : next;
  if (site.kind == Site::Kind::Factor)
    return {site.name, site.location, core::Unit(site.own), zeros(site.own.shape() + Shape{0}),
            scale,     site.mask()};
  return {site.name, site.location, site.fn, site.isFree() ? site.result : site.given,
          scale,     site.mask()};
}

class Collapser {
public:
  explicit Collapser(const std::function<bool(const Site &)> &isChosen) : isChosen_(isChosen) {}

  Statements run(Statements statements) {
    Statements kept;
    for (Statement &statement : statements) {
      const auto *site = statement.as<Site>();
      if (site && isChosen_(*site)) {
        dependent_.insert(core::rawNode(site->result));
        latents_.push_back(*site);
      } else if (!isDependent(statement)) {
        kept.push_back(std::move(statement));
      } else if (!site || site->isFree() || site->subtracted) {
        throw Error(ErrorKind::NotConjugate,
                    "only observed sites outside any scan can depend on a latent that is collapsed",
                    site ? site->location : Location())
            .atSite(site ? site->name : "");
      } else if (site->kind != Site::Kind::Deterministic) {
        others_.push_back(*site);
      }
    }
    if (!latents_.empty())
      addFactor(kept);
    return kept;
  }

private:
  bool isDependent(const Statement &statement) {
    auto isMarked = [&](const Tensor &x) { return dependent_.contains(core::rawNode(x)); };
    std::vector<Tensor> roots = tensorsOf(statement);
    for (const Tensor &tensor : core::topologicalOrder(
             roots, [&](const core::Node &node) { return !seen_.insert(&node).second; }))
      if (llvm::any_of(core::rawNode(tensor)->operands, isMarked))
        dependent_.insert(core::rawNode(tensor));
    llvm::append_range(held_, roots);
    return llvm::any_of(roots, isMarked);
  }

  void addFactor(Statements &statements) {
    auto latents = llvm::map_to_vector(latents_, scoredValueOf);
    auto others = llvm::map_to_vector(others_, scoredValueOf);
    core::Batcher atPoints({}, core::OnLatent);
    Tensor marginal = 0.0;
    for (auto [latent, conjugate] : llvm::zip(latents, core::conjugates(latents, others))) {
      atPoints.replace(latent.value, conjugate.point);
      marginal -= sum(conjugate.logPosterior);
    }
    for (const Site &site : llvm::concat<Site>(latents_, others_)) {
      SiteDensity density = expandSite(site);
      for (Check &check : density.checks)
        if (!isDependent(check))
          statements.emplace_back(std::move(check));
      core::ScoredValue scored = scoredValueOf(site);
      Tensor terms = expand(atPoints(density.terms), termShape(site));
      if (scored.mask.defined())
        terms = where(scored.mask, terms, 0.0);
      marginal += sum(scored.scale.defined() ? scored.scale * terms : terms);
    }
    statements.emplace_back(Site{.kind = Site::Kind::Factor,
                                 .name = latents_[0].name,
                                 .location = latents_[0].location,
                                 .own = marginal});
  }

  const std::function<bool(const Site &)> &isChosen_;
  std::vector<Site> latents_;
  std::vector<Site> others_;
  std::unordered_set<const core::Node *> dependent_;
  std::unordered_set<const core::Node *> seen_;
  /// Keeps the nodes in `dependent_` and `seen_` alive, so that their addresses are not reused.
  std::vector<Tensor> held_;
};

} // namespace

#define GEN_PASS_DEF_COLLAPSE
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

class CollapsePass : public HandlerPass<impl::CollapseBase<CollapsePass>> {
public:
  using HandlerPass::HandlerPass;

private:
  std::string findMisuse() const override {
    return strict && sites.empty() ? "needs sites=NAME" : "";
  }

  void apply(ModelOp model) override {
    if (strict)
      requireSites(model, *sites, "latent site outside a scan", [&](mlir::Operation *op) {
        auto site = llvm::dyn_cast<SampleOp>(op);
        return site && !site.getObserved() && !site.getReplayed() && op->getParentOp() == model;
      });
    std::function<bool(const Site &)> isChosen = [&](const Site &site) {
      return site.kind == Site::Kind::Sample && site.isFree() &&
             llvm::is_contained(sites, site.name);
    };
    rewriteStatements(model,
                      [&](Statements all) { return Collapser(isChosen).run(std::move(all)); });
  }
};

} // namespace
} // namespace ppl::ir
