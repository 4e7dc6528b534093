// Random scans in plates agree with the eager library, however their loops are nested and fused.

#include "JIT/Support.h"

#include <random>

namespace ppl::test {
namespace {

using Tensors = std::vector<Tensor>;

Tensor wave(const Shape &shape, double phase = 1) {
  return reshape(sin(0.7 * arange(shape.numel()) + phase), shape);
}

/// A panel of series. Each has a level and a vector of states, which a seed's choices update.
class Panel {
public:
  explicit Panel(uint64_t seed) : seed_(seed), random_(seed) {
    series_ = pick({1, 2, 3, 5, 8, 11, 70});
    steps_ = pick({1, 2, 7, 33, 66});
    states_ = pick({2, 3, 6, 13});
    axis_ = pick({0, 1});
  }

  Data data() const {
    const Tensor y = wave({steps_, series_});
    return {{"y", y}, {"gappy", where(y > 0.8, NAN, y)}, {"week", arange(steps_) % 3}};
  }

  void operator()(const Data &data) const { Panel(seed_).run(data); }

private:
  int64_t pick(std::initializer_list<int64_t> options) {
    return std::data(options)[random_() % options.size()];
  }

  /// Between the states last, as they are computed with, and the order in which they are carried.
  Tensor turned(const Tensor &x) const { return axis_ == 1 ? x : transpose(x); }

  /// Changes a few states, at places that may coincide and may differ between the series.
  Tensor scattered(const Tensor &states, const Tensor &one, const Tensor &t) {
    const Tensor own = pick({0, 1}) ? unsqueeze(arange(series_), axis_) : Tensor(0);
    const Tensor at = expand((t + own) % states_, one.shape());
    const Tensor again = expand(t * t % states_, one.shape());
    const Tensor change = 0.3 * sin(one + gather(states, axis_, again));
    if (pick({0, 1}))
      return scatterAdd(states, axis_, cat({at, again}, axis_), cat({change, 0.1 * one}, axis_));
    const Tensor once = scatterAdd(states, axis_, at, change);
    return once - scatterAdd(zeros(states.shape()), axis_, again, slice(states, axis_, 0, 1));
  }

  Tensor nextStates(const Tensor &states, const Tensor &fresh, const Tensor &weights,
                    const Tensor &t) {
    const Tensor one = unsqueeze(fresh, axis_);
    switch (pick({0, 1, 2, 3, 4, 5, 6, 6, 7})) {
    case 0:
      return cat({one, slice(states, axis_, 0, -1)}, axis_);
    case 1:
      return cat({slice(states, axis_, 1), one}, axis_);
    case 2:
      return cat({slice(states, axis_, 2), one, 0.5 * one}, axis_);
    case 3:
      return turned(tanh(matmul(turned(states), outer(weights, cos(weights))))) + 0.1 * one;
    case 4:
      return turned(softmax(turned(states + one) * weights, 1));
    case 5:
      return scan(2, states, [&](const Tensor &x, const Tensor &) { return sin(x) + 0.3 * one; });
    case 6:
      return scattered(states, one, t);
    default:
      return 0.5 * cumsum(sin(states), axis_) / states_ + 0.2 * one;
    }
  }

  Tensor effect(const Data &data, const Tensor &t, const Tensor &level, const Tensor &shocks) {
    switch (pick({0, 1, 2, 3})) {
    case 0:
      return shocks[t];
    case 1:
      return shocks[data["week"][t]];
    case 2:
      // The series are then not independent.
      return 0.2 * mean(level);
    default:
      return data["y"][t];
    }
  }

  void run(const Data &data) {
    const Tensor rate = sigmoid(sample("rate", flat({series_})));
    const Tensor scale = sample("scale", LogNormal(0, 1));
    const Tensor weights = tanh(sample("weights", flat({states_}))) / states_;
    const Tensor noise = sample("shocks", flat({steps_, series_}));
    const Tensor shocks = sin(pick({0, 1}) ? noise : cumsum(noise, pick({0, 1})));
    const Tensors first{sample("level", flat({series_})),
                        turned(sin(sample("states", flat({series_, states_}))))};
    auto [last, path] = scan(steps_, first, [&](const Tensors &now, const Tensor &t) {
      // An eager scan runs its body once for each step, and each must choose alike.
      random_.seed(~seed_);
      const Tensor read =
          pick({0, 1}) ? matmul(turned(now[1]), weights) : select(now[1], axis_, pick({0, -1}));
      const Tensor mean = tanh(rate * now[0] + read / (1 + scale));
      const Tensor level = mean * rate + effect(data, t, now[0], shocks);
      if (const Tensor y = data["gappy"][t]; pick({0, 1}))
        factor("y", sum(where(isNan(y), 0.0, -square((y - mean) / scale))));
      else
        observe("y", StudentT(4, mean, scale).toEvent(1), data["y"][t]);
      const Tensor states = nextStates(now[1], pick({0, 1}) ? mean : sin(level), weights, t);
      return std::pair(Tensors{level, states},
                       pick({0, 1}) ? level : sum(pick({0, 1}) ? states : now[1], axis_));
    });
    if (pick({0, 1}))
      factor("last", sum(sin(last[0])) + sum(square(last[1])));
    if (pick({0, 1}))
      factor("path", sum(sin(pick({0, 1}) ? path : path[data["week"]])));
    if (pick({0, 0, 1}))
      factor("second", sum(scan(steps_, rate, [&](const Tensor &x, const Tensor &t) {
               return tanh(rate * x + path[t]);
             })));
  }

  uint64_t seed_;
  std::mt19937_64 random_;
  int64_t series_ = 0, steps_ = 0, states_ = 0, axis_ = 0;
};

TEST(Series, RandomPanelsMatchTheEagerLibrary) {
  for (uint64_t seed : seeds(10)) {
    SCOPED_TRACE(seed);
    const Panel panel(seed);
    EXPECT_TRUE(compilesFaithfully(panel, panel.data(), {.vectorWidth = seed % 2 ? 4 : 8}));
  }
}

TEST(Series, ARandomWalkMatchesTheEagerLibrary) {
  auto model = [](const Data &) {
    const Tensor z = sample("z", flat({70}));
    const Tensor last = scan(70, sample("start", flat({})), [&](const Tensor &x, const Tensor &t) {
      factor("y", sin(x));
      return x + z[t];
    });
    factor("last", cos(last));
  };
  EXPECT_TRUE(compilesFaithfully(model, {}));
}

} // namespace
} // namespace ppl::test
