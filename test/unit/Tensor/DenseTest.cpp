// Every build of the dense kernels that this processor can run, at sizes that leave every kind of
// partial tile.

#include "Support.h"
#include "Tensor/Dense/Builds.h"
#include "Tensor/Numerics/ChainKernel.h"

using namespace ppl;
using namespace ppl::test;
using detail::dense::Build;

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

TEST_P(Dense, SweepsAChainWithoutFallingBack) {
  for (int64_t states : {1, 2, 3, 4, 5, 9})
    for (auto [steps, links] : {std::pair{1, 1}, {2, 2}, {9, 1}, {43, 1}, {43, 43}}) {
      // Small enough to be rescaled on the way.
      Tensor emissions = 0.01 * randomTensor({states, steps}, random);
      Tensor transitions = randomTensor({states, states, links}, random);
      Tensor nodeGates = variable(ones(emissions.shape()));
      Tensor linkGates = variable(ones(transitions.shape()));
      Tensor nodes = emissions * nodeGates, all = transitions * linkGates;
      Tensor forward = select(nodes, 1, 0);
      for (int64_t t = 1; t < steps; ++t)
        forward = sum(unsqueeze(forward, 1) * select(all, 2, t % links), 0) * select(nodes, 1, t);
      std::vector<Tensor> slopes = grad(log(sum(forward)), {nodeGates, linkGates});

      Numbers e = emissions.toVector(), p = transitions.toVector(), byLinks(p.size(), notANumber);
      Numbers open(e.size() + p.size(), 1),
          work(detail::arrays::chainSweepWork<int64_t>(states, steps));
      double logTotal = 0;
      Tensor byNodes = written(states, steps, [&](double *out) {
        EXPECT_TRUE(build.sweep({{nullptr, open.data(), e.data(), out},
                                 {nullptr, open.data(), p.data(), byLinks.data()},
                                 work.data(),
                                 states,
                                 steps,
                                 links},
                                logTotal));
      });
      EXPECT_TRUE(near(logTotal, log(sum(forward))));
      EXPECT_TRUE(near(byNodes, slopes[0]));
      EXPECT_TRUE(near(tensor(byLinks), flatten(slopes[1])));
    }
}

INSTANTIATE_TEST_SUITE_P(Builds, Dense,
                         testing::ValuesIn(detail::dense::supportedBuilds().begin(),
                                           detail::dense::supportedBuilds().end()));

} // namespace
