// Loops that stay loops, and work that moves onto tables, agree with the eager library under every
// back end.

#include "JIT/Support.h"

namespace ppl::test {
namespace {

using Tensors = std::vector<Tensor>;

void expectFaithful(const Model &model, const Data &data) {
  EXPECT_TRUE(compilesFaithfully(model, data, {.fuse = false, .vectorWidth = 1}));
  EXPECT_TRUE(compilesFaithfully(model, data, {.vectorWidth = 4}));
  EXPECT_TRUE(compilesFaithfully(model, data, {.vectorWidth = 8}));
}

Tensor wave(const Shape &shape) { return reshape(sin(0.7 * arange(shape.numel()) + 1), shape); }

/// Scores every carry of a loop over the rows of "y".
void scoreCarries(const Data &data, const Tensor &init,
                  const std::function<Tensor(const Tensor &carry, const Tensor &row)> &step,
                  const std::string &name = "carries") {
  auto [last, all] = scan(data["y"].size(0), init, [&](const Tensor &carry, const Tensor &t) {
    return std::pair(step(carry, data["y"][t]), carry);
  });
  factor(name, sum(sin(all)) + sum(square(last)));
}

TEST(Recurrence, ScalarCarry) {
  auto model = [](const Data &data) {
    Tensor a = sample("a", Beta(2, 2));
    scoreCarries(data, sample("first", Normal(0, 1)), [&](const Tensor &s, const Tensor &y) {
      return sqrt(square(y - a) + a * square(s));
    });
  };
  for (int64_t length : {1, 2, 37})
    expectFaithful(model, {{"y", wave({length})}});
}

TEST(Recurrence, AffineCarryRunsInBlocksOfAnyRemainder) {
  auto model = [](const Data &data) {
    Tensor a = sample("a", Normal(0, 1));
    scoreCarries(data, sample("first", Normal(0, 1)), [&](const Tensor &c, const Tensor &y) {
      return y - 0.9 * tanh(a) * (c - y) + c / 16;
    });
    scoreCarries(
        data, a,
        [&](const Tensor &c, const Tensor &y) { return where(y > 0, c, sigmoid(a * y) * c + y); },
        "varying");
  };
  for (int64_t length : {33, 34, 35, 36})
    expectFaithful(model, {{"y", wave({length})}});
}

TEST(Recurrence, FactorsWhoseProductOverflowsStayApart) {
  auto model = [](const Data &data) {
    Tensor last = scan(data["y"].size(0), sample("a", flat()),
                       [&](const Tensor &c, const Tensor &t) { return data["y"][t] * c; });
    factor("last", last);
  };
  Tensor cycle = tensor({1e-200, 1e200, 1e200, 1e-200, 1.0});
  CompiledModel compiled = compile(model, {{"y", flatten(expand(cycle, {9, 5}))}});
  Evaluation at = evaluate(compiled, {{"a", 3.0}});
  EXPECT_TRUE(near(at.logDensity, 3.0));
  EXPECT_TRUE(near(at.gradient["a"], 1.0));
}

TEST(Recurrence, SmallMatricesAreTakenApart) {
  auto model = [](const Data &data) {
    Tensor a = 0.5 * tanh(sample("a", flat({3, 3}))), h = sample("h", flat({2, 3}));
    Tensors prior{sample("m", flat({3})), eye(3) + matmul(a, transpose(a))};
    Tensors last = scan(data["y"].size(0), prior, [&](const Tensors &state, const Tensor &t) {
      Tensor m = matmul(a, state[0]), p = matmul(matmul(a, state[1]), transpose(a)) + eye(3);
      Tensor cross = matmul(h, p), y = data["y"][t], isSeen = !any(isNan(y));
      Tensor root = cholesky(matmul(cross, transpose(h)) + eye(2));
      auto seen = with(mask(isSeen));
      observe("y", MultivariateNormal(matmul(h, m), scaleTril(root)), y);
      Tensor gain = transpose(choleskySolve(root, cross));
      return Tensors{where(isSeen, m + matmul(gain, y - matmul(h, m)), m),
                     where(isSeen, p - matmul(gain, cross), p)};
    });
    factor("last", max(last[0]) + prod(last[1]));
  };
  Data data{{"y", where(unsqueeze(arange(33) == 7, 1), NAN, wave({33, 2}))}};
  EXPECT_TRUE(compilesFaithfully(model, data));
}

TEST(Recurrence, ACarryThatShiftsIsTakenApart) {
  expectFaithful(
      [](const Data &data) {
        Tensor weights = 0.3 * tanh(sample("weights", flat({3})));
        scoreCarries(data, weights, [&](const Tensor &c, const Tensor &y) {
          Tensor next = sum(weights * c[tensor({2, 0, 0})]) + 0.1 * max(c) + y;
          return cat({unsqueeze(next, 0), slice(c, 0, 0, 2)});
        });
      },
      {{"y", wave({35})}});
}

TEST(Recurrence, WideCarryRunsInLanes) {
  expectFaithful(
      [](const Data &data) {
        Tensor a = sample("a", flat({37}));
        scoreCarries(data, a, [&](const Tensor &c, const Tensor &y) { return tanh(a * c + y); });
      },
      {{"y", wave({6, 37})}});
}

TEST(Recurrence, TheCarryIsReadBeforeItIsOverwritten) {
  expectFaithful(
      [](const Data &data) {
        scoreCarries(data, sample("a", flat({3, 3})),
                     [](const Tensor &c, const Tensor &y) { return transpose(c) + y; });
      },
      {{"y", wave({4, 3, 3})}});
}

TEST(Recurrence, BodyReducesGathersAndCallsKernels) {
  for (int64_t n : {2, 19})
    expectFaithful(
        [n](const Data &data) {
          Tensor matrix = sample("matrix", flat({n, n}));
          scoreCarries(data, matrix[0], [&](const Tensor &c, const Tensor &y) {
            Tensor mixed = softmax(matmul(matrix, c) + y, 0);
            Tensor lower = cholesky(eye(n) + unsqueeze(mixed, 1) * mixed);
            return cumsum(flip(mixed, 0), 0) * y[argmax(c, 0)] + matmul(lower, y);
          });
        },
        {{"y", wave({5, n})}});
}

TEST(Recurrence, SeveralCarriesOfSeveralTypes) {
  expectFaithful(
      [](const Data &data) {
        Tensor a = sample("a", flat({3}));
        Tensors last = scan(
            data["y"].size(0), Tensors{a[0], a, 0, false}, [&](const Tensors &c, const Tensor &t) {
              return Tensors{sum(c[1]) * data["y"][t] + a[c[2]], sin(c[1] + c[0]),
                             where(c[0] > 0 && c[2] < 2, c[2] + 1, 0), c[3] != (c[0] > 0)};
            });
        factor("last", last[0] + sum(last[1]) * where(last[3], 2, 3));
      },
      {{"y", wave({11})}});
}

TEST(Recurrence, Nests) {
  expectFaithful(
      [](const Data &data) {
        Tensor a = sample("a", flat({2}));
        scoreCarries(data, a[0], [&](const Tensor &outer, const Tensor &row) {
          return scan(row.size(0), outer, [&](const Tensor &c, const Tensor &k) {
            return tanh(c * row[k] + outer * a[where(c > 0, 1, 0)]);
          });
        });
      },
      {{"y", wave({5, 4})}});
}

TEST(Recurrence, MaskedStepsLeaveTheGradientAlone) {
  expectFaithful(
      [](const Data &data) {
        Tensor a = sample("a", flat());
        scoreCarries(data, a, [&](const Tensor &c, const Tensor &y) {
          return where(isNan(y), c, tanh(c * y + a));
        });
      },
      {{"y", tensor({0.5, NAN, -1.0, NAN})}});
}

TEST(Recurrence, AnIndexOutOfRangeMakesTheDensityZero) {
  CompiledModel compiled = compile([](const Data &) {
    Tensor stride = cast(sample("stride", flat()), DType::Int);
    Tensor table = arange(5);
    factor("last", scan(4, 0, [&](const Tensor &c, const Tensor &) { return table[c] + stride; }));
  });
  EXPECT_EQ(evaluate(compiled, {{"stride", 1.0}}).logDensity, 4);
  EXPECT_EQ(evaluate(compiled, {{"stride", 1e9}}).logDensity, -INFINITY);
}

TEST(Recurrence, AnIndexFromTheDataIsCheckedAtBind) {
  auto model = [](const Data &data) {
    scoreCarries(data, sample("a", flat({3})),
                 [](const Tensor &c, const Tensor &i) { return sin(c + c[i]); });
  };
  expectFaithful(model, {{"y", tensor({2, 0, 1})}});
  EXPECT_FAILS(compile(model, {{"y", tensor({2, 3, 1})}}), BadIndex, "3");
}

/// A model of words in documents, of which some never occur.
void topics(const Data &data) {
  Tensor theta = sample("theta", flat({4, 3}));
  Tensor phi = sample("phi", flat({3, 5}));
  // Only the entries that no row picks are NaN.
  Tensor logTheta = log((exp(theta) - unsqueeze(data["penalty"], 1))[data["doc"]]);
  Tensor logPhi = transpose(logSoftmax(phi, 1))[data["word"]];
  Tensor words = logsumexp(logTheta + logPhi, 1);
  factor("words", sum(words) + sum(words * data["weight"]) + sum(sigmoid(logPhi)));
}

Data corpus() {
  Tensor wobble = wave({60});
  return {{"doc", cast(1.5 + 1.4 * wobble, DType::Int)},
          {"word", cast(2 + 1.9 * flip(square(wobble) * 2 - 1, 0), DType::Int)},
          {"penalty", tensor({0.0, 0.0, 0.0, 100.0})},
          {"weight", wobble}};
}

TEST(Tables, EntriesThatNoRowPicksTakeNoPart) { expectFaithful(topics, corpus()); }

TEST(Tables, EachIndexIsCheckedByItself) {
  Data data = corpus();
  data.set("word", where(arange(60) == 7, 5, data["word"]));
  data.set("doc", cast(zeros({60}), DType::Int));
  EXPECT_FAILS(compile(topics, corpus()).bind(data), BadIndex, "5");
}

} // namespace
} // namespace ppl::test
