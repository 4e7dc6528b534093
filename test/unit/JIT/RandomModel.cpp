#include "JIT/RandomModel.h"

#include "ppl/ppl.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace ppl::test {

namespace {

class Dice {
public:
  explicit Dice(uint64_t seed) : random_(seed) {}

  int64_t below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }
  bool chance(int64_t oneIn) { return below(oneIn) == 0; }
  int64_t oneOf(std::initializer_list<int64_t> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  Tensor uniform(const Shape &shape) {
    std::vector<double> numbers(shape.numel());
    for (double &number : numbers)
      number = std::ldexp(static_cast<double>(random_() >> 11), -53);
    return tensor(numbers, shape);
  }
  Tensor indices(int64_t count, int64_t bound, bool sorted = false) {
    std::vector<int64_t> numbers(count);
    for (int64_t &number : numbers)
      number = below(bound);
    if (sorted)
      std::ranges::sort(numbers);
    return tensor(numbers);
  }

private:
  std::mt19937_64 random_;
};

/// One run of a model. Its choices follow from the seed alone, so each run is of the same model.
class Run : Dice {
public:
  Run(const RandomModel &model, const Data &data)
      : Dice(model.seed), enumerates_(model.enumerates), data_(data), rows_(data["x"].size(0)),
        groups_(data["groups"]), steps_(data["series"].size(0)), x_(data["x"]), g_(data["g"]),
        h_(data["h"]) {}

  void run() {
    for (int64_t count = chance(10) ? 2 : 1; count > 0; --count) {
      const int64_t kind = below(10);
      if (kind < 6)
        regression();
      else if (kind < 8)
        mixture();
      else if (kind == 8)
        regimes();
      else
        hiddenChain();
    }
  }

private:
  std::string fresh() { return "s" + std::to_string(sites_++); }

  /// A constant, an earlier scalar latent or a new one. Many of those would only slow LLVM down.
  Tensor number() {
    if (!chance(3))
      return 0.1 * static_cast<double>(below(9)) - 0.35;
    if (!scalars_.empty() && !chance(4))
      return scalars_[below(std::ssize(scalars_))];
    const Tensor value = sample(fresh(), prior(0.0, 1.5));
    return scalars_.emplace_back(0.5 * value);
  }
  Tensor spread() { return chance(2) ? exp(0.5 * tanh(number())) : 0.3 + softplus(number()); }

  Distribution prior(const Tensor &loc, const Tensor &scale) {
    // clang-format off
    switch (below(38)) {
    case 0: return Cauchy(loc, scale);
    case 1: return Laplace(loc, scale);
    case 2: return StudentT(2 + scale, loc, scale);
    case 3: return Logistic(loc, scale);
    case 4: return Gumbel(loc, scale);
    case 5: return HalfNormal(scale);
    case 6: return HalfCauchy(scale);
    case 7: return LogNormal(loc, scale);
    case 8: return Exponential(scale);
    case 9: return Gamma(scale, 2);
    case 10: return InverseGamma(2, scale);
    case 11: return Weibull(scale, 1.5);
    case 12: return Pareto(0.5 * scale, 3);
    case 13: return Uniform(loc - scale, loc + 1);
    case 14: return Beta(scale, 2);
    case 15: return TruncatedNormal(loc, scale, -1, 2);
    case 16: return Normal(loc, scale).withSupport(lessThan(loc + 1));
    case 17: return TransformedDistribution(Normal(loc, scale), SigmoidTransform());
    case 18: return FoldedDistribution(Normal(loc, scale));
    default: return Normal(loc, scale);
    }
    // clang-format on
  }

  /// In plates, or as one event.
  Tensor latent(const Shape &shape) {
    const Tensor loc = number(), scale = spread();
    const Distribution fn = prior(loc, scale);
    if (chance(2))
      return 0.5 * sample(fresh(), fn.expand(shape).toEvent());
    auto columns = with(plate(fresh(), shape[-1]));
    if (shape.rank() == 1)
      return 0.5 * sample(fresh(), fn);
    auto rows = with(plate(fresh(), shape[0]));
    return 0.5 * sample(fresh(), fn);
  }

  /// Four numbers, from a support that ties them together.
  Tensor tied() {
    const Tensor scale = spread();
    const Distribution plain = Normal(zeros(4), scale);
    // clang-format off
    switch (below(7)) {
    case 0: return sample(fresh(), Dirichlet(ones(4) * scale));
    case 1: return 0.3 * sample(fresh(), plain.withSupport(ordered));
    case 2: return 0.3 * sample(fresh(), plain.withSupport(positiveOrdered));
    case 3: return 0.1 * sum(sample(fresh(), Wishart(6, scaleTril(eye(4) * scale))), 0);
    case 4: {
      const Tensor factor = sample(fresh(), LKJCholesky(4, scale));
      return sample(fresh(), MultivariateNormal(zeros(4), scaleTril(factor)));
    }
    case 5: {
      const Tensor places = arange(oneOf({4, 7, 12}));
      const Tensor kernel = exp(-square(unsqueeze(places, 1) - places) * scale);
      const Tensor jittered = kernel + 0.1 * eye(places.size(0));
      return slice(sample(fresh(), MultivariateNormal(0 * places, covariance(jittered))), 0, 0, 4);
    }
    default: return cumsum(latent({4}), 0);
    }
    // clang-format on
  }

  /// A number for each step.
  Tensor series() {
    const Tensor keep = sample(fresh(), Uniform(-0.9, 0.9)), scale = spread(), y = data_["series"];
    const Tensor seen = chance(2) ? data_["seenStep"] : Tensor();
    const std::string name = fresh();
    const int64_t kind = below(5);
    auto step = [&](const Tensor &last, const Tensor &t) {
      Tensor next = kind == 0   ? sample(name, Normal(keep * last, scale))
                    : kind == 1 ? keep * last + 0.2 * sample(name, Normal(0, scale))
                    : kind == 2 ? keep * last + 0.2 * y[t]
                    : kind == 3 ? tanh(keep * last + scale * y[t])
                                : tanh(keep * flip(last, 0) + tensor({0.5, -0.2}) * y[t]);
      if (seen.defined()) {
        auto hidden = with(mask(seen[t]));
        observe(name + "y", Normal(sum(next), scale), y[t]);
      }
      return std::pair(next, sum(next));
    };
    return scan(steps_, kind == 4 ? zeros(2) : Tensor(0.1), step).second;
  }

  /// A number for each row.
  Tensor term() {
    const Tensor matrix = data_["X"];
    const Size columns = matrix.size(1);
    // clang-format off
    switch (below(16)) {
    case 0: case 1: return latent({1})[0] * x_;
    case 2: case 3: return latent({groups_})[g_];
    case 4: return latent({groups_})[g_] * data_[chance(2) ? "flag" : "x"];
    case 5: case 6: return 0.3 * matmul(matrix, latent({columns}));
    case 7: return 0.3 * sum(latent({groups_, columns})[g_] * matrix, -1);
    case 8: return index(latent({groups_, 4}), {g_, h_});
    case 9: return latent({rows_});
    case 10: case 11: return tied()[h_];
    case 12: case 13: return series()[data_["when"]];
    case 14: return tanh(scatterAdd(zeros(groups_), 0, g_, 0.1 * x_ * latent({4})[h_]))[g_];
    default: {
      const Tensor hidden = tanh(0.3 * matmul(matrix, latent({columns, 3})));
      return matmul(hidden, latent({3}));
    }
    }
    // clang-format on
  }

  Tensor predictor() {
    Tensor eta = term();
    for (int64_t count = oneOf({0, 0, 0, 0, 1, 1, 2}); count > 0; --count) {
      const Tensor next = term();
      const int64_t kind = below(8);
      eta = kind == 0 ? eta * tanh(next) : kind == 1 ? where(data_["flag"], eta, next) : eta + next;
    }
    if (chance(6))
      deterministic(fresh(), eta);
    // clang-format off
    switch (below(10)) {
    case 0: return eta - mean(eta);
    case 1: return sin(eta);
    case 2: return eta + number();
    default: return eta;
    }
    // clang-format on
  }

  /// A distribution of each row, and the key of the data that lies in its support.
  std::pair<Distribution, const char *> likelihood(const Tensor &eta) {
    const Tensor scale = chance(8) ? exp(0.3 * tanh(term())) : spread();
    // Far out, a rate would leave finite differences no digits.
    const Tensor rate = exp(chance(2) ? tanh(eta) : 0.2 * eta);
    const Tensor classes = unsqueeze(eta, -1) * tensor({1.0, -1, 0.3, 0});
    // clang-format off
    switch (below(18)) {
    case 0: case 1: return {Bernoulli(logits(eta)), "flag"};
    case 2: return {Bernoulli(0.05 + 0.9 * ndtr(eta)), "flag"};
    case 3: return {Binomial(data_["count"] + 2, logits(eta)), "count"};
    case 4: return {Poisson(rate), "count"};
    case 5: return {NegativeBinomial(scale, logits(eta)), "count"};
    case 6: return {GammaPoisson(scale, rate), "count"};
    case 7: return {ZeroInflatedPoisson(rate, logits(scale - 1)), "count"};
    case 8: return {Categorical(logits(classes)), "h"};
    case 9: return {OrderedLogistic(eta, tensor({-1.0, 0, 1}) * spread()), "h"};
    case 10: return {StudentT(2 + spread(), eta, scale), "y"};
    case 11: return {Gamma(scale, rate), "share"};
    case 12: return {Beta(rate, scale), "share"};
    case 13: return {LogNormal(eta, scale), "share"};
    case 14: return {MixtureSameFamily(Categorical(logits(tied())), Normal(classes, 1)), "y"};
    default: return {Normal(eta, scale), "y"};
    }
    // clang-format on
  }

  void regression() {
    const auto [fn, key] = likelihood(predictor());
    const bool masks = chance(3);
    const Tensor value = masks && chance(2) ? where(data_["seen"], data_[key], NAN) : data_[key];
    const Tensor weight = chance(4) ? data_["share"] : chance(4) ? Tensor(0.5) : Tensor(1.0);
    auto scope =
        with(plate(fresh(), rows_), mask(masks ? data_["seen"] : Tensor(true)), scale(weight));
    observe(fresh(), fn, value);
  }

  Tensor probabilities(const Shape &shape) {
    return chance(2) ? sample(fresh(), Dirichlet(ones(shape)).toEvent()) : softmax(latent(shape));
  }

  /// A state for each row.
  void mixture() {
    const int64_t states = oneOf({2, 2, 3, 5, 9});
    const Tensor weights = probabilities({states}), locs = latent({states});
    const Tensor scales = exp(0.3 * tanh(latent({states})));
    const Tensor shift = chance(4) ? predictor() : 0 * x_, y = data_["y"];
    const std::string name = fresh();
    auto scope = with(plate(name, rows_), mask(chance(3) ? data_["seen"] : Tensor(true)));
    if (enumerates_) {
      const Tensor z = sample(name + "z", Categorical(weights), summed_);
      observe(name + "y", Normal(locs[z] + shift, scales[z]), y);
    } else {
      const Normal each(locs + unsqueeze(shift, -1), scales);
      factor(name + "y", logsumexp(log(weights) + each.logProb(unsqueeze(y, -1)), -1));
    }
  }

  /// One state for all rows.
  void regimes() {
    const Bernoulli coin(logits(number()));
    const Tensor eta = predictor(), y = data_["y"];
    const std::string name = fresh();
    auto given = [&](const Tensor &z) { return Normal(eta * (0.5 + z), 1.5); };
    if (enumerates_) {
      const Tensor z = sample(name + "z", coin, summed_);
      auto scope = with(plate(name, rows_));
      observe(name + "y", given(z), y);
    } else {
      auto joint = [&](double z) { return coin.logProb(z) + sum(given(z).logProb(y)); };
      factor(name + "y", logaddexp(joint(0), joint(1)));
    }
  }

  /// A state for each step, in a scan or in a C++ loop.
  void hiddenChain() {
    const int64_t states = oneOf({2, 2, 3, 4, 9});
    const Tensor moves = probabilities({states, states}), locs = latent({states});
    const Tensor scale = spread(), y = data_["series"];
    const Tensor seen = chance(2) ? data_["seenStep"] : y == y;
    const std::string name = fresh();
    const bool isScan = !chance(3);
    auto step = [&](const Tensor &last, const Tensor &t, const std::string &site) {
      Tensor z = sample(site + "z", Categorical(moves[last]), summed_);
      auto hidden = with(mask(seen[t]));
      observe(site + "y", Normal(locs[z], scale), y[t]);
      return z;
    };
    if (!enumerates_) {
      Tensor ahead = log(moves[0]), forward;
      for (int64_t t = 0; t < steps_; ++t) {
        forward = ahead + where(seen[t], Normal(locs, scale).logProb(y[t]), 0);
        ahead = logsumexp(unsqueeze(forward, -1) + log(moves), 0);
      }
      factor(name, logsumexp(forward));
    } else if (isScan) {
      scan(steps_, 0, [&](const Tensor &last, const Tensor &t) { return step(last, t, name); });
    } else {
      Tensor last = 0;
      for (int64_t t : markov(steps_))
        last = step(last, t, name + "_" + std::to_string(t));
    }
  }

  const SampleOptions summed_{.infer = {.enumerate = Enumerate::Parallel}};
  bool enumerates_;
  const Data &data_;
  Size rows_, groups_, steps_;
  Tensor x_, g_, h_;
  std::vector<Tensor> scalars_;
  int sites_ = 0;
};

} // namespace

void RandomModel::operator()(const Data &data) const { Run(*this, data).run(); }

Data RandomModel::data(uint64_t variant) const {
  Dice sizes(~seed - variant / 2 * 1'000'003), dice(~seed * 31 + variant);
  const int64_t rows =
      sizes.chance(50) ? 20'011 : sizes.oneOf({1, 2, 3, 7, 8, 9, 31, 63, 64, 65, 200, 515, 1500});
  const int64_t groups = sizes.oneOf({1, 2, 3, 4, 8, 17, 70, 300});
  const int64_t columns = sizes.oneOf({1, 2, 3, 4, 5, 9, 20, rows < 2000 ? 70 : 8});
  const int64_t steps = sizes.oneOf({1, 2, 3, 5, 8, 9, 21, 70});
  // Few distinct numbers make equal rows, and zeros make sparse ones.
  const bool repeats = dice.chance(3), isSparse = dice.chance(5);
  auto reals = [&](const Shape &shape) {
    const Tensor uniform = dice.uniform(shape);
    return 2 * (repeats ? floor(3 * uniform) / 2 : uniform) - 1;
  };
  return {{"groups", groups},
          {"g", dice.indices(rows, groups, dice.chance(3))},
          {"h", dice.indices(rows, 4)},
          {"when", dice.indices(rows, steps)},
          {"count", dice.indices(rows, dice.oneOf({2, 6, 30}))},
          {"flag", reals({rows}) > 0},
          {"seen", dice.uniform({rows}) < 0.7},
          {"share", 0.5 + 0.45 * reals({rows})},
          {"x", reals({rows})},
          {"y", 2 * reals({rows})},
          {"X", reals({rows, columns}) * (dice.uniform({rows, columns}) < (isSparse ? 0.05 : 1))},
          {"series", reals({steps})},
          {"seenStep", dice.uniform({steps}) < 0.7}};
}

} // namespace ppl::test
