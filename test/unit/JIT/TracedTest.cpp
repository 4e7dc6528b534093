// Distributions, constraints and transforms that are not built in, on their way through the IR.

#include "Support.h"
#include "ppl/Distributions/Description.h"

namespace ppl::test {
namespace {

/// Between 0 and a bound, by way of u / (1 + |u|).
class Squash : public TransformRule {
public:
  explicit Squash(Tensor top) : top_(std::move(top)) {}

  Description describe() const override { return {"Squash", {{"top", top_}}}; }
  Tensor forward(const Tensor &u) const override { return top_ * (1 + u / (1 + abs(u))) / 2; }
  Tensor inverse(const Tensor &y) const override {
    Tensor centred = 2 * y / top_ - 1;
    return centred / (1 - abs(centred));
  }
  Tensor logDetJacobian(const Tensor &u) const override {
    return log(top_ / 2) - 2 * log1p(abs(u));
  }
  Constraint codomain() const override { return interval(0, top_); }

private:
  Tensor top_;
};

class Below : public ConstraintRule {
public:
  explicit Below(Tensor top) : top_(std::move(top)) {}

  Description describe() const override { return {"below", {{"top", top_}}}; }
  std::string phrase() const override { return "positive and below the top"; }
  Tensor check(const Tensor &x) const override { return x > 0 && x < top_; }
  Transform bijection(const Constraint &) const override {
    return Transform(std::make_shared<Squash>(top_));
  }

private:
  Tensor top_;
};

class RampFamily : public Family {
public:
  explicit RampFamily(const Tensor &top) : Family(top.shape()), top_(top) {}

  std::string_view name() const override { return "Ramp"; }
  Description describe() const override { return {"Ramp", {{"top", top_}}}; }
  Constraint support() const override { return Constraint(std::make_shared<Below>(top_)); }
  Tensor logDensity(const Tensor &x) const override { return log(2 * x / square(top_)); }
  Tensor draw(const Shape &batch) const override {
    return top_ * sqrt(Uniform(0, 1).rsample(batch));
  }
  std::vector<Requirement> requirements() const override {
    return {{.expectation = "positive",
             .family = name(),
             .holds = top_ > 0,
             .parameter = "top",
             .value = top_}};
  }

private:
  Tensor top_;
};

Distribution ramp(const Tensor &top) { return Distribution(std::make_shared<RampFamily>(top)); }

void ramps(const Data &data) {
  Tensor top = 3 + sample("top", ramp(data["tops"]).toEvent());
  auto scope = with(plate("columns", data["y"].size(1)), plate("rows", 2));
  Tensor x = sample(
      "x", TransformedDistribution(Normal(0, 1), Transform(std::make_shared<Squash>(top[0]))));
  sample("inner", ramp(unsqueeze(top, -1)));
  observe("y", ramp(top[1] + x), data["y"]);
}

TEST(Traced, AFileIsSelfContained) {
  Data data{{"tops", tensor({1.0, 2.0})}, {"y", tensor({{0.5, 1.0, 2.0}, {1.5, 0.2, 0.7}})}};
  CompiledModel compiled = compile(ramps, data);
  EXPECT_TRUE(matchesEager(compiled, ramps, data));
  std::vector<double> q = somePoint(compiled);
  EXPECT_TRUE(near(tensor(compiled.unconstrain(compiled.constrain(q))), tensor(q)));

  Program file = Program::parse(toMlir(ramps, data));
  Data other{{"tops", tensor({4.0, 0.5})}, {"y", tensor({{0.5, 1.0}, {1.5, 0.2}})}};
  EXPECT_TRUE(matchesEager(compile(file, other), ramps, other));
  EXPECT_FAILS(compile(file, other.set("tops", tensor({1.0, -2.0}))), BadParameter, "site 'top'",
               "Ramp: top must be positive, but element [1] is -2");
}

TEST(Traced, WorksInLoopsAndUnderEnumeration) {
  auto model = [] {
    Tensor tops = 2 + sample("tops", Gamma(2, ones(2)).toEvent());
    Tensor z = sample("z", Bernoulli(0.3), summed);
    for (int t = 0; t < 20; ++t)
      observe("y" + std::to_string(t), ramp(tops[z] + t), 0.5 + 0.1 * t);
  };
  EXPECT_TRUE(compilesFaithfully(model));
  EXPECT_NE(lower(model).run("ppl-roll").str().find("ppl.scan"), std::string::npos);
  EXPECT_FAILS(compile([] { observe("y", ramp(1.0), 2.0); }), BadObservation, "Ramp",
               "positive and below the top");
}

} // namespace
} // namespace ppl::test
