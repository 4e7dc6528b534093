// Holds each change of coordinates to the model's own density, for random coefficients.

#include "Model/Transport.h"
#include "Sampling/RewrittenModels.h"

namespace ppl::test {
namespace {

using detail::ChartLayout;
using detail::TransportLayout;
using Numbers = std::vector<double>;

Numbers normals(size_t count, double scale = 1) {
  return Normal(0, scale).sample({static_cast<int64_t>(count)}).toVector();
}

Numbers joined(std::initializer_list<Numbers> parts) {
  Numbers all;
  for (const Numbers &part : parts)
    all.insert(all.end(), part.begin(), part.end());
  return all;
}

Numbers randomCoefficients(const TransportLayout &layout) {
  Numbers all = normals(layout.coefficients, 0.5);
  for (const ChartLayout &chart : layout.charts) {
    const Tensor root = Normal(0, 1).sample({chart.groups, chart.width, chart.width});
    std::ranges::copy(matmul(root, transpose(root)).toVector(), &all[chart.curvatureAt()]);
    for (size_t i = 0; chart.extra == ChartLayout::Extra::Precision && i < chart.size(); ++i)
      all[chart.extraAt() + i] = std::exp(all[chart.extraAt() + i]);
  }
  return all;
}

/// The rows are the central differences of a function by each element of x.
Tensor differences(const std::function<Numbers(const Numbers &)> &function, const Numbers &x) {
  constexpr double step = 1e-6;
  std::vector<Tensor> rows;
  for (size_t i = 0; i < x.size(); ++i) {
    Numbers above = x, below = x;
    above[i] += step;
    below[i] -= step;
    rows.push_back((tensor(function(above)) - tensor(function(below))) / (2 * step));
  }
  return stack(rows);
}

class Rewrite : public testing::TestWithParam<RewrittenModel> {};

TEST_P(Rewrite, KeepsTheDensityThroughItsJacobian) {
  const CompiledModel model = GetParam().compiled(GetParam().simulate(1));
  std::string remarks;
  const RemarkHandler before = setRemarkHandler([&](const Remark &own) { remarks += own.str(); });
  const detail::Transport *transport = model.transport();
  setRemarkHandler(before);
  ASSERT_NE(transport, nullptr) << remarks;
  const TransportLayout &layout = transport->layout();
  ASSERT_EQ(layout.notes.size(), GetParam().notes.size()) << testing::PrintToString(layout.notes);
  for (size_t i = 0; i < layout.notes.size(); ++i)
    EXPECT_NE(layout.notes[i].find(GetParam().notes[i]), std::string::npos) << layout.notes[i];
  ASSERT_EQ(layout.dimension + layout.integrated, model.dimension());

  for (uint64_t number : seeds(3)) {
    auto seeded = with(seed(number));
    const Numbers coefficients = randomCoefficients(layout);
    const Numbers z = normals(layout.dimension, 0.7), noise = normals(layout.integrated);
    Numbers gradient(z.size()), q(model.dimension());
    const double rewritten =
        transport->logDensity(joined({z, coefficients}).data(), gradient.data());
    const double gained = transport->restore(joined({z, coefficients, noise}).data(), q.data());
    // That this holds for any noise shows that the noise is independent of z, and so the integral.
    EXPECT_TRUE(near(rewritten - gained, model.logDensity(q), 1e-9)) << number;

    const Tensor jacobian = differences(
        [&](const Numbers &both) {
          const auto split = both.begin() + std::ssize(z);
          Numbers moved(q.size());
          transport->restore(
              joined({{both.begin(), split}, coefficients, {split, both.end()}}).data(),
              moved.data());
          return moved;
        },
        joined({z, noise}));
    EXPECT_TRUE(near(gained + sum(Normal(0, 1).logProb(tensor(noise))),
                     sum(log(diagonal(qr(jacobian).r))), 1e-5))
        << number;

    const Tensor slopes = differences(
        [&](const Numbers &moved) {
          Numbers unread(z.size());
          return Numbers{
              transport->logDensity(joined({moved, coefficients}).data(), unread.data())};
        },
        z);
    EXPECT_TRUE(near(tensor(gradient), flatten(slopes), 1e-5)) << number;

    Numbers surveyed(layout.dimension + layout.readings);
    transport->survey(joined({q, coefficients, gradient}).data(), surveyed.data());
    EXPECT_TRUE(near(slice(tensor(surveyed), 0, 0, std::ssize(z)), tensor(z), 1e-8)) << number;
    EXPECT_TRUE(all(isFinite(tensor(surveyed))).item<bool>()) << number;
  }
}

INSTANTIATE_TEST_SUITE_P(, Rewrite, testing::ValuesIn(allModels()),
                         testing::PrintToStringParamName());

TEST(Transport, LeavesAloneWhatItCannotImprove) {
  const Model fixedPriors = [](const Data &) {
    const Tensor beta = sample("beta", Normal(zeros(2), 1).toEvent(1));
    observe("y", Normal(sum(beta), sample("sigma", HalfNormal(1))), 0.3);
  };
  const Model latentBounds = [](const Data &) {
    observe("y", Normal(sample("x", Uniform(0, sample("top", HalfNormal(1)))), 1), 0.3);
  };
  const Model enumeratedParent = [](const Data &) {
    observe("y", Poisson(exp(sample("x", Normal(sample("k", Bernoulli(0.5), summed), 1)))), 2);
  };
  const Model nothingElse = [](const Data &) {
    observe("y", Normal(sample("x", Normal(zeros(3), 1).toEvent(1)), 1).toEvent(1), ones(3));
  };
  for (const Model &model : {fixedPriors, latentBounds, enumeratedParent, nothingElse})
    EXPECT_EQ(compile(model).transport(), nullptr);
}

TEST(Transport, AMissingObservationSpoilsNoIntegral) {
  const CompiledModel model = compile(
      [](const Data &data) {
        const Tensor tau = sample("tau", HalfNormal(1));
        auto rows = with(plate("rows", 4));
        const Tensor x = sample("x", Normal(0, tau));
        auto present = with(mask(!isNan(data["y"])));
        observe("y", Normal(x, 0.1), data["y"]);
      },
      {{"y", tensor({1.0, NAN, -1.0, 2.0})}});
  const Draws draws = nuts(model);
  ASSERT_EQ(summary(draws).notes.front(), "'x' is integrated out, and drawn afterwards.");
  EXPECT_NEAR(mean(select(draws["x"], 2, 3)).item(), 2, 0.05);
  EXPECT_NEAR(stddev(select(draws["x"], 2, 1) / draws["tau"]).item(), 1, 0.05);
}

} // namespace
} // namespace ppl::test
