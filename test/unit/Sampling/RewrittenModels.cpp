#include "Sampling/RewrittenModels.h"

namespace ppl::test {

namespace {

Tensor each(const std::string &name, const Distribution &element, int64_t size) {
  auto scope = with(plate(name + "_plate", size));
  return sample(name, element);
}

Tensor groupOf(int64_t rows, int64_t groups) { return arange(rows) % groups; }
Tensor covariate(int64_t rows) { return sin(1.7 * arange(rows)); }
Tensor design(int64_t rows, int64_t columns) {
  return reshape(sin(0.37 * square(arange(rows * columns))), {rows, columns});
}
Tensor spread(const std::string &name = "tau") { return sample(name, HalfNormal(1)); }
Tensor noise() { return sample("sigma", LogNormal(-0.5, 0.4)); }
Tensor level() { return sample("mu", Normal(0, 1)); }
Tensor correlatedScale() {
  const Tensor tau = each("tau", HalfNormal(1), 2);
  return unsqueeze(tau, -1) * sample("L", LKJCholesky(2, 2));
}

void centred(const Data &) {
  const Tensor mu = level(), a = each("a", Normal(mu, spread()), 4);
  each("y", Bernoulli(logits(a[groupOf(12, 4)])), 12);
}

void nonCentred(const Data &) {
  const Tensor mu = level(), tau = spread();
  each("y", Binomial(50, logits(mu + tau * each("z", Normal(0, 1), 4)[groupOf(8, 4)])), 8);
}

void unknownNoise(const Data &) {
  const Tensor mu = level(), a = each("a", StudentT(5, 0, spread()), 3);
  each("y", Normal(mu + a[groupOf(18, 3)], noise()), 18);
}

void inLogarithms(const Data &) {
  const Tensor shape = sample("shape", LogNormal(2, 0.7));
  const Tensor mean = sample("mean", LogNormal(1, 0.5));
  each("y", Poisson(each("rate", Gamma(shape, shape / mean), 5)), 5);
}

void nested(const Data &) {
  const Tensor mu = level(), upper = each("upper", Normal(mu, spread()), 2);
  const Tensor lower = each("lower", Normal(upper[groupOf(6, 2)], spread("rho")), 6);
  each("y", Binomial(10, logits(lower)), 6);
}

void crossedSlopes(const Data &) {
  const Tensor line = each("line", MultivariateNormal(0, scaleTril(correlatedScale())), 3);
  const Tensor item = each("item", Normal(0, spread("rho")), 4);
  const Tensor own = transpose(line[groupOf(36, 3)]);
  each("y", Normal(own[0] + own[1] * covariate(36) + item[groupOf(36, 4)], noise()), 36);
}

void nonCentredSlopes(const Data &) {
  const Tensor root = correlatedScale();
  const Tensor z = sample("z", Normal(zeros({2, 3}), 1).toEvent(2));
  const Tensor own = transpose(transpose(matmul(root, z))[groupOf(18, 3)]);
  each("y", Binomial(20, logits(own[0] + own[1] * covariate(18))), 18);
}

void process(const Data &) {
  const Tensor x = arange(10), length = sample("length", LogNormal(0.5, 0.3));
  const Tensor kernel = square(spread()) * exp(-square((unsqueeze(x, -1) - x) / length));
  const Tensor f = sample("f", MultivariateNormal(0, covariance(kernel + 1e-4 * eye(10))));
  each("y", Binomial(10, logits(f)), 10);
}

void series(const Data &) {
  const Tensor phi = sample("phi", Beta(4, 2)), tau = spread();
  const auto [last, path] = scan(8, 0.0, [&](const Tensor &before, const Tensor &) {
    const Tensor h = sample("h", Normal(phi * before, tau));
    return std::pair(h, h);
  });
  each("y", Binomial(5, logits(path)), 8);
}

void walk(const Data &) {
  const Tensor mu = level(), tau = spread();
  each("y", Binomial(40, logits(mu + tau * cumsum(each("step", Normal(0, 1), 6)))), 6);
}

void groupsIntegrated(const Data &) {
  const Tensor mu = level(), a = each("a", Normal(mu, spread()), 5);
  each("y", Normal(a[groupOf(10, 5)], noise()), 10);
}

void trendIntegrated(const Data &) {
  const Tensor tau = spread(), rho = spread("rho");
  const auto [last, path] =
      scan(7, std::vector<Tensor>{0.0, 0.0}, [&](const auto &before, const Tensor &) {
        const Tensor height = sample("height", Normal(before[0] + before[1], tau));
        return std::pair(std::vector{height, sample("slope", Normal(before[1], rho))}, height);
      });
  each("y", Normal(path, noise()), 7);
}

void regressionIntegrated(const Data &) {
  const Tensor alpha = level(), lambda = each("lambda", HalfNormal(1), 3);
  const Tensor beta = each("beta", Normal(0, lambda), 3);
  each("y", Normal(alpha + matmul(design(9, 3), beta), noise()), 9);
}

void vectorsIntegrated(const Data &) {
  const Tensor line = each("line", MultivariateNormal(level(), scaleTril(correlatedScale())), 3);
  const Tensor own = transpose(line[groupOf(9, 3)]);
  each("y", Normal(own[0] + own[1] * covariate(9), noise()), 9);
}

void maskedAndScaledRows(const Data &) {
  const Tensor mu = level(), a = each("a", Normal(mu, spread()), 4), sigma = noise();
  auto scope = with(mask(groupOf(8, 3) > 0), scale(1.0 + arange(8)));
  each("y", LogNormal(a[groupOf(8, 4)], sigma * (2 + covariate(8))), 8);
}

void writtenOut(const Data &) {
  const Tensor mu = level(), tau = spread();
  std::vector<Tensor> sums;
  for (int j = 0; j < 12; ++j) {
    const Tensor a = sample("a" + std::to_string(j), Normal(mu, tau));
    sums.push_back(a + sample("b" + std::to_string(j), LogNormal(0, tau)));
  }
  each("y", Bernoulli(logits(stack(sums))), 12);
}

void panel(const Data &) {
  const Tensor tau = spread();
  const auto [last, path] = scan(4, zeros(3), [&](const Tensor &before, const Tensor &) {
    const Tensor h = each("h", Normal(0.8 * before, tau), 3);
    return std::pair(h, h);
  });
  sample("y", Normal(path, noise()).toEvent(2));
}

void scanInScan(const Data &) {
  const Tensor tau = spread();
  const Tensor paths = scan(2, [&](const Tensor &) {
    return scan(4, 0.0,
                [&](const Tensor &before, const Tensor &) {
                  const Tensor h = sample("h", Laplace(before, tau));
                  return std::pair(h, h);
                })
        .second;
  });
  sample("y", Normal(paths, 0.5).toEvent(2));
}

void vectorState(const Data &) {
  const Tensor root = correlatedScale(), mixing = tensor({0.5, 0.3, -0.2, 0.7}, {2, 2});
  const auto [last, path] = scan(5, zeros(2), [&](const Tensor &before, const Tensor &) {
    const Tensor h = sample("h", MultivariateNormal(matmul(mixing, before), scaleTril(root)));
    return std::pair(h, sum(h));
  });
  each("y", Normal(path, noise()), 5);
}

void curvedSeries(const Data &) {
  const Tensor tau = spread();
  const auto [last, path] = scan(6, 0.3, [&](const Tensor &before, const Tensor &) {
    const Tensor h = sample("h", Normal(before + 0.5 * (1 - exp(before)), tau));
    return std::pair(h, h);
  });
  each("y", Normal(path, 0.3), 6);
}

void besideEnumeration(const Data &) {
  const Tensor mu = level(), a = each("a", Normal(mu, spread()), 3);
  auto rows = with(plate("rows", 6));
  const Tensor isWild = sample("wild", Bernoulli(0.2), summed);
  sample("y", Normal(a[groupOf(6, 3)], 0.5 + 3 * isWild));
}

void shrunkenLogit(const Data &) {
  const Tensor lambda = each("lambda", HalfCauchy(spread()), 4);
  each("y", Bernoulli(logits(matmul(design(9, 4), each("beta", Normal(0, lambda), 4)))), 9);
}

void shares(const Data &) {
  const Tensor size = sample("size", LogNormal(3, 0.5));
  each("y", Binomial(9, each("share", Beta(0.3 * size, 0.7 * size), 4)), 4);
}

void nonCentredSeries(const Data &) {
  const Tensor mu = level(), phi = sample("phi", Beta(4, 2)), tau = spread();
  const auto [last, path] = scan(7, 2 * mu, [&](const Tensor &before, const Tensor &) {
    const Tensor h = mu + phi * (before - mu) + tau * sample("z", Normal(0, 1));
    return std::pair(h, h);
  });
  each("y", Binomial(30, logits(path)), 7);
}

void separateTraits(const Data &) {
  const Tensor mu = level(), a = each("a", Normal(mu, spread()), 3);
  const Tensor b = each("b", LogNormal(0, spread("rho")), 3), group = groupOf(9, 3);
  each("y", Binomial(9, logits(a[group] + b[group] * covariate(9))), 9);
}

void traitsInRows(const Data &) {
  const Tensor tau = unsqueeze(each("tau", HalfNormal(1), 2), -1);
  const Tensor traits = exp(tau * sample("z", Normal(zeros({2, 4}), 1).toEvent(2)));
  each("y", Normal(traits[0] / (1 + traits[1]), 0.3), 4);
}

void seasons(const Data &) {
  const Tensor tau = spread(), first = each("first", Normal(0, 1), 3);
  const auto [last, path] = scan(9, first, [&](const Tensor &window, const Tensor &) {
    const Tensor season = sample("season", Normal(-sum(window), tau));
    return std::pair(cat({slice(window, 0, 1), unsqueeze(season, 0)}), season);
  });
  each("y", Normal(path, noise()), 9);
}

void priorOnDifferences(const Data &) {
  const Tensor tau = spread(), x = each("x", Normal(0, 2), 6);
  factor("smooth", Normal(slice(x, 0, 0, 5), tau).logProb(slice(x, 0, 1)));
  each("y", Binomial(9, logits(x)), 6);
}

void factors(const Data &) {
  const Tensor loadings = sample("loadings", Normal(zeros({2, 9}), 1).toEvent(2));
  const Tensor scores = sample("scores", Normal(zeros({10, 2}), 1).toEvent(2));
  sample("y", Normal(matmul(scores, loadings), noise()).toEvent(2));
}

void compositions(const Data &) {
  const Tensor size = sample("size", LogNormal(3, 0.5));
  const Tensor share = each("share", Dirichlet(size * tensor({0.2, 0.3, 0.5})), 2);
  each("y", Multinomial(9, share), 2);
}

void truncated(const Data &) {
  const Tensor mu = level(), high = tensor({2.0, HUGE_VAL, 3.0});
  each("y", Poisson(each("rate", TruncatedNormal(mu, spread(), 0, high), 3)), 3);
}

/// Normal throughout, but each row ties two effects, or is not affine in them.
void tiedEffects(const Data &) {
  const Tensor a = each("a", Normal(0, spread()), 70);
  each("y", Normal(a - flip(a, 0), 1), 70);
}

void squaredEffects(const Data &) {
  const Tensor a = each("a", Normal(1, spread()), 4);
  each("y", Normal(a * a, 1), 4);
}

void effectsInTheNoise(const Data &) {
  const Tensor a = each("a", Normal(0, spread()), 4);
  each("y", Normal(a, exp(0.3 * a)), 4);
}

} // namespace

Data RewrittenModel::simulate(uint64_t number) const {
  const Draws prior = predict(model, {}, {.draws = 1, .seed = number});
  return prior.draw(0);
}

void RewrittenModel::observed(const Data &data) const {
  auto scope = with(condition({{"y", data["y"]}}));
  model(data);
}

CompiledModel RewrittenModel::compiled(const Data &sites) const {
  return compile([this](const Data &data) { observed(data); }, {{"y", sites.given("y")}});
}

const std::vector<RewrittenModel> &basicModels() {
  static const std::vector<RewrittenModel> models{
      {"centred", centred, {"'a' is sampled in coordinates that follow 'mu' and 'tau'."}},
      {"nonCentred", nonCentred, {"'z' is sampled in coordinates that follow 'mu' and 'tau'."}},
      {"unknownNoise", unknownNoise, {"follow 'mu', 'tau' and 'sigma'"}},
      {"inLogarithms", inLogarithms, {"'rate' is sampled"}},
      {"nested", nested, {"'upper' is sampled", "follow 'upper' and 'rho'"}},
      {"crossedSlopes", crossedSlopes, {"'item' is sampled", "'line' is sampled"}},
      {"nonCentredSlopes", nonCentredSlopes, {"follow 'tau' and 'L'"}},
      {"process", process, {"'f' is sampled"}},
      {"series", series, {"'h' is sampled as a series"}},
      {"walk", walk, {"'step' is sampled as a series"}},
      {"groupsIntegrated", groupsIntegrated, {"'a' is integrated out"}},
      {"trendIntegrated", trendIntegrated, {"'height' and 'slope' are integrated out as a series"}},
      {"regressionIntegrated", regressionIntegrated, {"'mu' and 'beta' are integrated out"}},
  };
  return models;
}

const std::vector<RewrittenModel> &allModels() {
  static const std::vector<RewrittenModel> models = [] {
    std::vector<RewrittenModel> all{
        {"vectorsIntegrated", vectorsIntegrated, {"'line' is integrated out"}},
        {"maskedAndScaledRows", maskedAndScaledRows, {"'a' is integrated out"}},
        {"writtenOut", writtenOut, {"'a0' and 'b0' are sampled"}},
        {"panel", panel, {"'h' is integrated out as a series"}},
        {"scanInScan", scanInScan, {"'h' is sampled as a series"}},
        {"vectorState", vectorState, {"'h' is integrated out as a series"}},
        {"curvedSeries", curvedSeries, {"'h' is sampled as a series"}},
        {"besideEnumeration", besideEnumeration, {"'a' is sampled"}},
        {"shrunkenLogit", shrunkenLogit, {"'lambda' is sampled", "'beta' is sampled"}},
        {"shares", shares, {"'share' is sampled"}},
        {"nonCentredSeries", nonCentredSeries, {"'z' is sampled as a series"}},
        {"separateTraits", separateTraits, {"'a' and 'b' are sampled"}},
        {"traitsInRows", traitsInRows, {"'z' is sampled"}},
        {"seasons", seasons, {"'season' is integrated out as a series"}},
        {"priorOnDifferences", priorOnDifferences, {"'x' is sampled as a series"}},
        {"factors", factors, {"'scores' is integrated out"}},
        {"compositions", compositions, {"'share' is sampled"}},
        {"truncated", truncated, {"'rate' is sampled"}},
        {"tiedEffects", tiedEffects, {"'a' is sampled"}},
        {"squaredEffects", squaredEffects, {"'a' is sampled"}},
        {"effectsInTheNoise", effectsInTheNoise, {"'a' is sampled"}},
    };
    all.insert(all.begin(), basicModels().begin(), basicModels().end());
    return all;
  }();
  return models;
}

} // namespace ppl::test
