#include "Solvers/Support.h"

namespace ppl::test {
namespace {

constexpr OdeMethod methods[] = {OdeMethod::Explicit, OdeMethod::Stiff, OdeMethod::Linear};

Tensor someTimes() { return tensor({0.0, 0.3, 0.31, 0.31, 2.0, 5.0}); }

/// Logistic growth from p[0], at the rate p[1], up to p[2].
Tensor growth(const Tensor &p, const Tensor &times, const OdeOptions &options) {
  return odeint([&](const Tensor &, const Tensor &x) { return p[1] * x * (1 - x / p[2]); }, p[0],
                times, options);
}
Tensor exactGrowth(const Tensor &p, const Tensor &times) {
  return p[2] / (1 + (p[2] / p[0] - 1) * exp(-p[1] * times));
}

/// What is in the blood at some times after a unit was swallowed.
Tensor bateman(const Tensor &in, const Tensor &out, const Tensor &since) {
  return where(since > 0, in / (in - out) * (exp(-out * since) - exp(-in * since)), 0.0);
}
OdeSlope oral(const Tensor &in, const Tensor &out) {
  return [=](const Tensor &, const State &x) { return State{-in * x[0], in * x[0] - out * x[1]}; };
}

TEST(Odeint, HasErrorsThatFollowTheTolerance) {
  for (OdeMethod method : {OdeMethod::Explicit, OdeMethod::Stiff})
    for (double tolerance : {1e-4, 1e-7, 1e-10}) {
      const Tensor p = variable(tensor({0.1, 1.7, 4.0})), exact = exactGrowth(p, someTimes());
      const Tensor own = growth(p, someTimes(), {.method = method, .tolerance = tolerance});
      const Tensor slopes = grad(sum(own), {p})[0], right = grad(sum(exact), {p})[0];
      for (const Tensor &error : {max(abs(own / exact - 1)), max(abs(slopes / right - 1))}) {
        EXPECT_LT(error.item(), 10 * tolerance);
        EXPECT_GT(error.item(), 1e-3 * tolerance);
      }
    }
}

TEST(Odeint, HasDerivativesByTheStartAndTheTimes) {
  for (OdeMethod method : {OdeMethod::Explicit, OdeMethod::Stiff})
    EXPECT_TRUE(equals(
        [&](const Tensor &p) {
          return growth(p, cumsum(slice(p, 0, 3)) + 0.2, {.method = method, .start = p[3]});
        },
        [](const Tensor &p) { return exactGrowth(p, cumsum(slice(p, 0, 3)) + 0.2 - p[3]); },
        tensor({0.1, 1.7, 4.0, 0.5, 1.0, 2.0}), 3e-5));
}

// The values are from SciPy's DOP853 and Radau at a tolerance of 1e-13, and the slopes are their
// differences.
TEST(Odeint, AgreesWithSciPy) {
  const Tensor mu = variable(1.5), rate = variable(0.04);
  auto forced = [&](const Tensor &t, const State &x) {
    return State{x[1], mu * (1 - square(x[0])) * x[1] - x[0] + 0.5 * cos(t)};
  };
  for (OdeMethod method : {OdeMethod::Explicit, OdeMethod::Stiff}) {
    const Tensor x = odeint(forced, {2, 0}, tensor({1, 4, 9}), {.method = method})[0];
    EXPECT_TRUE(near(x, tensor({1.7156605253, -2.0956218390, 1.4400086200}), 1e-5));
    EXPECT_TRUE(near(grad(sum(x), {mu})[0], 0.72437660641, 1e-4));
  }
  auto robertson = [&](const Tensor &, const Tensor &x) {
    const Tensor back = 1e4 * x[1] * x[2], paired = 3e7 * square(x[1]);
    return stack({back - rate * x[0], rate * x[0] - back - paired, paired});
  };
  const Tensor start = tensor({1, 0, 0}), times = tensor({0.4, 40.0, 4000.0});
  const Tensor x = select(odeint(robertson, start, times, {.method = OdeMethod::Stiff}), 1, 0);
  EXPECT_TRUE(near(x, tensor({0.98517211386, 0.71582706872, 0.18320225778}), 1e-5));
  EXPECT_TRUE(near(grad(sum(x), {rate})[0], -9.3535825188, 1e-5));
  EXPECT_FAILS(odeint(robertson, start, times, {.maxSteps = 300}), BadParameter,
               "OdeMethod::Stiff");
}

TEST(Odeint, GivesEachSubjectItsOwnTimesAndDoses) {
  const Tensor subject = tensor({0, 0, 4, 1, 0, 4, 1, 3}), time = tensor({1, 6, 2, 0, 9, 30, 4, 5});
  const OdeEvents doses{.amount = tensor({3, 2, 1, 5}),
                        .subject = tensor({0, 1, 0, 4}),
                        .time = tensor({0, 1, 6, 0})};
  auto exact = [&](const Tensor &p) {
    const Tensor each = bateman(unsqueeze(p[subject], 1), p[5], unsqueeze(time, 1) - doses.time);
    return sum((unsqueeze(subject, 1) == doses.subject) * doses.amount * each, 1);
  };
  for (OdeMethod method : methods) {
    auto solved = [&](const Tensor &p) {
      return odeint(oral(slice(p, 0, 0, 5), p[5]), {0, 0}, time,
                    {.events = doses, .method = method, .subject = subject})[1];
    };
    EXPECT_TRUE(equals(solved, exact, tensor({1.0, 2.5, 0.7, 3.0, 40.0, 0.2}),
                       method == OdeMethod::Linear ? 1e-11 : 2e-5));
  }
}

TEST(Odeint, HasDerivativesByInfusionsAndLags) {
  const Tensor times = tensor({0.5, 2.0, 3.5, 7.5, 9.0});
  // An infusion of p[1] over p[2] hours from the time 1, then a reset with a dose at the time p[3].
  auto exact = [&](const Tensor &p) {
    auto filled = [&](const Tensor &since) { return -expm1(-p[0] * maximum(since, 0.0)) / p[0]; };
    return where(times > p[3], 6 * exp(-p[0] * (times - p[3])),
                 2 * exp(-p[0] * times) +
                     p[1] / p[2] * (filled(times - 1) - filled(times - 1 - p[2])));
  };
  for (OdeMethod method : methods) {
    auto solved = [&](const Tensor &p) {
      const OdeEvents events{.amount = stack({p[1], 4.0}),
                             .duration = stack({p[2], 0.0}),
                             .reset = tensor({0, 1}),
                             .time = stack({1.0, p[3]})};
      return odeint([&](const Tensor &, const Tensor &x) { return -p[0] * x; }, 2.0, times,
                    {.events = events, .method = method});
    };
    EXPECT_TRUE(equals(solved, exact, tensor({0.4, 5.0, 2.0, 7.0}), 2e-5));
  }
}

TEST(Odeint, GoesBackwardsForManyParameters) {
  const Tensor start = cos(arange(6));
  auto solved = [&](const Tensor &a) {
    return odeint([&](const Tensor &, const Tensor &x) { return matmul(a, x); }, start,
                  tensor({0.5, 2.0}), {.tolerance = 1e-8});
  };
  auto exact = [&](const Tensor &a) {
    return stack({matmul(matrixExp(0.5 * a), start), matmul(matrixExp(2 * a), start)});
  };
  EXPECT_TRUE(equals(solved, exact, reshape(0.5 * sin(square(arange(36))), {6, 6}), 1e-6));
}

TEST(Odeint, ControlsTheErrorOfTheGradientWhereTheStateIsAtRest) {
  // At this point the state allows steps of any length, but its derivatives do not.
  const Tensor times = tensor({0.1, 1.0, 10.0});
  auto solved = [&](const Tensor &p) {
    return odeint(
        [&](const Tensor &, const Tensor &x) { return 5 * sum(p * (1 + x) - x / p.size(0)); }, 0.0,
        times);
  };
  auto exact = [&](const Tensor &p) { return -sum(p) * expm1(-5 * times); };
  for (int64_t parameters : {3, 40})
    EXPECT_TRUE(equals(solved, exact, zeros(parameters), 1e-5)) << parameters;
}

TEST(Odeint, GoesBackwardsThroughEachSubjectsDoses) {
  // Subject 0 gets a dose at the time 30 p[0], and subject 1 none.
  const Tensor subject = tensor({0, 0, 1}), times = tensor({0.5, 2.0, 1.5}),
               speed = tensor({1.0, 2.0});
  auto exact = [&](const Tensor &p) {
    const Tensor rate = sum(p);
    return exp(-rate * speed[subject] * times) +
           tensor({0.0, 3.0, 0.0}) * exp(-rate * (times - 30 * p[0]));
  };
  for (OdeMethod method : {OdeMethod::Explicit, OdeMethod::Stiff}) {
    auto solved = [&](const Tensor &p) {
      auto slope = [&](const Tensor &, const Tensor &x) {
        return -speed * sum(unsqueeze(x, -1) * p, -1);
      };
      const OdeEvents doses{.amount = 3.0, .subject = tensor({0}), .time = unsqueeze(30 * p[0], 0)};
      return odeint(slope, ones(2), times,
                    {.events = doses, .method = method, .subject = subject, .tolerance = 1e-8});
    };
    EXPECT_TRUE(equals(solved, exact, ones(30) / 30, 1e-6));
  }
}

TEST(Odeint, TakesFewStepsHoweverTheSlopeGroupsItsParameters) {
  // The slope never computes p[0] / p[1], but its Jacobian does, and so does its derivative by t.
  const Tensor times = tensor({0.5, 3.0});
  auto exact = [&](const Tensor &p) { return times + p[1] / p[0] * expm1(-p[0] / p[1] * times); };
  for (OdeMethod method : {OdeMethod::Explicit, OdeMethod::Stiff}) {
    auto solved = [&](const Tensor &p) {
      const Tensor flow = p[0], volume = p[1];
      auto slope = [&](const Tensor &t, const Tensor &x) { return flow * (t - x) / volume; };
      return odeint(slope, 0.0, times, {.maxSteps = 200, .method = method});
    };
    EXPECT_TRUE(equals(solved, exact, tensor({3.0, 2.0}), 1e-5));
  }
}

TEST(Odeint, StartsWhereAPowerOfTheStateOrTheTimeIsSteep) {
  const Tensor times = tensor({0.5, 3.0});
  auto exact = [&](const Tensor &p) {
    return (pow(p[0], p[1]) + 1) * pow(times, p[1] + 1) / (p[1] + 1) +
           sqrt(p[0]) * pow(times, 1.5) / 1.5;
  };
  for (OdeMethod method : {OdeMethod::Explicit, OdeMethod::Stiff}) {
    auto solved = [&](const Tensor &p) {
      auto slope = [&](const Tensor &t, const State &x) {
        return State{p[0], pow(x[0], p[1]) + pow(t, p[1]) + sqrt(x[0])};
      };
      return odeint(slope, {0, 0}, times, {.method = method})[1];
    };
    for (double exponent : {0.5, 1.0, 1.5})
      EXPECT_TRUE(equals(solved, exact, tensor({2.0, exponent}), 1e-4)) << exponent;
  }
}

TEST(Odeint, KeepsTheLanesOfAVectorStateApart) {
  // Each column turns at its own speed, under a force that is the same for all.
  auto solved = [](const Tensor &w) {
    auto slope = [&](const Tensor &t, const Tensor &x) { return stack({w * x[1], t - w * x[0]}); };
    return select(odeint(slope, zeros({2, 9}), tensor({1.0, 3.0})), 1, 0);
  };
  auto exact = [](const Tensor &w) {
    const Tensor t = tensor({{1.0}, {3.0}});
    return t / w - sin(w * t) / square(w);
  };
  EXPECT_TRUE(equals(solved, exact, 0.5 + arange(9), 2e-5));
}

TEST(Odeint, RunsInAScanAndForEachEnumeratedState) {
  auto model = [](const Data &data) {
    Tensor p = sample("p", LogNormal(0, 0.3).expand({3}).toEvent());
    Tensor z = sample("z", Bernoulli(0.4), summed);
    scan(2, 0.5, [&](const Tensor &x, const Tensor &t) {
      Tensor next = growth(stack({x, p[1], p[2]}), tensor({1.0}), {.tolerance = 1e-11})[0];
      observe("y", Normal(next, 1), data["y"][t]);
      return next;
    });
    observe("w", Normal(growth(p + z, tensor({1.0}), {.tolerance = 1e-11})[0], 1), 1.0);
  };
  EXPECT_TRUE(compilesFaithfully(model, {{"y", tensor({0.7, 1.1})}}));
}

TEST(Odeint, HasSecondDerivatives) {
  auto model = [] {
    Tensor p = sample("p", LogNormal(0, 0.3).expand({3}).toEvent());
    observe("y", Normal(growth(p, someTimes(), {.tolerance = 1e-11}), 1).toEvent(), ones(6));
  };
  EXPECT_TRUE(hasTrueHessian(compile(model)));
}

/// It blows up at the time 1 / rate.
void explosive(const Data &data) {
  Tensor rate = sample("rate", Normal(0, 0.5));
  Tensor x =
      odeint([&](const Tensor &, const Tensor &y) { return rate * square(y); }, 1.0, data["t"]);
  factor("reach", 1e-9 * sum(tanh(x)));
}

TEST(Odeint, CountsItsFailuresInTheSummary) {
  const CompiledModel compiled = compile(explosive, {{"t", tensor({1.0, 2.0})}});
  EXPECT_EQ(compiled.logDensity(std::vector{0.6}), -INFINITY);
  EXPECT_TRUE(std::isfinite(compiled.logDensity(std::vector{0.4})));
  const Draws draws = nuts(compiled, {.chains = 1, .draws = 200, .seed = 1, .warmup = 100});
  EXPECT_LT(max(draws["rate"]).item(), 0.5);
  EXPECT_GT(sum(draws["failed_solves__"]).item(), 10);
  EXPECT_TRUE(summary(draws).has(Summary::Warning::Kind::FailedSolves));
  EXPECT_FALSE(
      nuts(compile([] { sample("x", Normal(0, 1)); }), {.draws = 5}).contains("failed_solves__"));
}

TEST(Odeint, NamesTheRowOfABadTime) {
  const CompiledModel compiled = compile(explosive, {{"t", tensor({0.1, 0.2, 0.3})}});
  EXPECT_FAILS(compiled.bind({{"t", tensor({0.1, 0.3, 0.2})}}), BadData, "row 2", "decrease");
  EXPECT_FAILS(compiled.bind({{"t", tensor({0.1, double(NAN), 0.2})}}), BadData, "row 1");
  EXPECT_FAILS(compile(explosive, {{"t", tensor({-1.0, 1.0})}}), BadData, "row 0",
               "before the start");
  auto dose = [](const OdeEvents &events) {
    return odeint(oral(ones(2), 0.5), {0, 0}, tensor({1.0}), {.events = events});
  };
  EXPECT_FAILS(dose({.amount = 1, .subject = tensor({1, 0, 1}), .time = tensor({2, 0, 1})}),
               BadData, "row 2", "events");
  EXPECT_FAILS(dose({.amount = 1, .component = tensor({0, 2}), .time = tensor({0, 1})}), BadData,
               "row 1", "component");
  EXPECT_FAILS(dose({.amount = 1}), BadUsage, "no times");
}

TEST(Odeint, RefusesWhatItCannotSolve) {
  const Tensor p = tensor({0.1, 1.7, 4.0});
  EXPECT_FAILS(growth(p, someTimes(), {.method = OdeMethod::Linear}), BadUsage, "affine");
  EXPECT_FAILS(growth(p, someTimes(), {.tolerance = 0}), BadUsage, "tolerance");
  EXPECT_FAILS(growth(p, 1.0, {}), ShapeMismatch, "need an axis");
  EXPECT_FAILS(growth(p * NAN, someTimes(), {}), BadParameter, "not finite");
  EXPECT_FAILS(odeint(oral(1, 1), {0, 0, 0}, someTimes()), BadUsage, "returns 2 tensors");
  auto noisy = [](const Tensor &, const Tensor &x) { return sample("e", Normal(x, 1)); };
  EXPECT_FAILS(odeint(noisy, 0.0, someTimes()), Unsupported, "odeint", "site");
}

} // namespace
} // namespace ppl::test
