#include "Distributions/Registry.h"

#include "Distributions/Axes.h"
#include "Distributions/Families/SiteFamilies.h"
#include "Distributions/Supports/Constraints.h"
#include "Distributions/Traced.h"
#include "Tensor/Failure.h"
#include "ppl/Distributions/Families.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

namespace ppl::detail {
namespace {

/// The arguments of a description, for a builder to take by name.
class Arguments {
public:
  explicit Arguments(const Description &description) : description_(description) {
    for (const Argument &argument : description.arguments)
      if (find(argument.name) != &argument)
        fail(fmt::format("the argument '{}' is given twice", argument.name));
  }

  /// Throws if there is an argument with none of these names.
  void allow(const std::vector<std::string> &names) const {
    for (const Argument &argument : description_.arguments)
      if (std::find(names.begin(), names.end(), argument.name) == names.end())
        fail(fmt::format("there is no argument '{}'{}", argument.name,
                         suggestNearest(argument.name, names)));
  }

  bool has(std::string_view name) const { return find(name) != nullptr; }
  /// Whether the argument `first` is given. Throws unless exactly one of the two is.
  bool hasRatherThan(std::string_view first, std::string_view second) const {
    if (has(first) == has(second))
      fail(fmt::format("give exactly one of '{}' and '{}'", first, second));
    return has(first);
  }

  Tensor tensor(std::string_view name) const {
    if (const auto *number = std::get_if<int64_t>(&at(name).value))
      return *number;
    return get<Tensor>(name, "a tensor");
  }
  Tensor tensor(std::string_view name, double otherwise) const {
    return has(name) ? tensor(name) : otherwise;
  }
  Tensor tensorIfAny(std::string_view name) const { return has(name) ? tensor(name) : Tensor(); }
  Size size(std::string_view name) const {
    if (const auto *number = std::get_if<int64_t>(&at(name).value))
      return *number;
    return get<Tensor>(name, "a size");
  }
  int64_t integer(std::string_view name) const { return get<int64_t>(name, "a constant integer"); }
  Shape shape(std::string_view name) const { return get<Shape>(name, "a shape"); }
  Shape shapeOrEmpty(std::string_view name) const { return has(name) ? shape(name) : Shape(); }
  Distribution distribution(std::string_view name) const {
    return get<Distribution>(name, "a distribution");
  }
  Distribution base() const { return distribution("base"); }
  Constraint constraint(std::string_view name) const {
    return get<Constraint>(name, "a constraint");
  }
  Transform transform(std::string_view name) const { return get<Transform>(name, "a transform"); }

private:
  [[noreturn]] void fail(const std::string &cause) const {
    throw Error(ErrorKind::BadProgram, fmt::format("{}: {}", description_.name, cause));
  }
  const Argument *find(std::string_view name) const {
    for (const Argument &argument : description_.arguments)
      if (argument.name == name)
        return &argument;
    return nullptr;
  }
  const Argument &at(std::string_view name) const {
    const Argument *argument = find(name);
    if (!argument)
      fail(fmt::format("the argument '{}' is missing", name));
    return *argument;
  }
  template <class T>
  const T &get(std::string_view name, std::string_view kind) const {
    const T *value = std::get_if<T>(&at(name).value);
    if (!value)
      fail(fmt::format("the argument '{}' must be {}", name, kind));
    return *value;
  }

  const Description &description_;
};

/// How to build one named thing, and the arguments that it may have.
template <class T>
struct Entry {
  std::vector<std::string> arguments;
  std::function<T(const Arguments &)> build;
};

template <class T>
class Catalogue {
public:
  Catalogue(const char *noun, std::map<std::string, Entry<T>> entries)
      : noun_(noun), entries_(std::move(entries)) {
    for (const auto &entry : entries_)
      names_.push_back(entry.first);
  }

  const std::vector<std::string> &names() const { return names_; }
  bool contains(std::string_view name) const {
    return std::binary_search(names_.begin(), names_.end(), name);
  }
  T build(const Description &description) const {
    const auto entry = entries_.find(description.name);
    if (entry == entries_.end())
      throw Error(ErrorKind::BadProgram, fmt::format("unknown {} '{}'{}", noun_, description.name,
                                                     suggestNearest(description.name, names_)));
    const Arguments arguments(description);
    arguments.allow(entry->second.arguments);
    return entry->second.build(arguments);
  }

private:
  const char *noun_;
  std::map<std::string, Entry<T>> entries_;
  std::vector<std::string> names_;
};

/// An entry for a class whose constructor takes the named tensors, in this order.
template <class T, class Class, class... Names>
Entry<T> constructor(Names... names) {
  return {{names...},
          [=]([[maybe_unused]] const Arguments &a) -> T { return Class{a.tensor(names)...}; }};
}

template <class Class, class... Names>
Entry<Distribution> family(Names... names) {
  return constructor<Distribution, Class>(names...);
}

/// An entry for a family whose constructor takes the named tensors, then `probs` or `logits`.
template <class Class, class... Names>
Entry<Distribution> familyWithChance(Names... names) {
  return {{names..., "probs", "logits"}, [=](const Arguments &a) -> Distribution {
            if (a.hasRatherThan("probs", "logits"))
              return Class(a.tensor(names)..., a.tensor("probs"));
            return Class(a.tensor(names)..., logits(a.tensor("logits")));
          }};
}

Distribution buildStudentT(const Arguments &a) {
  return StudentT(a.tensor("df"), a.tensor("loc", 0), a.tensor("scale", 1));
}

Distribution buildMultivariateNormal(const Arguments &a) {
  if (a.has("precision_matrix") && a.hasRatherThan("precision_matrix", "scale_tril") &&
      a.hasRatherThan("precision_matrix", "covariance_matrix"))
    return MultivariateNormal(a.tensor("loc"), precision(a.tensor("precision_matrix")));
  if (a.hasRatherThan("scale_tril", "covariance_matrix"))
    return MultivariateNormal(a.tensor("loc"), scaleTril(a.tensor("scale_tril")));
  return MultivariateNormal(a.tensor("loc"), covariance(a.tensor("covariance_matrix")));
}

Distribution buildMultivariateStudentT(const Arguments &a) {
  return MultivariateStudentT(a.tensor("df"), a.tensor("loc"), scaleTril(a.tensor("scale_tril")));
}

Distribution buildWishart(const Arguments &a) {
  if (a.hasRatherThan("scale_tril", "covariance_matrix"))
    return Wishart(a.tensor("df"), scaleTril(a.tensor("scale_tril")));
  return Wishart(a.tensor("df"), covariance(a.tensor("covariance_matrix")));
}

Distribution buildBetaBinomial(const Arguments &a) {
  return BetaBinomial(a.tensor("concentration1"), a.tensor("concentration0"),
                      a.tensor("total_count", 1));
}

Distribution buildDirichletMultinomial(const Arguments &a) {
  return DirichletMultinomial(a.tensor("concentration"), a.tensor("total_count", 1));
}

Distribution buildZeroInflatedPoisson(const Arguments &a) {
  if (a.hasRatherThan("gate", "gate_logits"))
    return ZeroInflatedPoisson(a.tensor("rate"), a.tensor("gate"));
  return ZeroInflatedPoisson(a.tensor("rate"), logits(a.tensor("gate_logits")));
}

Distribution buildPoisson(const Arguments &a) {
  if (a.has("log_rate") && a.hasRatherThan("log_rate", "rate"))
    return Poisson(logRate(a.tensor("log_rate")));
  return Poisson(a.tensor("rate"));
}

template <class Class>
Entry<Distribution> gated() {
  return {{"base", "gate", "gate_logits"}, [](const Arguments &a) -> Distribution {
            if (a.hasRatherThan("gate", "gate_logits"))
              return Class(a.base(), a.tensor("gate"));
            return Class(a.base(), logits(a.tensor("gate_logits")));
          }};
}

Distribution buildTruncated(const Arguments &a) {
  return Truncated(a.base(), a.tensor("low", -infinity), a.tensor("high", infinity));
}

Distribution buildCensored(const Arguments &a) {
  if (!a.has("low") && !a.has("high"))
    return Censored(
        a.base(), Censoring{a.tensorIfAny("left"), a.tensorIfAny("right"), a.tensorIfAny("upper")});
  for (const char *flag : {"left", "right", "upper"})
    a.hasRatherThan(a.has("low") ? "low" : "high", flag);
  return Censored(a.base(), a.tensor("low", -infinity), a.tensor("high", infinity));
}

Distribution buildMatrixNormal(const Arguments &a) {
  return MatrixNormal(a.tensor("loc"), scaleTril(a.tensor("scale_tril_row")),
                      scaleTril(a.tensor("scale_tril_column")));
}

Distribution buildZeroSumNormal(const Arguments &a) {
  return ZeroSumNormal(a.tensor("scale"), a.shape("event_shape"));
}

EdgeList edgesOf(const Arguments &a) { return {a.size("nodes"), a.tensor("from"), a.tensor("to")}; }

Distribution buildCAR(const Arguments &a) {
  return CAR(a.tensor("loc"), a.tensor("correlation"), a.tensor("conditional_precision"),
             edgesOf(a));
}

Distribution buildICAR(const Arguments &a) { return ICAR(a.tensor("scale"), edgesOf(a)); }

Distribution buildDiscreteHMM(const Arguments &a) {
  return DiscreteHMM(a.tensor("initial_logits"), a.tensor("transition_logits"),
                     a.distribution("observation_dist"), a.size("duration"));
}

Distribution buildGaussianHMM(const Arguments &a) {
  return GaussianHMM(a.distribution("initial_dist"), a.tensor("transition_matrix"),
                     a.distribution("transition_dist"), a.tensor("observation_matrix"),
                     a.distribution("observation_dist"), a.size("duration"));
}

Distribution buildMixtureSameFamily(const Arguments &a) {
  return MixtureSameFamily(a.distribution("mixture_distribution"),
                           a.distribution("component_distribution"));
}

template <class Class>
Distribution buildCorrelation(const Arguments &a) {
  return Class(a.size("dim"), a.tensor("concentration", 1));
}

Distribution buildChoice(const Arguments &a) {
  return Choice(a.tensor("condition"), a.distribution("if_true"), a.distribution("if_false"));
}

Distribution buildDelta(const Arguments &a) {
  return Delta(a.tensor("v"), {.eventDim = a.has("event_dim") ? a.integer("event_dim") : 0,
                               .logDensity = a.tensor("log_density", 0)});
}

Distribution buildImproperUniform(const Arguments &a) {
  return ImproperUniform(a.constraint("support"), a.shapeOrEmpty("batch_shape"),
                         a.shapeOrEmpty("event_shape"));
}

Distribution buildSubsample(const Arguments &a) {
  return a.has("subsample_size") ? Subsample(a.size("size"), a.size("subsample_size"))
                                 : Subsample(a.size("size"));
}

const Catalogue<Distribution> &distributions() {
  using A = const Arguments &;
  static const Catalogue<Distribution> table(
      "distribution",
      {{"Bernoulli", familyWithChance<Bernoulli>()},
       {"Beta", family<Beta>("concentration1", "concentration0")},
       {"BetaBinomial", {{"concentration1", "concentration0", "total_count"}, buildBetaBinomial}},
       {"BetaProportion", family<BetaProportion>("mean", "concentration")},
       {"Binomial", familyWithChance<Binomial>("total_count")},
       {"CAR", {{"loc", "correlation", "conditional_precision", "nodes", "from", "to"}, buildCAR}},
       {"Categorical", familyWithChance<Categorical>()},
       {"Cauchy", family<Cauchy>("loc", "scale")},
       {"Chi2", family<Chi2>("df")},
       {"Delta", {{"v", "log_density", "event_dim"}, buildDelta}},
       {"Dirichlet", family<Dirichlet>("concentration")},
       {"DirichletMultinomial", {{"concentration", "total_count"}, buildDirichletMultinomial}},
       {"DiscreteHMM",
        {{"initial_logits", "transition_logits", "observation_dist", "duration"},
         buildDiscreteHMM}},
       {"Exponential", family<Exponential>("rate")},
       {"Gamma", family<Gamma>("concentration", "rate")},
       {"GammaPoisson", family<GammaPoisson>("concentration", "rate")},
       {"GaussianHMM",
        {{"initial_dist", "transition_matrix", "transition_dist", "observation_matrix",
          "observation_dist", "duration"},
         buildGaussianHMM}},
       {"GeneralizedExtremeValue",
        family<GeneralizedExtremeValue>("loc", "scale", "concentration")},
       {"GeneralizedPareto", family<GeneralizedPareto>("loc", "scale", "concentration")},
       {"Geometric", familyWithChance<Geometric>()},
       {"Gumbel", family<Gumbel>("loc", "scale")},
       {"HalfCauchy", family<HalfCauchy>("scale")},
       {"HalfNormal", family<HalfNormal>("scale")},
       {"ICAR", {{"scale", "nodes", "from", "to"}, buildICAR}},
       {"ImproperUniform", {{"support", "batch_shape", "event_shape"}, buildImproperUniform}},
       {"InverseGamma", family<InverseGamma>("concentration", "rate")},
       {"LKJ", {{"dim", "concentration"}, buildCorrelation<LKJ>}},
       {"LKJCholesky", {{"dim", "concentration"}, buildCorrelation<LKJCholesky>}},
       {"Laplace", family<Laplace>("loc", "scale")},
       {"LogLogistic", family<LogLogistic>("scale", "concentration")},
       {"LogNormal", family<LogNormal>("loc", "scale")},
       {"Logistic", family<Logistic>("loc", "scale")},
       {"LowRankMultivariateNormal",
        family<LowRankMultivariateNormal>("loc", "cov_factor", "cov_diag")},
       {"MatrixNormal", {{"loc", "scale_tril_row", "scale_tril_column"}, buildMatrixNormal}},
       {"Multinomial", familyWithChance<Multinomial>("total_count")},
       {"MultivariateNormal",
        {{"loc", "scale_tril", "covariance_matrix", "precision_matrix"}, buildMultivariateNormal}},
       {"MultivariateStudentT", {{"df", "loc", "scale_tril"}, buildMultivariateStudentT}},
       {"NegativeBinomial", familyWithChance<NegativeBinomial>("total_count")},
       {"NegativeBinomial2", family<NegativeBinomial2>("mean", "concentration")},
       {"Normal", family<Normal>("loc", "scale")},
       {"OneHotCategorical", familyWithChance<OneHotCategorical>()},
       {"OrderedLogistic", family<OrderedLogistic>("predictor", "cutpoints")},
       {"OrderedProbit", family<OrderedProbit>("predictor", "cutpoints")},
       {"Pareto", family<Pareto>("scale", "alpha")},
       {"Poisson", {{"rate", "log_rate"}, buildPoisson}},
       {"SkewNormal", family<SkewNormal>("loc", "scale", "skewness")},
       {"StudentT", {{"df", "loc", "scale"}, buildStudentT}},
       {"Subsample", {{"size", "subsample_size"}, buildSubsample}},
       {"TruncatedNormal", family<TruncatedNormal>("loc", "scale", "low", "high")},
       {"Uniform", family<Uniform>("low", "high")},
       {"Unit", family<Unit>("log_factor")},
       {"VonMises", family<VonMises>("loc", "concentration")},
       {"Weibull", family<Weibull>("scale", "concentration")},
       {"Wishart", {{"df", "scale_tril", "covariance_matrix"}, buildWishart}},
       {"ZeroInflatedPoisson", {{"rate", "gate", "gate_logits"}, buildZeroInflatedPoisson}},
       {"ZeroSumNormal", {{"scale", "event_shape"}, buildZeroSumNormal}},

       {"Censored", {{"base", "low", "high", "left", "right", "upper"}, buildCensored}},
       {"Choice", {{"condition", "if_true", "if_false"}, buildChoice}},
       {"Expanded",
        {{"base", "batch_shape"}, [](A a) { return a.base().expand(a.shape("batch_shape")); }}},
       {"Folded", {{"base"}, [](A a) { return FoldedDistribution(a.base()); }}},
       {"Hurdle", gated<Hurdle>()},
       {"Independent", {{"base", "dims"}, [](A a) { return a.base().toEvent(a.integer("dims")); }}},
       {"Masked", {{"base", "mask"}, [](A a) { return a.base().mask(a.tensor("mask")); }}},
       {"MixtureSameFamily",
        {{"mixture_distribution", "component_distribution"}, buildMixtureSameFamily}},
       {"Transformed",
        {{"base", "transform"},
         [](A a) { return TransformedDistribution(a.base(), a.transform("transform")); }}},
       {"Truncated", {{"base", "low", "high"}, buildTruncated}},
       {"ZeroInflated", gated<ZeroInflated>()},
       {"WithSupport",
        {{"base", "support"}, [](A a) { return a.base().withSupport(a.constraint("support")); }}}});
  return table;
}

/// An entry for a constraint that `function` makes from the named tensors, in this order.
template <class Function, class... Names>
Entry<Constraint> bounded(Function function, Names... names) {
  return {{names...}, [=](const Arguments &a) { return function(a.tensor(names)...); }};
}

const Catalogue<Constraint> &constraints() {
  static const Catalogue<Constraint> table = [] {
    std::map<std::string, Entry<Constraint>> entries{
        {"greater_than", bounded(greaterThan, "lower_bound")},
        {"greater_than_eq", bounded(greaterThanEq, "lower_bound")},
        {"half_line", bounded(halfLine, "bound", "direction")},
        {"integer_interval", bounded(integerInterval, "lower_bound", "upper_bound")},
        {"interval", bounded(interval, "lower_bound", "upper_bound")},
        {"less_than", bounded(lessThan, "upper_bound")},
        {"less_than_eq", bounded(lessThanEq, "upper_bound")},
        {"multinomial", bounded(countsSummingTo, "total_count")},
        {"with_atoms",
         {{"base"}, [](const Arguments &a) { return withAtoms(a.constraint("base")); }}},
        {"zero_sum", {{"dims"}, [](const Arguments &a) { return zeroSum(a.integer("dims")); }}},
        {"independent", {{"base", "dims"}, [](const Arguments &a) {
                           return independent(a.constraint("base"), a.integer("dims"));
                         }}}};
    for (const Constraint &fixed : {boolean, corrCholesky, corrMatrix, lowerCholesky, nonnegative,
                                    nonnegativeInteger, oneHot, ordered, positive, positiveDefinite,
                                    positiveOrdered, real, realVector, simplex, unitInterval})
      entries[fixed.name()] = {{}, [fixed](const Arguments &) { return fixed; }};
    return Catalogue<Constraint>("constraint", std::move(entries));
  }();
  return table;
}

const Catalogue<Transform> &transforms() {
  static const Catalogue<Transform> table(
      "transform", {{"AffineTransform", constructor<Transform, AffineTransform>("loc", "scale")},
                    {"ExpTransform", constructor<Transform, ExpTransform>()},
                    {"SigmoidTransform", constructor<Transform, SigmoidTransform>()},
                    {"biject_to", {{"constraint"}, [](const Arguments &a) {
                                     return bijectTo(a.constraint("constraint"));
                                   }}}});
  return table;
}

} // namespace

Distribution makeDistribution(const Description &description) {
  return isTraced(description.name) ? makeTracedDistribution(description)
                                    : distributions().build(description);
}
Constraint makeConstraint(const Description &description) {
  return isTraced(description.name) ? makeTracedConstraint(description)
                                    : constraints().build(description);
}
Transform makeTransform(const Description &description) {
  return isTraced(description.name) ? makeTracedTransform(description)
                                    : transforms().build(description);
}

const std::vector<std::string> &distributionNames() { return distributions().names(); }
const std::vector<std::string> &constraintNames() { return constraints().names(); }
const std::vector<std::string> &transformNames() { return transforms().names(); }

bool isRegisteredDistribution(std::string_view name) { return distributions().contains(name); }
bool isRegisteredConstraint(std::string_view name) { return constraints().contains(name); }
bool isRegisteredTransform(std::string_view name) { return transforms().contains(name); }

} // namespace ppl::detail
