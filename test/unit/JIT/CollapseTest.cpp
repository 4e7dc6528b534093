// Collapse, as a handler and as a pass, against integrals by quadrature.

#include "Support.h"

namespace ppl::test {
namespace {

using Likelihood = std::function<Distribution(const Tensor &z, const Tensor &h)>;

struct Pair {
  const char *name;
  std::function<Distribution(const Tensor &h)> prior;
  Likelihood likelihood;
  Tensor y;
};

std::vector<Pair> pairs() {
  auto beta = [](const Tensor &h) { return Beta(1 + h, 2.5); };
  auto gamma = [](const Tensor &h) { return Gamma(2.5, h); };
  Tensor exposure = tensor({0.5, 1.0, 2.0, 1.5});
  return {{"Bernoulli", beta, [](auto z, auto) { return Bernoulli(z); }, tensor({1, 0, NAN, 1})},
          {"Binomial", beta, [](auto z, auto) { return Binomial(5, z); }, tensor({1, 5, NAN, 3})},
          {"Poisson", gamma, [=](auto z, auto h) { return Poisson(exposure * z / h); },
           tensor({1, 0, NAN, 4})},
          {"Exponential", gamma, [](auto z, auto) { return Exponential(2 * z); },
           tensor({0.3, 1, NAN, 2})},
          {"Categorical", [](auto h) { return Dirichlet(h + tensor({1, 2})); },
           [](auto z, auto) { return Categorical(z); }, tensor({1, 0, NAN, 1})},
          {"Normal", [](auto h) { return Normal(h, 2); },
           [=](auto z, auto h) { return Normal(1 - exposure * z, h); }, tensor({0.3, -1, NAN, 2})}};
}

/// Two groups, whose rows are picked by an index, with a mask and a scale.
void groups(const Pair &pair, const Tensor &h) {
  Tensor z = [&] {
    auto scope = with(plate("groups", 2));
    return sample("z", pair.prior(h));
  }();
  auto scope = with(plate("rows", 4), mask(!isNan(pair.y)), scale(1.5));
  observe("y", pair.likelihood(z[tensor({0, 1, 0, 0})], h), pair.y);
}

/// By the trapezoidal rule in the unconstrained coordinate of each group.
double integrate(const Pair &pair, double h) {
  constexpr double step = 0.02;
  Distribution prior = pair.prior(h);
  Transform bijection = bijectTo(prior.support());
  Tensor u =
      reshape(step * (arange(2001) - 1000), prior.eventRank() ? Shape{2001, 1, 1} : Shape{2001, 1});
  Tensor z = bijection.forward(u);
  Tensor rows = 1.5 * pair.likelihood(z, h).logProb(pair.y, !isNan(pair.y));
  Tensor byGroup = matmul(rows, tensor({{1, 0}, {0, 1}, {1, 0}, {1, 0}}));
  return sum(logsumexp(byGroup + prior.logProb(z) + bijection.logDetJacobian(u), 0) +
             std::log(step))
      .item();
}

TEST(Collapse, HandlerAndPassGiveTheIntegralOfEachPair) {
  for (const Pair &pair : pairs()) {
    SCOPED_TRACE(pair.name);
    auto hyper = [] { return sample("h", ImproperUniform(positive)); };
    Model handled = [&] { collapse(groups)(pair, hyper()); };
    Model bare = [&] { groups(pair, hyper()); };
    CompiledModel rewritten = compile(lower(bare).run("ppl-collapse{sites=z}"));
    EXPECT_TRUE(compilesFaithfully(handled));
    EXPECT_TRUE(matchesEager(rewritten, handled));

    // At h = 1 the Jacobian adds nothing to the value, and 1 to the slope.
    Evaluation at = evaluate(rewritten, {{"h", 0.0}});
    EXPECT_TRUE(near(at.logDensity, integrate(pair, 1), 1e-9));
    EXPECT_TRUE(near(at.gradient["h"] - 1,
                     (integrate(pair, 1 + 1e-5) - integrate(pair, 1 - 1e-5)) / 2e-5, 1e-7));
  }
}

TEST(Collapse, AScopeEndsWithFinish) {
  auto model = [] {
    auto scope = with(collapse());
    observe("y", Bernoulli(sample("p", Beta(2, 6))), 1.0);
    scope->finish();
  };
  Trace recorded = trace(model).getTrace();
  EXPECT_EQ(recorded.observationNodes(), std::vector<std::string>{"p"});
  EXPECT_TRUE(near(recorded.logProbSum(), std::log(0.25)));
}

TEST(Collapse, ANormalFarFromItsPriorKeepsItsDigits) {
  auto model = [] {
    Tensor z = sample("z", Normal(0, 1e9));
    observe("y", Normal(z, 1).expand({2}).toEvent(), tensor({1e8 - 1, 1e8 + 1}));
  };
  double expected = -1 - 0.005 - std::log(2 * std::numbers::pi * 1e9 * std::sqrt(2.0));
  EXPECT_TRUE(near(trace(collapse(model)).getTrace().logProbSum(), expected, 1e-12));
}

TEST(Collapse, RefusesWhatHasNoClosedForm) {
  auto run = [](auto model) { collapse(model)(); };
  EXPECT_FAILS(run([] { observe("y", Bernoulli(0.5 * sample("p", Beta(1, 1))), 1.0); }),
               NotConjugate, "CollapseTest.cpp", "site 'y'", "not conjugate to 'p'");
  EXPECT_FAILS(run([] { sample("b", Normal(sample("a", Normal(0, 1)), 1)); }), NotConjugate,
               "site 'b'", "collapsed too");
  EXPECT_FAILS(run([] { sample("c", Cauchy(0, 1)); }), NotConjugate, "site 'c'", "Cauchy");
  EXPECT_FAILS(run([] { observe("y", Categorical(flip(sample("p", Dirichlet(ones(3))), 0)), 1); }),
               NotConjugate, "site 'y'");
  EXPECT_FAILS(run([] { observe("y", Poisson(sample("r", Gamma(1, 1))), -1); }), BadObservation,
               "site 'y'");
}

} // namespace
} // namespace ppl::test
