// Loops that are written for one step agree with the same loops unrolled.

#include "Tensor/Regions/Recurrence.h"
#include "Tensor/Support.h"

#include <algorithm>

namespace ppl::test {
namespace {

using namespace detail;

using Tensors = std::vector<Tensor>;
using Step = std::function<Tensors(const Tensors &carries, const Tensor &t)>;
/// Gives the carries with which each step begins, along a first axis.
using Runner = std::function<Tensors(int64_t length, const Tensors &init, const Step &step)>;

Runner stacking(bool backwards) {
  return [=](int64_t length, const Tensors &init, const Step &step) {
    Loop loop{length, makeStepIndex(), {}, backwards};
    Tensors previous;
    for (const Tensor &first : init)
      previous.push_back(makeStepValue(first.dtype(), first.shape()));
    Tensors next = step(previous, loop.index);
    for (size_t i = 0; i < init.size(); ++i)
      loop.carries.push_back({previous[i], init[i], next[i]});
    StepStacker stack(loop);
    for (Tensor &carry : previous)
      carry = stack.expanded(carry);
    return previous;
  };
}

Runner unrolling(bool backwards) {
  return [=](int64_t length, const Tensors &init, const Step &step) {
    std::vector<Tensors> history(init.size(), Tensors(length));
    Tensors carries = init;
    for (int64_t done = 0; done < length; ++done) {
      int64_t t = backwards ? length - 1 - done : done;
      for (size_t i = 0; i < init.size(); ++i)
        history[i][t] = carries[i];
      carries = step(carries, t);
    }
    for (size_t i = 0; i < init.size(); ++i)
      carries[i] = stack(history[i]);
    return carries;
  };
}

constexpr int64_t steps = 5;

/// `function` takes a runner and a [steps, 3] variable.
void expectAgreement(const std::function<Tensor(const Runner &, const Tensor &)> &function) {
  std::mt19937 random(1);
  Tensor x = variable(randomTensor({steps, 3}, random));
  for (bool backwards : {false, true}) {
    SCOPED_TRACE(backwards ? "backwards" : "forwards");
    Tensor actual = function(stacking(backwards), x);
    Tensor expected = function(unrolling(backwards), x);
    ASSERT_TRUE(near(actual, expected));
    Tensor weights = randomTensor(expected.shape(), random);
    Tensor slope = grad(sum(weights * actual), {x})[0];
    Tensor expectedSlope = grad(sum(weights * expected), {x})[0];
    EXPECT_TRUE(near(slope, expectedSlope, 1e-12));
    EXPECT_TRUE(
        near(grad(sum(square(slope)), {x})[0], grad(sum(square(expectedSlope)), {x})[0], 1e-11));
  }
}

TEST(Recurrence, ScalarCarry) {
  for (int64_t length : {int64_t{1}, int64_t{2}, steps})
    expectAgreement([&](const Runner &run, const Tensor &x) {
      return run(length, {x[0][0]}, [&](const Tensors &c, const Tensor &t) {
        return Tensors{sqrt(x[t][1] + x[1][2] * square(c[0]))};
      })[0];
    });
}

TEST(Recurrence, ElementsOfTheCarryMix) {
  expectAgreement([](const Runner &run, const Tensor &x) {
    Tensor matrix = slice(x, 0, 0, 3);
    return run(steps, {x[0]}, [&](const Tensors &c, const Tensor &t) {
      return Tensors{softmax(matmul(matrix, c[0]) + x[t], 0) + cumsum(flip(c[0], 0), 0)};
    })[0];
  });
}

TEST(Recurrence, SeveralCarriesInAndOutOfCycles) {
  expectAgreement([](const Runner &run, const Tensor &x) {
    Tensors all =
        run(steps, {x[0][0], x[1], x[2][2], x[3][0], 0}, [&](const Tensors &c, const Tensor &t) {
          return Tensors{sum(c[1]) * x[t][0], sin(c[1] * c[0]), c[0] * x[t][1],
                         c[3] * c[2] + x[c[4]][0], where(c[0] > 0.4, c[4] + 1, 0)};
        });
    return all[0] + sum(all[1], 1) * all[2] + all[3] * all[4];
  });
}

TEST(Recurrence, TheCarryIsAnIndex) {
  expectAgreement([](const Runner &run, const Tensor &x) {
    Tensor path = run(steps, {1}, [&](const Tensors &c, const Tensor &t) {
      return Tensors{argmax(x[t] - x[c[0]], 0)};
    })[0];
    return square(x[path]);
  });
}

TEST(Recurrence, Nests) {
  expectAgreement([](const Runner &run, const Tensor &x) {
    return run(steps, {x[0][0]}, [&](const Tensors &outer, const Tensor &t) {
      auto inner = [&](const Tensor &first, const Tensor &factor) {
        return sum(run(3, {first}, [&](const Tensors &c, const Tensor &k) {
          return Tensors{tanh(c[0] * x[t][k] + factor)};
        })[0]);
      };
      // The second does not read the outer carry, so it runs for all outer steps at once.
      return Tensors{inner(outer[0], outer[0]) * inner(x[t][0], x[1][1])};
    })[0];
  });
}

TEST(Recurrence, StepsThatNothingReadsLeaveTheGradientAlone) {
  Tensor x = variable(tensor({2.0, 3.0, notANumber, -1.0}));
  Step step = [&](const Tensors &c, const Tensor &t) { return Tensors{sqrt(c[0] * x[t])}; };
  auto slope = [&](const Runner &run) { return grad(run(4, {1.0}, step)[0][2], {x})[0]; };
  EXPECT_TRUE(near(slope(stacking(false)), slope(unrolling(false))));
}

TEST(Recurrence, MaskedStepsLeaveTheGradientAlone) {
  Tensor x = variable(tensor({2.0, notANumber, 3.0, 4.0}));
  Step step = [&](const Tensors &c, const Tensor &t) {
    return Tensors{where(isNan(x[t]), c[0], log(1 + c[0] * x[t]))};
  };
  auto slope = [&](const Runner &run) { return grad(sum(run(4, {x[0]}, step)[0]), {x})[0]; };
  EXPECT_TRUE(near(slope(stacking(false)), slope(unrolling(false))));
}

} // namespace
} // namespace ppl::test
