// The sum over the paths of a chain agrees with the forward algorithm, unrolled in log space.

#include "Tensor/Primitives/Chain.h"
#include "Tensor/Support.h"

namespace ppl::test {
namespace {

using namespace detail;

Tensor atStep(const Tensor &table, int64_t t) {
  return select(table, -1, table.size(-1) == 1 ? 0 : t);
}

Tensor unrolled(const Tensor &emissions, const Tensor &transitions) {
  Tensor forward = atStep(emissions, 0);
  for (int64_t t = 1; t < emissions.size(-1); ++t)
    forward = logsumexp(unsqueeze(forward, -1) + atStep(transitions, t), -2) + atStep(emissions, t);
  return logsumexp(forward, -1);
}

GatedLog open(const Tensor &logs) { return {logs, ones(logs.shape())}; }

GatedLog gated(const Tensor &probabilities) {
  Tensor isZero = probabilities == 0;
  return {where(isZero, 0.0, log(probabilities)), where(isZero, probabilities, 1.0)};
}

void expectAgreement(const Tensor &actual, const Tensor &expected, const std::vector<Tensor> &xs) {
  EXPECT_TRUE(near(actual, expected, 1e-12));
  Tensor weights = reshape(1 + arange(expected.numel()), expected.shape());
  std::vector<Tensor> slopes = grad(sum(weights * actual), xs);
  std::vector<Tensor> expectedSlopes = grad(sum(weights * expected), xs);
  for (size_t i = 0; i < xs.size(); ++i)
    EXPECT_TRUE(near(slopes[i], expectedSlopes[i], 1e-9)) << "by table " << i;
}

TEST(Chain, AgreesWithTheForwardAlgorithm) {
  std::mt19937 random(1);
  // At the greater spreads, weights underflow.
  for (double spread : {1.0, 100.0, 2000.0})
    for (int64_t states : {1, 2, 3, 4, 6})
      for (auto [steps, links] : {std::pair{1, 1}, {2, 2}, {9, 1}, {9, 9}})
        for (const Shape &batch : {Shape{}, Shape{2, 3}}) {
          SCOPED_TRACE(testing::Message() << "spread " << spread << ", " << states << " states, "
                                          << steps << " steps, " << links << " transitions");
          Tensor emissions = variable(-spread * randomTensor(batch + Shape{states, steps}, random));
          Tensor transitions =
              variable(-spread * randomTensor(batch + Shape{states, states, links}, random));
          expectAgreement(chain(open(emissions), open(transitions)),
                          unrolled(emissions, transitions), {emissions, transitions});
        }
}

TEST(Chain, ALongChainOfTinyEmissionsIsRescaled) {
  std::mt19937 random(2);
  Tensor emissions = variable(-800 - 20 * randomTensor({3, 400}, random));
  Tensor transitions = variable(-20 * randomTensor({3, 3, 1}, random));
  expectAgreement(chain(open(emissions), open(transitions)), unrolled(emissions, transitions),
                  {emissions, transitions});
}

TEST(Chain, APathThatUnderflowsFromBothEndsStillCounts) {
  Tensor isEnd = arange(402) == 0 || arange(402) == 401;
  Tensor emissions = variable(stack({where(isEnd, 0.0, -10.0), where(isEnd, -900.0, 0.0)}));
  Tensor transitions = variable(unsqueeze(where(eye(2) == 1, 0.0, -5000.0), -1));
  expectAgreement(chain(open(emissions), open(transitions)), unrolled(emissions, transitions),
                  {emissions, transitions});
}

TEST(Chain, AProbabilityOfZeroKeepsItsSlope) {
  Tensor emissions =
      variable(tensor({{1.0, 0.2, 0.0, 0.3}, {0.0, 0.5, 0.4, 0.1}, {0.0, 0.3, 0.6, 0.9}}));
  Tensor transitions = variable(tensor({{0.5, 0.5, 0.0}, {0.0, 0.7, 0.3}, {0.0, 0.0, 1.0}}));
  Tensor forward = atStep(emissions, 0);
  for (int64_t t = 1; t < 4; ++t)
    forward = matmul(forward, transitions) * atStep(emissions, t);
  expectAgreement(chain(gated(emissions), gated(unsqueeze(transitions, -1))), log(sum(forward)),
                  {emissions, transitions});
}

TEST(Chain, GatesMayBeProbabilitiesAndSharedByABatch) {
  std::mt19937 random(3);
  for (const Shape &batch : {Shape{1}, Shape{3}, Shape{3, 3}})
    for (double spread : {1.0, 3000.0}) {
      // The last state is absorbing, and is the only one that the spread leaves likely at first.
      const Tensor isLast = unsqueeze(arange(3) == 2, -1),
                   logs = where(isLast && arange(6) == 0, 0.0, -spread);
      const Tensor first = variable(randomTensor(batch + Shape{3}, random) * tensor({1, 1, 0}));
      const Tensor emissions = variable(randomTensor(batch + Shape{3, 6}, random) *
                                        where(isLast && arange(6) == 1, 0.0, 1.0));
      const Tensor moves = variable(triu(randomTensor({3, 3}, random)));
      const Tensor total = chain({{}, first}, {withRank(logs, batch.rank() + 2), emissions},
                                 {{}, withRank(unsqueeze(moves, -1), batch.rank() + 3)});
      Tensor forward = unsqueeze(first, -2);
      for (int64_t t = 0; t < 6; ++t)
        forward = matmul(forward, moves) *
                  unsqueeze(atStep(emissions, t) *
                                (t > 0 ? 1.0 : exp(tensor({0, 0, 1}) * std::min(spread, 1.0))),
                            -2);
      if (spread == 1)
        expectAgreement(total, log(sum(forward, {-2, -1})) - 6, {first, emissions, moves});
      // Paths through the last state at step 0 end at step 1, so the spread only scales the others.
      EXPECT_TRUE(near(total, log(sum(forward, {-2, -1})) - 6 * spread));
      EXPECT_TRUE(all(isFinite(grad(sum(total), {emissions})[0])).item<bool>());
    }
}

TEST(Chain, AChainWithNoPathSpoilsNoOtherInItsRegister) {
  std::mt19937 random(4);
  const Tensor good = variable(-randomTensor({6, 2, 5}, random));
  const Tensor moves = variable(-randomTensor({1, 2, 2, 1}, random));
  const Tensor place = reshape(arange(6), {6, 1, 1}), isGood = arange(6) != 1 && arange(6) != 4;
  auto sumOf = [&](const Tensor &emissions) {
    return chain({zeros({6, 2}), {}}, {emissions, {}}, {moves, {}});
  };
  const Tensor mixed = sumOf(where(place == 1, -inf, where(place == 4, notANumber, good)));
  EXPECT_TRUE(near(mixed[1], -inf));
  expectAgreement(where(isGood, mixed, 0.0), where(isGood, sumOf(good), 0.0), {good, moves});
}

TEST(Chain, WithNoPathTheSumIsZero) {
  Tensor emissions = variable(tensor({{0.0, -inf}, {-inf, 0.0}}));
  Tensor total = chain(open(emissions), gated(unsqueeze(eye(2), -1)));
  EXPECT_TRUE(near(total, -inf));
  EXPECT_TRUE(near(grad(total, {emissions})[0], zeros({2, 2})));
}

TEST(Chain, ANanReachesTheSum) {
  Tensor emissions = tensor({{0.0, notANumber}, {0.0, 0.0}});
  EXPECT_TRUE(isNan(chain(open(emissions), open(zeros({2, 2, 1})))).item<bool>());
}

TEST(Chain, TablesMustFit) {
  EXPECT_ERROR(chain(open(zeros({2, 5})), open(zeros({2, 2, 4}))), ShapeMismatch, "a chain needs");
}

} // namespace
} // namespace ppl::test
