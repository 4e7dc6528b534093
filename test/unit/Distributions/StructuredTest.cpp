// The families over graphs and series, against the dense laws that they stand for.

#include "Distributions/Averages.h"
#include "Distributions/Examples.h"

using namespace ppl;
using namespace ppl::test;

namespace {

void expectCovariance(const Tensor &centred, const Tensor &expected) {
  EXPECT_TRUE(averages(centred, 0));
  EXPECT_TRUE(averages(outer(centred, centred), expected));
}

EdgeList kite() { return {4, tensor({0, 1, 2, 0}), tensor({1, 2, 3, 2})}; }

} // namespace

TEST(Structured, NormalDrawsHaveTheirCovariances) {
  setRngSeed(1);
  const Shape many{20000};
  const Tensor neighbours = tensor({{0, 1, 1, 0}, {1, 0, 1, 0}, {1, 1, 0, 1}, {0, 0, 1, 0}});
  const Tensor degrees = diag(sum(neighbours, 0)), proper = 2 * (degrees - 0.8 * neighbours);
  expectCovariance(CAR(1, 0.8, 2, kite()).sample(many) - 1, inverse(proper));
  expectCovariance(MultivariateNormal(0, precision(proper)).sample(many), inverse(proper));
  expectCovariance(ICAR(3, kite()).sample(many), 9 * (inverse(degrees - neighbours + 0.25) - 0.25));
  expectCovariance(ZeroSumNormal(2, {4}).sample(many), 4 * (eye(4) - 0.25));

  const Tensor rows = tensor({{1.0, 0.0}, {0.5, 2.0}}), columns = tensor({{3.0, 0.0}, {-1.0, 1.0}});
  const Tensor x = MatrixNormal(0, scaleTril(rows), scaleTril(columns)).sample(many);
  expectCovariance(select(x, 2, 0), 9 * matmul(rows, transpose(rows)));
  expectCovariance(select(x, 1, 0), matmul(columns, transpose(columns)));
  EXPECT_TRUE(averages(square(LKJ(4, 1.5).sample(many)), eye(4) + (1 - eye(4)) / 6));
}

TEST(Structured, AGraphIsChecked) {
  auto check = [](const Tensor &from, const Tensor &to) { ICAR(1, {4, from, to}).validate(); };
  EXPECT_ERROR(check(tensor({1, 2, 3}), tensor({2, 3, 4})), BadParameter, "to must be", "below");
  EXPECT_ERROR(check(tensor({0, 1, 2, 1}), tensor({1, 2, 3, 0})), BadParameter, "listed once");
  EXPECT_ERROR(check(tensor({0, 1, 2, 3}), tensor({1, 2, 3, 3})), BadParameter, "another node");
  EXPECT_ERROR(check(tensor({0, 2}), tensor({1, 3})), BadParameter, "connected");
  EXPECT_ERROR(check(tensor({0, 2}), tensor({1})), ShapeMismatch, "one length");
  EXPECT_ERROR(CAR(0, 0.5, 1, {5, kite().from, kite().to}).validate(), BadParameter, "neighbours");
}

TEST(Structured, DiscreteHMMSumsOverAllPaths) {
  setRngSeed(2);
  const Tensor first = tensor({0.3, -1.0}), moves = 2 * sin(reshape(arange(12), {3, 2, 2}));
  const Tensor rates = tensor({0.5, 4.0}), y = tensor({{0, 5, 1}, {1, 0, 0}});
  const Tensor isSeen = tensor({{true}, {false}, {true}});
  Tensor total = 0.0, totalSeen = 0.0;
  for (int path = 0; path < 16; ++path) {
    Tensor prior = logSoftmax(first)[path & 1], terms = 0.0;
    for (int t = 0; t < 3; ++t) {
      const int to = path >> (t + 1) & 1;
      prior += logSoftmax(moves)[t][path >> t & 1][to];
      terms += (arange(3) == t) * Poisson(rates[to]).logProb(y);
    }
    total += exp(prior + sum(terms, -1));
    totalSeen += exp(prior + sum(terms * flatten(isSeen), -1));
  }
  const DiscreteHMM d(first, moves, Poisson(rates), 3);
  EXPECT_TRUE(near(d.logProb(y), log(total)));
  EXPECT_TRUE(averages(all(d.sample({40000, 1}) == y, -1), total));
  const DiscreteHMM masked(first, moves, Poisson(rates).mask(isSeen), 3);
  EXPECT_TRUE(near(masked.logProb(where(flatten(isSeen), y, test::nan)), log(totalSeen)));
  EXPECT_ERROR(DiscreteHMM(first, moves, Poisson(rates), 4), ShapeMismatch, "transition_logits");
  EXPECT_ERROR(DiscreteHMM(first, moves, Poisson(1), 3), ShapeMismatch, "number of states");
  EXPECT_ERROR(d.validateValue(tensor({0, -1, 0})), BadObservation, "DiscreteHMM");
}

TEST(Structured, GaussianHMMIsOneNormalLaw) {
  setRngSeed(3);
  const Tensor f = tensor({{0.9, 0.4}, {-0.3, 0.7}}), h = tensor({{1.0}, {0.5}});
  const Tensor q = tensor({{0.5, 0.0}, {0.2, 0.3}}), drift = tensor({0.1, -0.2});
  const Tensor noise = tensor({{0.3}, {1.0}, {0.2}});
  // The state is a row for its mean, and then one for its weight on each standard normal so far.
  Tensor state = cat({ones({1, 2}), 2 * eye(2), zeros({6, 2})});
  std::vector<Tensor> shown;
  for (int t = 0; t < 3; ++t) {
    state = withSlice(matmul(state, f), 0, 3 + 2 * t, 5 + 2 * t, transpose(q)) +
            outer(arange(9) == 0, drift);
    shown.push_back(flatten(matmul(state, h)));
  }
  const Tensor centre = select(stack(shown), 1, 0) + 3, weights = slice(stack(shown), 1, 1);
  const Tensor spread = matmul(weights, transpose(weights)) + diag(square(flatten(noise)));

  const GaussianHMM d(Normal(ones(2), 2).toEvent(1), f, MultivariateNormal(drift, scaleTril(q)), h,
                      Normal(3, noise).toEvent(1), 3);
  const Tensor x = d.sample({20000}), some = slice(x, 0, 0, 4);
  expectCovariance(squeeze(x, -1) - centre, spread);
  EXPECT_TRUE(near(d.logProb(some),
                   MultivariateNormal(centre, covariance(spread)).logProb(squeeze(some, -1))));
  EXPECT_ERROR(GaussianHMM(Cauchy(ones(2), 2).toEvent(1), f, MultivariateNormal(0, scaleTril(q)), h,
                           Normal(3, noise).toEvent(1), 3),
               BadUsage, "initial_dist", "Cauchy");
}
