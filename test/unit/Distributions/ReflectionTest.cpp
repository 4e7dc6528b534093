// What the compiler relies on: descriptions, and formulas that run on abstract tensors.

#include "Distributions/Examples.h"

#include "Distributions/Registry.h"
#include "Distributions/Supports/Constraints.h"
#include "Tensor/Graph/Recording.h"
#include "Tensor/Graph/Walks.h"

#include <algorithm>
#include <map>
#include <set>

using namespace ppl;
using namespace ppl::detail;
using namespace ppl::test;

namespace {

Description reversed(Description description) {
  std::reverse(description.arguments.begin(), description.arguments.end());
  return description;
}

std::vector<std::string> listOf(const std::set<std::string> &names) {
  return {names.begin(), names.end()};
}

/// Stands abstract tensors in for concrete ones, and later evaluates what was built from them.
class Abstraction {
public:
  /// Every size but 1 is left open, as in an IR file, unless `fixSizes` is set.
  explicit Abstraction(bool fixSizes) : fixSizes_(fixSizes) {}

  Tensor operator()(const Tensor &value) {
    Shape shape;
    for (const Size &size : value.shape())
      shape.append(fixSizes_ || size.peek() == 1 ? size : Size(standIn(size, {}, OnData)));
    return standIn(value, shape, OnLatent);
  }
  Tensor evaluate(const Tensor &root) const {
    return detail::evaluate({&root, 1},
                            [&](const Tensor &leaf) { return values_.at(rawNode(leaf)); })[0];
  }

private:
  Tensor standIn(const Tensor &value, const Shape &shape, Dependence dependence) {
    placeholders_.push_back(makePlaceholder(value.dtype(), shape, dependence));
    values_[rawNode(placeholders_.back())] = value;
    return placeholders_.back();
  }

  bool fixSizes_;
  std::vector<Tensor> placeholders_;
  std::map<const Node *, Tensor> values_;
};

Distribution abstracted(const Distribution &d, Abstraction &abstraction) {
  return makeDistribution(mapTensors(
      d.describe(), [&](const std::string &, const Tensor &t) { return abstraction(t); }));
}

} // namespace

TEST(Registry, RebuildsEveryDistribution) {
  setRngSeed(9);
  const ImproperUniform flat(positive, {2}, {3});
  EXPECT_EQ(spell(makeDistribution(flat.describe()).describe()), spell(flat.describe()));
  std::set<std::string> seen{"ImproperUniform"};
  for (const Distribution &d : exampleDistributions()) {
    const Distribution copy = makeDistribution(reversed(d.describe()));
    const Tensor value = d.sample();
    EXPECT_EQ(spell(copy.describe()), spell(d.describe()));
    EXPECT_TRUE(near(copy.logProb(value), d.logProb(value), 0));
    EXPECT_EQ(d.describe().name, d.name());
    EXPECT_TRUE(isRegisteredDistribution(d.name()));
    seen.insert(d.describe().name);
  }
  EXPECT_EQ(listOf(seen), distributionNames());
}

TEST(Registry, RebuildsEveryConstraintAndTransform) {
  std::vector<Constraint> constraints{boolean, nonnegativeInteger, integerInterval(1, 4),
                                      oneHot,  countsSummingTo(3), withAtoms(positive)};
  std::vector<Transform> transforms{AffineTransform(1, 2)};
  for (const auto &example : exampleConstraints()) {
    constraints.push_back(example.first);
    transforms.push_back(bijectTo(example.first));
  }
  std::set<std::string> seen;
  for (const Constraint &c : constraints) {
    EXPECT_EQ(spell(makeConstraint(reversed(c.describe())).describe()), spell(c.describe()));
    EXPECT_TRUE(isRegisteredConstraint(c.name()));
    seen.insert(c.name());
  }
  EXPECT_EQ(listOf(std::exchange(seen, {})), constraintNames());
  for (const Transform &t : transforms) {
    EXPECT_EQ(spell(makeTransform(reversed(t.describe())).describe()), spell(t.describe()));
    EXPECT_TRUE(isRegisteredTransform(t.describe().name));
    seen.insert(t.describe().name);
  }
  EXPECT_EQ(listOf(seen), transformNames());
}

TEST(Registry, ConvertsIntegersAndSizes) {
  const int64_t zero = 0, two = 2;
  EXPECT_TRUE(near(makeDistribution({"Normal", {{"loc", zero}, {"scale", two}}}).logProb(1),
                   Normal(0, 2).logProb(1)));
  EXPECT_EQ(makeDistribution({"LKJCholesky", {{"dim", Tensor(3.0)}}}).eventShape(), (Shape{3, 3}));
}

TEST(Registry, ExplainsABadDescription) {
  auto expect = [](const Description &description, const std::string &part) {
    EXPECT_ERROR(makeDistribution(description), BadProgram, part);
  };
  const Tensor one = 1.0;
  EXPECT_FALSE(isRegisteredDistribution("Nromal"));
  expect({"Nromal", {}}, "unknown distribution 'Nromal'; did you mean 'Normal'?");
  expect({"Normal", {{"loc", one}}}, "Normal: the argument 'scale' is missing");
  expect({"Normal", {{"loc", one}, {"scal", one}}}, "no argument 'scal'; did you mean 'scale'?");
  expect({"Normal", {{"loc", one}, {"loc", one}}}, "'loc' is given twice");
  expect({"Normal", {{"loc", one}, {"scale", positive}}}, "'scale' must be a tensor");
  expect({"Bernoulli", {{"probs", one}, {"logits", one}}}, "exactly one of 'probs' and 'logits'");
  expect({"Folded", {{"base", one}}}, "'base' must be a distribution");
}

TEST(Abstract, EveryDensityRunsWithoutNumbers) {
  setRngSeed(10);
  for (const Distribution &d : exampleDistributions())
    for (bool fixSizes : {true, false}) {
      // Like any scan, a filter needs the sizes of what it carries.
      if (!fixSizes && d.name() == "GaussianHMM")
        continue;
      SCOPED_TRACE(spell(d.describe()));
      const Tensor value = d.sample({2});
      Abstraction abstraction(fixSizes);
      const Distribution twin = abstracted(d, abstraction);
      const Tensor x = abstraction(value);
      twin.validate();
      twin.validateValue(x);
      EXPECT_TRUE(near(abstraction.evaluate(twin.logProb(x)), d.logProb(value)));
      EXPECT_TRUE(near(abstraction.evaluate(twin.logDensity(x)), d.logProb(value)));
    }
}

TEST(Abstract, EveryBijectionRunsWithoutNumbers) {
  setRngSeed(11);
  for (const auto &[constraint, shape] : exampleConstraints()) {
    SCOPED_TRACE(spell(constraint.describe()));
    const Transform transform = bijectTo(constraint);
    const Tensor value = Normal(0, 1).sample(Shape{2} + shape);
    // The table of a triangle needs its size.
    Abstraction abstraction(constraint.eventRank() == 2 && constraint.name() != "independent");
    const Tensor x = abstraction(value), y = transform.forward(x);
    EXPECT_TRUE(near(abstraction.evaluate(y), transform.forward(value)));
    EXPECT_TRUE(near(abstraction.evaluate(transform.inverse(y)), value, 1e-9));
    EXPECT_TRUE(
        near(abstraction.evaluate(transform.logDetJacobian(x)), transform.logDetJacobian(value)));
  }
}

TEST(Abstract, AnInvalidParameterScoresMinusInfinity) {
  Abstraction abstraction(true);
  const Tensor score = Gamma(abstraction(tensor({1.0, -0.5})), 1).logProb(1);
  EXPECT_TRUE(near(abstraction.evaluate(score), tensor({-1.0, -inf})));
}

TEST(Abstract, NoDensityNotesTheDataOrItsSizes) {
  setRngSeed(12);
  for (const Distribution &d : exampleDistributions()) {
    std::map<std::string, Tensor> data{{"value", d.sample({2})}};
    mapTensors(d.describe(), [&](const std::string &, const Tensor &t) {
      return data[std::to_string(data.size())] = t;
    });
    const Recording recording(data, Recording::Captured::MustAgree);
    int key = 0;
    const Distribution twin =
        makeDistribution(mapTensors(d.describe(), [&](const std::string &, const Tensor &) {
          return recording.entries().at(std::to_string(++key));
        }));
    twin.logProb(recording.entries().at("value"));
    EXPECT_EQ(recording.assumptions().empty(), d.name() != "GaussianHMM") << spell(d.describe());
  }
}

TEST(Requirements, AreData) {
  const std::vector<Requirement> all = Normal(0, tensor({1.0, -1.0})).toEvent().requirements();
  ASSERT_EQ(all.size(), 2U);
  EXPECT_TRUE(all[0].onlyNan);
  EXPECT_FALSE(all[1].onlyNan);
  EXPECT_EQ(all[1].statement(), "Normal: scale must be positive");
  EXPECT_TRUE(near(all[1].holds, tensor({1.0, 0.0})));
  EXPECT_TRUE(near(all[1].holdsByBatch(), false));
}

// The compiler leaves these requirements out.
TEST(Requirements, ThatOnlyExcludeNanAreImpliedByTheBareDensity) {
  setRngSeed(13);
  for (const Distribution &d : exampleDistributions())
    for (const Requirement &requirement : d.requirements()) {
      if (!requirement.onlyNan || d.name() != requirement.family)
        continue;
      const double bad = requirement.expectation == "finite" ? inf : test::nan;
      auto spoil = [&](const std::string &name, const Tensor &t) {
        return name == requirement.parameter ? t + bad : t;
      };
      const Tensor value = d.sample({20});
      const Tensor density = makeDistribution(mapTensors(d.describe(), spoil)).logDensity(value);
      // The density of a Binomial of no trials does not depend on its logits.
      EXPECT_FALSE(any(density > -inf && density != d.logDensity(value)).item<bool>())
          << requirement.statement();
    }
}

TEST(Family, CanBeDerivedByAUser) {
  struct Logistic final : Family {
    explicit Logistic(Tensor loc) : Family(loc.shape()), loc(std::move(loc)) {}
    std::string_view name() const override { return "Logistic"; }
    Description describe() const override { return {"Logistic", {{"loc", loc}}}; }
    Constraint support() const override { return real; }
    std::vector<Requirement> requirements() const override { return {}; }
    Tensor logDensity(const Tensor &x) const override {
      return -softplus(x - loc) - softplus(loc - x);
    }
    Tensor draw(const Shape &batch) const override {
      return loc + logit(Uniform(0, 1).sample(batch));
    }
    Tensor loc;
  };
  const Distribution d = Distribution(std::make_shared<Logistic>(1.0)).expand({3}).toEvent(1);
  EXPECT_EQ(d.sample({2}).shape(), (Shape{2, 3}));
  EXPECT_TRUE(near(d.logProb(ones({3})), 3 * log(0.25)));
}
