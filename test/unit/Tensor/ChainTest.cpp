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
