#include "Dialect/PPL/Transforms/Enumeration/Enumerator.h"

#include "Dialect/PPL/IR/SiteShapes.h"
#include "Dialect/PPL/Transforms/Enumeration/Moment.h"
#include "Dialect/PPL/Transforms/Enumeration/Reports.h"
#include "Dialect/PPL/Transforms/SiteDensity.h"
#include "Distributions/Guards.h"
#include "Distributions/Supports/Constraints.h"
#include "ppl/Distributions/Description.h"
#include "ppl/Distributions/Families.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::ir {

using namespace ppl::detail;

namespace {

/// Drops a param's scales and masks, which matter only to --ppl-lift and may depend on a state.
Site withoutWeights(Site param) {
  param.scales = param.masks = {};
  return param;
}

bool isTrial(const Site &site) {
  return site.kind == Site::Kind::Sample && sameRule(site.fn.support(), boolean);
}

class Enumerator {
public:
  explicit Enumerator(Statements statements) : statements_(std::move(statements)) {
    visit(statements_, all_.outside());
    all_.addTracks();
  }

  Statements answer(Query query) {
    Statements result = keep(statements_);
    report(all_, query == Query::Pointwise ? factors_ : copies_, query, result);
    return result;
  }

  Statements run(Query query) {
    FactorGraph::Total total = all_.graph.total();
    Statements result = keep(statements_);
    std::ranges::move(spreadChecks_, std::back_inserter(result));
    for (const auto &[site, check] : total.checks)
      result.emplace_back(
          Check{check.kind, check.statement, site, check.location, check.holds, check.value});
    if (!copies_.empty())
      result.emplace_back(Site{.kind = Site::Kind::Factor,
                               .name = "sum over " + copies_.front().site->name +
                                       (copies_.size() > 1 ? ", ..." : ""),
                               .location = copies_.front().site->location,
                               .own = total.log});
    report(all_, query == Query::Pointwise ? factors_ : copies_, query, result);
    return result;
  }

private:
  /// A site's contribution to the sum over states, and in `rest` the statements that replace it.
  struct Term {
    GatedLog weight;
    Tensor chance;
    Tensor scale;
    std::vector<Check> checks;
    Statements rest;
  };

  bool dependsOnState(const Tensor &tensor) { return all_.flow.dependsOnState(tensor); }
  bool readsState(const Statement &statement) {
    return std::ranges::any_of(tensorsOf(statement),
                               [&](const Tensor &tensor) { return dependsOnState(tensor); });
  }

  /// The site's term, or null unless the site is scored and is enumerated or reads a state.
  const Term *termOf(const Site &site) {
    auto [entry, isNew] = terms_.try_emplace(&site);
    bool isScored = site.kind == Site::Kind::Sample || site.kind == Site::Kind::Factor;
    if (isNew && isScored && (site.isEnumerated() || readsState(site)))
      entry->second = makeTerm(site);
    return entry->second ? &*entry->second : nullptr;
  }

  Term makeTerm(const Site &site) {
    if (site.subtracted)
      throw Error(ErrorKind::Unsupported,
                  "a site of a guide cannot be summed out, or depend on one "
                  "that is; give it a value, or enumerate in the model");
    Term term;
    if (site.isFree() && !site.isEnumerated())
      term.rest.emplace_back(flatSite(site));
    SiteDensity density = expandSite(site, [&](const Tensor &x) { return dependsOnState(x); });
    Tensor mask = site.mask();
    const bool hasStandIn = site.isEnumerated() && mask.defined();
    // No NaN of such a site reaches the density, so it needs the checks that others do without.
    if (hasStandIn)
      for (const Requirement &own : site.fn.requirements(mask))
        if (own.onlyNan && dependsOnLatent(own.holds))
          density.checks.push_back({own.kind(), own.statement(), site.name, site.location,
                                    own.holds, own.value, own.eventRank});
    for (Check &check : density.checks)
      if (dependsOnState(check.holds) || dependsOnState(check.value))
        term.checks.push_back(std::move(check));
      else
        term.rest.emplace_back(std::move(check));

    Tensor terms =
        expand(isTrial(site) ? withOneLogarithm(density.terms) : density.terms, termShape(site));
    if (hasStandIn) {
      // As in Pyro, a masked site keeps its term, which must sum to 1 even for invalid parameters.
      // Those fail a check unless they are masked, so the term need not vary as the mask does.
      if (Tensor valid = conjunction(site.fn.requirements()); valid.defined())
        terms = where(valid, terms, 0.0 - log(Tensor(all_.supportOf(site).size(0))));
    } else if (mask.defined()) {
      terms = where(mask, terms, 0.0);
    }
    term.weight = splitZeros(terms, [&](const Tensor &x) {
      const Origin *origin = all_.flow.originOf(x);
      return origin && origin->site && origin->site->isEnumerated() && isTrial(*origin->site);
    });
    if (site.kind == Site::Kind::Sample && site.fn.support().isDiscrete())
      term.chance = chanceIn(terms);
    for (const Tensor &scale : site.scales)
      term.scale = term.scale.defined() ? term.scale * scale : scale;
    return term;
  }

  /// Replaces a latent site, whose density has moved into the sum, by one with a flat density.
  Site flatSite(const Site &site) {
    Constraint support = site.fn.support();
    Site flat{.name = site.name,
              .location = site.location,
              .plates = site.plates,
              .unexpanded = site.unexpanded,
              .support = support,
              .result = site.result};
    if (site.fn.point() || support.isDiscrete())
      throw Error(ErrorKind::DiscreteLatent,
                  "the site depends on an enumerated one, and is neither continuous nor enumerated "
                  "itself; mark it too, or give it a value first");
    flat.fn = ImproperUniform(support, site.fn.batchShape(), site.fn.eventShape());
    if (readsState(flat))
      throw Error(ErrorKind::Unsupported,
                  "the support of the site depends on an enumerated site, so no one set of "
                  "coordinates serves all states; give it a fixed support");
    return flat;
  }

  void visit(const Statements &statements, Moment &moment) {
    for (const Statement &statement : statements) {
      if (const auto *site = statement.as<Site>()) {
        LocationScope scope(site->location);
        try {
          if (const Term *term = termOf(*site))
            addTerm(*site, *term, moment);
        } catch (Error &error) {
          error.atSite(site->name, site->location);
          throw;
        }
      } else if (const auto *check = statement.as<Check>(); check && readsState(statement)) {
        addCheck(*check, moment);
      } else if (const auto *nest = statement.as<Nest>()) {
        for (Moment *step : moment.stepsOf(nest->scan)) {
          path_.push_back(step);
          visit(nest->body, *step);
          path_.pop_back();
        }
      }
    }
  }

  void addTerm(const Site &site, const Term &term, Moment &moment) {
    for (const Check &check : term.checks)
      addCheck(check, moment);
    std::vector<std::optional<AxisId>> plates = all_.platesOf(site, term.weight.log.shape());
    Factor factor{site.name, site.location, moment.platesWith(plates), {}, {}};
    factor.table.log = tabulate(moment(term.weight.log), plates);
    if (term.weight.gate.defined())
      factor.table.gate = tabulate(moment(term.weight.gate), plates);
    if (term.chance.defined())
      factor.table.chance = tabulate(moment(term.chance), plates);
    if (term.scale.defined())
      factor.scale = moment(term.scale).named.value;
    if (site.isEnumerated()) {
      copies_.push_back({&site, moment.variableOf(site), path_, plates});
      // If the site's term is the same in all its states, give it their axis so that each counts.
      Tensor each = zeros(all_.graph.shapeOf({copies_.back().variable}));
      if (!factor.table.log.has(copies_.back().variable))
        factor.table = multiply(factor.table, {{{copies_.back().variable}, each}, {}});
    }
    all_.graph.addFactor(std::move(factor));
    factors_.push_back({&site, {}, path_, plates});
  }

  /// Turns a site's terms into a table whose axes are named by its states and plates.
  Named tabulate(const Spread &terms, const std::vector<std::optional<AxisId>> &plates) {
    for (const TrackedAxis &own : terms.plates)
      if (plates[own.axis] != own.tag)
        throw Error(ErrorKind::Intractable,
                    fmt::format("the site depends on the enumerated site '{}', but not element by "
                                "element in its plate '{}', which declares them independent; move "
                                "the site into that plate, or loop over the plate",
                                all_.graph.variable(own.origin).site,
                                all_.graph.plateName(own.tag)));
    AxisIds axes = terms.named.axes;
    for (std::optional<AxisId> plate : plates)
      if (plate)
        axes.push_back(*plate);
    all_.graph.checkSize(axes);
    return name(reshape(terms.named.value, all_.graph.shapeOf(axes)), axes);
  }

  /// A check must hold in every state, so its tensors gain the axes of the states that they read.
  void addCheck(Check check, Moment &moment) {
    int64_t rank = std::max(check.holds.rank(), check.value.rank() - check.eventRank);
    Named holds = moment(padAfter(check.holds, 0, rank)).named;
    Named value = moment(padAfter(check.value, 0, rank + check.eventRank)).named;
    AxisIds axes = unite(holds.axes, value.axes);
    check.holds = align(holds, axes);
    check.value = align(value, axes);
    check.stepNames = nullptr;
    spreadChecks_.emplace_back(std::move(check));
  }

  /// The statements that remain once all that depends on a state is removed.
  Statements keep(const Statements &statements) {
    Statements kept;
    for (const Statement &statement : statements) {
      const auto *site = statement.as<Site>();
      if (const Term *term = site ? termOf(*site) : nullptr)
        kept.insert(kept.end(), term->rest.begin(), term->rest.end());
      else if (const auto *nest = statement.as<Nest>())
        keepScan(*nest, kept);
      else if (site && site->kind == Site::Kind::Param)
        kept.emplace_back(withoutWeights(*site));
      else if (!readsState(statement))
        kept.push_back(statement);
      else if (!statement.as<Check>() && !(site && site->kind == Site::Kind::Deterministic))
        throw Error(ErrorKind::BadProgram,
                    "only sites and checks can depend on a site that is summed out");
    }
    return kept;
  }

  void keepScan(const Nest &nest, Statements &kept) {
    Nest rest{nest.scan, keep(nest.body)};
    Scan &scan = rest.scan;
    std::erase_if(scan.loop.carries,
                  [&](const Carry &own) { return dependsOnState(own.previous); });
    std::erase_if(scan.outputs, [&](const Tensor &output) { return dependsOnState(output); });
    std::erase_if(scan.results, [&](const Tensor &result) { return dependsOnState(result); });
    if (!rest.body.empty() || !scan.outputs.empty())
      kept.emplace_back(std::move(rest));
  }

  Statements statements_;
  Unfolding all_{statements_};
  std::unordered_map<const Site *, std::optional<Term>> terms_;
  std::vector<const Moment *> path_;
  /// One for each variable, and one for each factor of the graph.
  std::vector<SiteCopy> copies_, factors_;
  Statements spreadChecks_;
};

} // namespace

Statements enumerateStatements(Statements statements, Query query) {
  return Enumerator(std::move(statements)).run(query);
}

Statements queryStatements(Statements statements, Query query) {
  return Enumerator(std::move(statements)).answer(query);
}

} // namespace ppl::ir
