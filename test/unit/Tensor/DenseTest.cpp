// Every build of the dense kernels that this processor can run, at sizes that leave every kind of
// partial tile.

#include "Support.h"
#include "Tensor/Dense/Builds.h"
#include "Tensor/Dense/Chains.h"

using namespace ppl;
using namespace ppl::test;
using detail::dense::Build;
using detail::dense::Chains;
using detail::dense::Sweep;

namespace {

constexpr int64_t sizes[] = {0, 1, 2, 3, 7, 8, 9, 16, 31, 44};

/// By a route that uses no dense kernel.
Tensor product(const Tensor &a, const Tensor &b) {
  return sum(unsqueeze(a, -1) * unsqueeze(b, 0), 1);
}

Tensor randomFactor(int64_t size, std::mt19937 &random) {
  return tril(randomTensor({size, size}, random) - 0.5) + 2 * eye(size);
}

/// NaN in the triangle that must not be read.
Numbers poisoned(const Tensor &x) {
  return where(tril(ones(x.shape())) > 0, x, notANumber).toVector();
}

/// What a kernel writes over NaN, which must stay on both sides of the result.
template <class Kernel>
Tensor written(int64_t rows, int64_t columns, Kernel kernel) {
  constexpr int64_t margin = 17;
  Numbers room(rows * columns + 2 * margin, notANumber);
  kernel(room.data() + margin);
  Tensor all = tensor(room);
  Tensor margins = cat({slice(all, 0, 0, margin), slice(all, 0, -margin)});
  EXPECT_EQ(sum(isNan(margins)).item<int64_t>(), 2 * margin);
  return reshape(slice(all, 0, margin, -margin), {rows, columns});
}

class Dense : public testing::TestWithParam<const Build *> {
protected:
  const Build &build = *GetParam();
  std::mt19937 random{3};
};

TEST_P(Dense, Multiplies) {
  auto check = [&](int64_t rows, int64_t inner, int64_t columns) {
    Tensor a = randomTensor({rows, inner}, random), b = randomTensor({inner, columns}, random);
    Tensor result = written(rows, columns, [&](double *out) {
      build.multiply(a.toVector().data(), b.toVector().data(), out, rows, inner, columns);
    });
    EXPECT_TRUE(near(result, product(a, b)));
  };
  for (int64_t rows : sizes)
    for (int64_t columns : sizes)
      check(rows, (rows + columns) % 5, columns);
  check(101, 401, 19);
}

TEST_P(Dense, FactorisesTheLowerTriangle) {
  for (int64_t size : sizes) {
    Tensor lower = randomFactor(size, random);
    Numbers x = poisoned(product(lower, transpose(lower)));
    Tensor result = written(
        size, size, [&](double *out) { EXPECT_TRUE(build.factorise(x.data(), out, size)); });
    EXPECT_TRUE(near(result, lower));
  }
}

TEST_P(Dense, TakesABatchInLanes) {
  constexpr int64_t batch = 16, columns = 3;
  for (int64_t size : {1, 2, 7, 16}) {
    std::vector<Tensor> factors;
    std::generate_n(std::back_inserter(factors), batch, [&] { return randomFactor(size, random); });
    const Tensor lower = stack(factors), x = randomTensor({batch, size, columns}, random);
    const Numbers squares = poisoned(matmul(lower, transpose(lower)));
    const Tensor found = written(batch * size, size, [&](double *out) {
      EXPECT_EQ(build.factoriseInLanes(squares.data(), out, batch, size), batch);
    });
    EXPECT_TRUE(near(reshape(found, lower.shape()), lower));
    for (bool isTransposed : {false, true}) {
      const Numbers b = matmul(isTransposed ? transpose(lower) : lower, x).toVector();
      const Tensor solved = written(batch * size, columns, [&](double *out) {
        build.solveInLanes(poisoned(lower).data(), b.data(), out, batch, size, columns,
                           isTransposed);
      });
      EXPECT_TRUE(near(reshape(solved, x.shape()), x));
    }
  }
}

TEST_P(Dense, ABadPivotShowsAtTheEndOfItsOwnLane) {
  constexpr int64_t batch = 8, size = 7;
  // Matrix i has a pivot of 0 or -1 in row i, so the last is sound.
  const Tensor which = unsqueeze(arange(batch), -1);
  const Tensor pivots = where(which == arange(size), -1.0 * (which % 2), 1.0);
  const Numbers x = (unsqueeze(pivots, -1) * eye(size)).toVector();
  const Tensor found = written(
      batch, size * size, [&](double *out) { build.factoriseInLanes(x.data(), out, batch, size); });
  EXPECT_TRUE(all((select(found, 1, -1) > 0) == (arange(batch) == size)).item<bool>());
}

TEST_P(Dense, FindsEveryBadPivot) {
  constexpr int64_t size = 19;
  for (int64_t i = 0; i < size; ++i)
    for (double bad : {0.0, -1.0, notANumber}) {
      Numbers x = eye(size).toVector(), out(x.size());
      x[i * size + i] = bad;
      EXPECT_FALSE(build.factorise(x.data(), out.data(), size));
    }
}

TEST_P(Dense, SolvesAndKeepsANanInTheLastRow) {
  for (int64_t size : sizes)
    for (int64_t columns : sizes)
      for (bool flipped : {false, true}) {
        Tensor lower = randomFactor(size, random), x = randomTensor({size, columns}, random);
        Tensor isLast = unsqueeze(arange(size) == (flipped ? 0 : size - 1), -1);
        Tensor b = product(flipped ? transpose(lower) : lower, x);
        auto solve = [&](const Tensor &right) {
          return written(size, columns, [&](double *out) {
            build.solve(poisoned(lower).data(), right.toVector().data(), out, size, columns,
                        flipped);
          });
        };
        EXPECT_TRUE(near(solve(b), x));
        EXPECT_TRUE(near(where(isLast, x, solve(where(isLast, notANumber, b))), x));
      }
}

TEST_P(Dense, Inverts) {
  for (int64_t size : sizes) {
    Tensor lower = randomFactor(size, random);
    Tensor inverse =
        written(size, size, [&](double *out) { build.invert(poisoned(lower).data(), out, size); });
    EXPECT_TRUE(near(product(product(lower, transpose(lower)), inverse), eye(size)));
  }
}

/// Sweeps chains whose tables are [state..., step, chain], and holds the results to the forward
/// algorithm. The first weights and the emissions are logarithms. Returns the slowest way it took.
Sweep expectTrueSweeps(const Build &build, const Tensor &first, const Tensor &emissions,
                       const Tensor &transitions) {
  const int64_t states = first.size(0).peek(), steps = emissions.size(1).peek(),
                count = first.size(2).peek(), linkSteps = transitions.size(2).peek();
  const std::vector<Tensor> xs{variable(first), variable(emissions), variable(transitions)};
  Tensor forward = select(xs[0], 1, 0);
  for (int64_t t = 0; t < steps; ++t) {
    const Tensor links = select(xs[2], 2, t % linkSteps);
    forward = logsumexp(unsqueeze(forward, 1) + where(links == 0, -inf, log(links)), 0) +
              select(xs[1], 1, t);
  }
  const Tensor totals = logsumexp(forward, 0), adjoints = 1.0 + arange(count);
  const std::vector<Tensor> slopes = grad(sum(adjoints * totals), xs);

  const Numbers logs[] = {first.toVector(), emissions.toVector()}, gates = transitions.toVector();
  const Numbers exponentials[] = {exp(first).toVector(), exp(emissions).toVector()};
  const int64_t more = count == 1 ? Chains::sizeIfAlone(states, steps, linkSteps) : 0;
  Numbers swept(Chains::sweptSize(states, steps, count) + more),
      work(Chains::workSize(states) + more);
  Numbers byFirst(logs[0].size(), notANumber), byLinks(gates.size(), notANumber);
  Chains chains{
      {logs[0].data(), exponentials[0].data(), nullptr, byFirst.data(), 1, count},
      {logs[1].data(), exponentials[1].data(), nullptr, nullptr, steps, count},
      {nullptr, nullptr, gates.data(), byLinks.data(), linkSteps, transitions.size(3).peek()},
      states,
      steps,
      count,
      count == 1,
      swept.data(),
      work.data()};
  build.sweepForward(chains);
  const Tensor byEmissions = written(states * steps, count, [&](double *out) {
    chains.emissions.slope = out;
    build.sweepBackward(chains, adjoints.toVector().data());
  });
  const Tensor all = tensor(swept);
  EXPECT_TRUE(
      near(log(slice(all, 0, 0, count)) + std::log(2) * slice(all, 0, count, 2 * count), totals));
  EXPECT_TRUE(near(tensor(byFirst), flatten(slopes[0]), 1e-10));
  EXPECT_TRUE(near(flatten(byEmissions), flatten(slopes[1]), 1e-10));
  // The logarithms above lose the slopes by zeros.
  EXPECT_TRUE(
      near(where(flatten(transitions) == 0, 0.0, tensor(byLinks)), flatten(slopes[2]), 1e-10));
  Sweep slowest = chains.way(0);
  for (int64_t i = 1; i < count; ++i)
    slowest = std::max(slowest, chains.way(i));
  return slowest;
}

TEST_P(Dense, SweepsChainsInTheFastestWayThatIsExact) {
  for (int64_t states : {1, 2, 3, 4, 7})
    for (auto [count, linkCount] : {std::pair{1, 1}, {3, 3}, {7, 1}, {70, 70}})
      for (auto [steps, links] : {std::pair{1, 1}, {9, 1}, {23, 23}}) {
        SCOPED_TRACE(testing::Message()
                     << states << " states, " << count << " chains, " << steps << " steps");
        // Small enough to be rescaled on the way.
        const Tensor emissions = -4 - randomTensor({states, steps, count}, random);
        const Tensor first = -randomTensor({states, 1, count}, random);
        const Tensor moves = 0.5 * randomTensor({states, states, links, linkCount}, random);
        EXPECT_EQ(expectTrueSweeps(build, first, emissions, moves),
                  count == 1 ? Sweep::FromBothEnds : Sweep::InDoubles);
        if (states == 1)
          continue;
        // From left to right: most states cannot be reached at first.
        const Tensor state = reshape(arange(states), {states, 1, 1}),
                     step = state - unsqueeze(state, 1);
        const Tensor start = where(state == 0, first, -inf),
                     onward = where(step == 0 || step == 1, moves, 0.0);
        EXPECT_LE(expectTrueSweeps(build, start, emissions, onward), Sweep::InDoubles);
        // In the last chain, each path underflows at some step.
        const Tensor isLast = arange(count) == count - 1;
        EXPECT_EQ(expectTrueSweeps(build, start, emissions - where(isLast && state < 2, 900.0, 0.0),
                                   onward),
                  Sweep::WithExponents);
      }
}

TEST_P(Dense, EvaluatesPolynomials) {
  for (int64_t count : {1, 3, 8, 63})
    for (int64_t columns : {int64_t{1}, count}) {
      const Tensor c = randomTensor({9, columns}, random), z = 2 * randomTensor({count}, random);
      const Tensor n = unsqueeze(arange(9), -1), terms = c * pow(z, n);
      EXPECT_TRUE(near(written(2, count,
                               [&](double *out) {
                                 build.polynomials(c.toVector().data(), z.toVector().data(), out,
                                                   out + count, 9, count, columns == 1);
                               }),
                       stack({sum(terms, 0), sum(n * terms, 0)})));
    }
}

INSTANTIATE_TEST_SUITE_P(Builds, Dense,
                         testing::ValuesIn(detail::dense::supportedBuilds().begin(),
                                           detail::dense::supportedBuilds().end()));

} // namespace
