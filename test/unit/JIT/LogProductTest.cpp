// A compiled sum of logarithms is the logarithm of a running product, and must not show it.

#include "JIT/Support.h"

#include <random>

namespace ppl::test {
namespace {

using Function = Tensor (*)(const Tensor &);
using Draw = double (*)(double uniform);

constexpr int rows = 6, columns = 1003;

/// Each sum is within rounding of the sizes of its terms, however small those are.
void holdToEager(Function terms, std::initializer_list<Draw> draws, double slack = 0) {
  auto sums = [&](const Data &in) {
    Tensor x = in["x"];
    return Data{{"all", sum(terms(x))},
                {"columns", sum(terms(0.5 * transpose(x)), 0)},
                {"masked", sum(where(in["seen"], x - 3 * terms(0.25 * x), 0))}};
  };
  Tensor seen = reshape(sin(arange(rows * columns)) > 0, {rows, columns});
  for (int width : {1, 4, 8}) {
    CompiledFunction compiled = compileFunction(
        sums, {{"seen", seen}, {"x", ones({rows, columns})}}, {.vectorWidth = width});
    std::mt19937_64 random(width);
    auto check = [&](const std::vector<double> &values, const std::string &label) {
      Data inputs{{"seen", seen}, {"x", reshape(tensor(values), {rows, columns})}};
      Data expected = sums(inputs), actual = compiled(inputs).values;
      for (const std::string &name : expected.keys()) {
        Tensor a = actual[name], e = expected[name];
        Tensor agrees = where(isFinite(e), abs(a - e) <= 1e-11 * abs(e) + slack,
                              a == e || (isNan(a) && isNan(e)));
        EXPECT_TRUE(all(agrees).item())
            << name << ", " << label << ", width " << width << ": " << a << " for " << e;
      }
    };
    std::vector<double> values(size_t{rows} * columns);
    for (const Draw &draw : draws) {
      for (double &value : values)
        value = draw(std::uniform_real_distribution()(random));
      std::string label = "draw " + std::to_string(&draw - draws.begin());
      check(values, label);
      for (double special : {0.0, -1.0, -3.0, 1e-320, 1e308, HUGE_VAL, -HUGE_VAL, double{NAN}}) {
        // Twice in one lane, where two signs could cancel.
        std::vector<double> spoilt = values;
        size_t at = random() % (values.size() - 8);
        spoilt[at] = spoilt[at + 8] = special;
        check(spoilt, label + " with " + std::to_string(special));
      }
    }
  }
}

TEST(LogProduct, Log) {
  holdToEager([](const Tensor &x) { return log(x); },
              {[](double u) { return u; }, [](double u) { return std::exp(1400 * u - 740); },
               [](double u) { return 1e250 * u; }, [](double u) { return 1 + 1e-9 * u; }},
              1e-12);
}

TEST(LogProduct, Log1p) {
  holdToEager([](const Tensor &x) { return log1p(x); },
              {[](double u) { return -u; }, [](double u) { return 1e-30 * u; },
               [](double u) { return std::exp(700 * u); }, [](double u) { return 3 * u - 1; }});
}

TEST(LogProduct, Log1pOfASquare) {
  holdToEager([](const Tensor &x) { return log1p(square(x)); },
              {[](double u) { return 1e-30 * u; }, [](double u) { return std::exp(300 * u); }});
}

TEST(LogProduct, Softplus) {
  holdToEager([](const Tensor &x) { return softplus(x); },
              {[](double u) { return 1e-3 * u; }, [](double u) { return -200 - 100 * u; },
               [](double u) { return 2000 * u - 1000; }});
}

} // namespace
} // namespace ppl::test
