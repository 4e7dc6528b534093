#include "Distributions/Conjugacy.h"

#include "Distributions/Arguments.h"
#include "Distributions/Axes.h"
#include "Distributions/Families/Wrappers.h"
#include "Tensor/Derivatives/Adjoint.h"
#include "Tensor/Graph/Primitive.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Distributions/Families.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_set>
#include <utility>

namespace ppl::detail {

namespace {

/// Bounds the recursion on the expression for a parameter.
constexpr int deepestParameter = 64;

/// A site without its wrappers, with a weight for each element of the family's own batch.
struct Core {
  explicit Core(const ScoredValue &site) : fn(site.fn) {
    weight = site.scale.defined() ? site.scale : 1.0;
    if (site.mask.defined())
      weight = where(site.mask, weight, 0.0);
    Shape batch = site.value.shape().dropLast(fn.eventRank());
    weight =
        expand(weight, broadcastShapes(broadcastShapes(weight.shape(), batch), fn.batchShape()));
    isMasked = site.mask.defined();
    for (description = fn.describe(); &withoutWrappers(fn) != &fn; description = fn.describe()) {
      Distribution base = std::get<Distribution>(description.arguments[0].value);
      Shape inner = fn.eventShape().dropLast(base.eventRank());
      weight = expand(withTrailingAxes(weight, inner.rank()), weight.shape() + inner);
      if (Tensor mask = parameter("mask"); mask.defined()) {
        weight = where(mask, weight, 0.0);
        isMasked = true;
      }
      fn = base;
    }
  }

  /// The tensor argument of this name, or an undefined tensor if there is none.
  Tensor parameter(std::string_view name) const {
    for (const Argument &argument : description.arguments)
      if (const auto *tensor = std::get_if<Tensor>(&argument.value);
          tensor && argument.name == name)
        return *tensor;
    return {};
  }

  Distribution fn;
  Description description;
  Tensor weight;
  bool isMasked;
};

std::vector<Tensor> tensorsOf(const ScoredValue &site) {
  std::vector<Tensor> tensors;
  collectTensors(site.fn.describe(), tensors);
  for (const Tensor &other : {site.scale, site.mask})
    if (other.defined())
      tensors.push_back(other);
  return tensors;
}

/// The posterior of one latent, as two statistics that each site adds to.
class Posterior {
public:
  explicit Posterior(const ScoredValue &latent) : latent_(latent), prior_(latent) {}

  /// Returns whether any root depends on the latent, and records which tensors under them do.
  bool reaches(std::span<const Tensor> roots) {
    auto skip = [](const Node &node) { return !(node.dependence & OnLatent); };
    for (const Tensor &tensor : topologicalOrder(roots, skip))
      if (rawNode(tensor) == rawNode(latent_.value) ||
          std::ranges::any_of(rawNode(tensor)->operands,
                              [&](const Tensor &x) { return varies(x); }))
        varying_.try_emplace(rawNode(tensor), tensor);
    return std::ranges::any_of(roots, [&](const Tensor &x) { return varies(x); });
  }

  /// Adds a dependent site to the statistics. Returns false if it is not conjugate to the latent.
  bool observe(const ScoredValue &site) {
    Core core(site);
    std::string pair = fmt::format("{}-{}", prior_.fn.name(), core.fn.name());
    Tensor parameter = core.parameter(pair == "Normal-Normal"     ? "loc"
                                      : pair.starts_with("Gamma") ? "rate"
                                                                  : "probs");
    std::vector<Tensor> tensors = tensorsOf(site);
    tensors.push_back(site.value);
    if (!parameter.defined() ||
        std::ranges::count_if(tensors, [&](const Tensor &x) { return varies(x); }) != 1)
      return false;
    std::optional<Affine> x =
        varies(parameter) ? affine(parameter, deepestParameter) : std::nullopt;
    if (!x)
      return false;
    Tensor y = asReal(site.value);
    auto add = [&](size_t which, const Tensor &statistic, const Tensor &weight) {
      accumulate(statistics_[which], x->view, mulOrZero(weight, statistic));
      return true;
    };
    auto addBoth = [&](const Tensor &first, const Tensor &second) {
      return add(0, first, core.weight) && add(1, second, core.weight);
    };
    Tensor slope = x->slope.defined() ? x->slope : 1.0;
    if (pair == "Normal-Normal") {
      Tensor ratio = slope / core.parameter("scale");
      return addBoth(square(ratio), ratio * (y - (x->offset.defined() ? x->offset : 0.0)) /
                                        core.parameter("scale"));
    }
    if (x->offset.defined())
      return false;
    if (pair == "Gamma-Poisson" || pair == "Gamma-Exponential")
      return pair == "Gamma-Poisson" ? addBoth(y, slope) : addBoth(1.0, slope * y);
    if (x->slope.defined())
      return false;
    if (pair == "Beta-Bernoulli" || pair == "Beta-Binomial")
      return addBoth(y, (pair == "Beta-Binomial" ? core.parameter("total_count") : 1.0) - y);
    return pair == "Dirichlet-Categorical" && keepsRows(x->view) &&
           add(0, asReal(unsqueeze(y, -1) == arange(parameter.size(-1))),
               unsqueeze(core.weight, -1));
  }

  Conjugate result() const {
    auto [posterior, mean] = update();
    Tensor point = detach(expand(mean, latent_.value.shape()));
    return {point,
            sumOfLast(posterior.logDensity(point), latent_.fn.eventRank() - posterior.eventRank())};
  }

private:
  /// slope * view + offset, where the view only picks and repeats elements of the latent. An
  /// undefined slope is 1, and an undefined offset 0.
  struct Affine {
    Tensor view;
    Tensor slope;
    Tensor offset;
  };

  bool varies(const Tensor &x) const { return varying_.contains(rawNode(x)); }

  std::optional<Affine> affine(const Tensor &x, int depth) const {
    const Node &node = nodeOf(x);
    if (node.operands.empty())
      return Affine{x, {}, {}};
    size_t at = std::ranges::find_if(node.operands, [&](const Tensor &y) { return varies(y); }) -
                node.operands.begin();
    std::optional<Affine> inner = depth > 0 ? affine(node.operands[at], depth - 1) : std::nullopt;
    if (!inner ||
        std::ranges::count_if(node.operands, [&](const Tensor &y) { return varies(y); }) > 1)
      return std::nullopt;
    // Applies this node with a slope or an offset in place of the operand that varies.
    auto with = [&](const Tensor &part) {
      std::vector<Tensor> operands = node.operands;
      operands[at] = expand(part, node.operands[at].shape());
      return reapply(node, operands);
    };
    auto withAny = [&](const Tensor &part) { return part.defined() ? with(part) : part; };
    Tensor slope = inner->slope.defined() ? inner->slope : 1.0;
    if (node.op->kind == OpKind::View || (node.op == Op::Gather && at == 0) ||
        (node.op == Op::Cast && node.dtype == DType::Real))
      return Affine{with(inner->view), withAny(inner->slope), withAny(inner->offset)};
    if (node.op == Op::Neg || node.op == Op::Mul || (node.op == Op::Div && at == 0))
      return Affine{inner->view, with(slope), withAny(inner->offset)};
    if (node.op == Op::Add || node.op == Op::Sub)
      return Affine{inner->view, node.op == Op::Sub && at == 1 ? -slope : inner->slope,
                    with(inner->offset.defined() ? inner->offset : 0.0)};
    return std::nullopt;
  }

  /// Whether each row of a view is a whole row of the latent.
  static bool keepsRows(const Tensor &view) {
    for (const Node *node = &nodeOf(view); !node->operands.empty();
         node = &nodeOf(node->operands[0])) {
      const Tensor &from = node->operands[0];
      int64_t last = node->shape.rank() - 1;
      if (last < 0 || from.rank() == 0 || !compatible(from.size(-1), node->shape[-1]) ||
          (node->op == Op::Transpose && node->attributes.back() != last) ||
          (node->op == Op::Gather &&
           (node->attributes[0] == last || !isStaticOne(node->operands[1].size(-1)))))
        return false;
    }
    return true;
  }

  /// Adds each term to the element of the latent that the view has in its place.
  void accumulate(Tensor &total, const Tensor &view, const Tensor &terms) const {
    Shape shape = broadcastShapes(view.shape(), terms.shape());
    Adjoint sums = derivatives::pullBack({expand(view, shape)}, {Adjoint{expand(terms, shape)}},
                                         {latent_.value})[0]
                       .value_or(Adjoint{0.0});
    total = total + sums.selected();
  }

  /// The posterior, and its mean. A scale on the prior is a power of its density.
  std::pair<Distribution, Tensor> update() const {
    std::string_view family = prior_.fn.name();
    Tensor weight = withTrailingAxes(prior_.weight, prior_.fn.eventRank());
    auto shape = [&](const char *name, size_t which) {
      Tensor prior = prior_.parameter(name);
      return (latent_.scale.defined() ? weight * (prior - 1) + 1 : prior) + statistics_[which];
    };
    if (prior_.isMasked)
      throw Error(ErrorKind::NotConjugate,
                  "a masked latent has no prior to integrate; put the mask outside the collapse");
    if (family == "Beta") {
      Tensor a = shape("concentration1", 0);
      Tensor b = shape("concentration0", 1);
      return {Beta(a, b), a / (a + b)};
    }
    if (family == "Gamma") {
      Tensor a = shape("concentration", 0);
      Tensor rate = weight * prior_.parameter("rate") + statistics_[1];
      return {Gamma(a, rate), a / rate};
    }
    if (family == "Dirichlet") {
      Tensor a = shape("concentration", 0);
      return {Dirichlet(a), a / sum(a, -1, {.keepDims = true})};
    }
    if (family != "Normal")
      throw Error(ErrorKind::NotConjugate,
                  fmt::format("a latent that is collapsed must be Beta, Dirichlet, Gamma or "
                              "Normal, but this is {}; move it out of the collapse",
                              family));
    Tensor precision = weight / square(prior_.parameter("scale"));
    Tensor total = precision + statistics_[0];
    Tensor mean = (precision * prior_.parameter("loc") + statistics_[1]) / total;
    return {Normal(mean, 1 / sqrt(total)), mean};
  }

  const ScoredValue &latent_;
  Core prior_;
  std::unordered_map<const Node *, Tensor> varying_;
  std::array<Tensor, 2> statistics_{0.0, 0.0};
};

[[noreturn]] void reject(const ScoredValue &site, const std::string &cause) {
  throw Error(ErrorKind::NotConjugate, cause, site.location).atSite(site.site);
}

} // namespace

std::vector<Conjugate> conjugates(std::span<const ScoredValue> latents,
                                  std::span<const ScoredValue> others) {
  std::vector<Conjugate> results;
  std::vector<const ScoredValue *> parents(others.size());
  for (const ScoredValue &latent : latents) {
    Posterior posterior(latent);
    for (const ScoredValue &other : latents)
      if (posterior.reaches(tensorsOf(other)))
        reject(other,
               fmt::format(
                   "the latent depends on '{}', which is collapsed too; collapse only one of them",
                   latent.site));
    for (size_t i = 0; i < others.size(); ++i) {
      const ScoredValue &site = others[i];
      LocationScope scope(site.location);
      std::vector<Tensor> tensors = tensorsOf(site);
      tensors.push_back(site.value);
      if (!posterior.reaches(tensors))
        continue;
      if (const ScoredValue *first = std::exchange(parents[i], &latent))
        reject(site,
               fmt::format("the site depends on both '{}' and '{}', and only one can be collapsed",
                           first->site, latent.site));
      if (!posterior.observe(site))
        reject(site, fmt::format("{} is not conjugate to '{}', which is {}, in this way. The pairs "
                                 "are Beta with the probs of Bernoulli or Binomial, Dirichlet with "
                                 "those of Categorical, Gamma with a multiple of the rate of "
                                 "Poisson or Exponential, and Normal with an affine loc of Normal",
                                 withoutWrappers(site.fn).name(), latent.site,
                                 withoutWrappers(latent.fn).name()));
    }
    try {
      LocationScope scope(latent.location);
      results.push_back(posterior.result());
    } catch (Error &error) {
      error.atSite(latent.site, latent.location);
      throw;
    }
  }
  return results;
}

} // namespace ppl::detail
