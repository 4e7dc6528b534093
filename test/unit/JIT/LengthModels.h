#pragma once

// Models with loops of every kind over the rows of one table, which may have any length.

#include "JIT/Support.h"

namespace ppl::test::lengths {

inline Data table(int rows, int groups) {
  Tensor i = arange(rows);
  Tensor seen = sin(3 * i) < 0.6;
  return {{"G", groups},
          {"X", reshape(sin(arange(3 * rows)), {rows, 3})},
          {"from", cast(floor(i / 3), DType::Int)},
          {"g", cast(floor(abs(cos(i + 1)) * groups), DType::Int)},
          {"gappy", where(seen, cos(i), NAN)},
          {"seen", seen},
          {"to", cast(floor(abs(cos(i + 1)) * rows), DType::Int)},
          {"y", cos(2 * i)}};
}

inline Tensor latents(const std::string &name, const Shape &shape) {
  return sample(name, Normal(0, 1).expand(shape).toEvent());
}

inline void regression(const Data &data) {
  Tensor beta = latents("beta", {3});
  Tensor sigma = sample("sigma", HalfNormal(1));
  observe("y", StudentT(4, matmul(data["X"], beta), sigma), data["y"]);
  auto seen = with(mask(data["seen"]));
  observe("gappy", Normal(tanh(beta[0] * data["gappy"]), sigma), data["gappy"]);
}

inline void gathersAndScatters(const Data &data) {
  Tensor effects = latents("effects", {Size(data["G"]), 3});
  Tensor own = latents("own", {data["y"].size(0)});
  Tensor picked = where(own > 0, data["g"], 0);
  observe("y", Cauchy(sum(effects[data["g"]] * data["X"], -1) + select(effects, 1, 0)[picked], 1),
          data["y"]);
  factor("extremes", sample("after", Normal(0, 1)) * (logsumexp(own) + own[-1] * own[-2]));
}

inline void recurrence(const Data &data) {
  Tensor decay = sample("decay", Beta(2, 2));
  Tensor shocks = latents("shocks", {data["y"].size(0)});
  scan(data["y"].size(0), zeros(2), [&](const Tensor &before, const Tensor &t) {
    Tensor level = tanh(decay * before + shocks[t] * tensor({1.0, -0.5}));
    observe("y", Normal(sum(level), 1), data["y"][t]);
    return level;
  });
  factor("walk", -0.01 * sum(square(cumsum(shocks, 0))));
}

inline void nested(const Data &data) {
  Tensor wide = latents("wide", {3, data["y"].size(0)});
  Tensor tall = latents("tall", {data["y"].size(0), Size(data["G"])});
  factor("crossed", sum(sin(transpose(wide, 0, 1) * data["X"])));
  factor("both", sum(tanh(sum(tall, 0))) + sum(tanh(sum(tall, 1)) * wide[2]));
}

/// A loop of little but gathers and scatters.
inline void edges(const Data &data) {
  Tensor nodes = latents("nodes", {data["y"].size(0)});
  factor("edges", -sum(square(nodes[data["from"]] - nodes[data["to"]])));
}

/// A small nest in each lane.
inline void classes(const Data &data) {
  Tensor features = sin(unsqueeze(data["y"], -1) * arange(11));
  factor("classes", sum(logsumexp(matmul(features, latents("weights", {11, 7})), -1)));
}

} // namespace ppl::test::lengths
