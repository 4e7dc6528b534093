// Work on the rows of a gather moves to its table, however the indices lie in a panel.

#include "Support.h"

#include <random>

namespace ppl::test {
namespace {

/// Random steps on tensors of four axes, which start as [6, 9, 2, 3] with the rows on the first
/// two.
class RandomLookups {
public:
  RandomLookups(uint64_t seed, const Data &data) : random_(seed), data_(data) {}

  Tensor run() {
    Tensor x = lookUp();
    for (int step = 0; step < 6; ++step)
      x = next(x);
    const Tensor weight = below(2) ? Tensor(1.0) : inOrder(data_["weight"]);
    return sum(weight * log(2 + sin(x)));
  }

private:
  int64_t below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }
  Tensor inOrder(const Tensor &x) const { return permute(x, order_); }
  int64_t placeOf(int64_t axis) const { return std::ranges::find(order_, axis) - order_.begin(); }

  /// Indices below 2, on one axis of rows or on both.
  Tensor indices() {
    const char *names[] = {"cell", "cell", "other", "row", "column"};
    return data_[names[below(5)]];
  }

  Tensor lookUp() {
    const Tensor table = sample("t" + std::to_string(tables_++), flat({2, 1, 2, 3}));
    return inOrder(expand(gather(table, 0, indices()), {6, 9, 2, 3}));
  }

  Tensor next(const Tensor &x) {
    const int64_t own = placeOf(2 + below(2));
    switch (below(6)) {
    case 0:
      return x * lookUp();
    case 1:
      return x - logsumexp(x, own, {.keepDims = true});
    case 2:
      return x.size(own) > 1 ? gather(x, own, inOrder(indices())) : exp(sin(x));
    case 3:
      return sum(softplus(x), own, {.keepDims = true});
    default:
      const int64_t a = below(4), b = below(4);
      std::swap(order_[a], order_[b]);
      return tanh(transpose(x, a, b));
    }
  }

  std::mt19937_64 random_;
  const Data &data_;
  /// For each axis, which of the first four it is.
  std::vector<int64_t> order_{0, 1, 2, 3};
  int tables_ = 0;
};

TEST(Lookups, RandomOnesAgreeWithEager) {
  for (uint64_t number : seeds(30)) {
    auto scope = with(seed(number));
    const Distribution coin = Categorical(ones(2));
    const Data data{{"cell", coin.sample({6, 9, 1, 1})},
                    {"other", coin.sample({6, 9, 1, 1})},
                    {"row", coin.sample({6, 1, 1, 1})},
                    {"column", coin.sample({1, 9, 1, 1})},
                    {"weight", Normal(0, 1).sample({6, 9, 1, 1})}};
    auto model = [=](const Data &given) { factor("f", RandomLookups(number, given).run()); };
    EXPECT_TRUE(compilesFaithfully(model, data)) << number;
  }
}

TEST(Lookups, APickFromAGatheredRowIsStillChecked) {
  auto model = [](const Data &data) {
    const Tensor rows = logSoftmax(sample("x", flat({3, 4}))[data["group"]], -1);
    factor("y", sum(sin(gather(rows, 2, unsqueeze(data["y"], -1)))));
  };
  const Tensor cells = reshape(arange(60), {6, 10});
  const Data data{{"group", cells % 2}, {"y", cells % 4}};
  const CompiledModel compiled = compile(model, data);
  EXPECT_TRUE(matchesEager(compiled, model, data));
  // The joined index would be in range.
  EXPECT_FAILS(compiled.bind(Data(data).set("y", cells % 5)), BadIndex, "4");
}

} // namespace
} // namespace ppl::test
