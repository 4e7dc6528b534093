#include "JIT/ExportClient.h"
#include "JIT/LengthModels.h"
#include "JIT/RandomModel.h"

#include <fstream>
#include <thread>

namespace ppl::test {
namespace {

/// The site and the indices, from 1, of each of some names such as "beta.2.1,mu".
std::vector<std::pair<std::string, std::vector<int64_t>>> splitNames(const char *names) {
  std::vector<std::pair<std::string, std::vector<int64_t>>> split;
  std::istringstream list(names);
  for (std::string name, index; std::getline(list, name, ',');) {
    std::istringstream parts(name);
    std::getline(parts, split.emplace_back().first, '.');
    while (std::getline(parts, index, '.'))
      split.back().second.push_back(std::stoi(index));
  }
  return split;
}

/// The elements that such names stand for.
Numbers byNames(const char *names, const Data &sites) {
  Numbers numbers;
  for (const auto &[site, indices] : splitNames(names)) {
    Tensor element = sites.given(site);
    for (int64_t index : indices)
      element = element[index - 1];
    numbers.push_back(element.item());
  }
  return numbers;
}

Numbers inClientOrder(const Client &client, const CompiledModel &compiled, const Numbers &packed) {
  return byNames(BS(client, param_unc_names)(client.model), compiled.layout().unpack(packed));
}

testing::AssertionResult close(const Numbers &actual, const Numbers &expected,
                               double tolerance = 1e-11) {
  return near(tensor(actual), tensor(expected), tolerance);
}

/// In the density, the gradient and the values of the sites, each found by its name.
testing::AssertionResult agrees(const Client &client, const CompiledModel &compiled) {
  const Numbers q = somePoint(compiled), point = inClientOrder(client, compiled, q);
  Numbers expected(q.size());
  const double logDensity = compiled.logDensity(q, expected);
  expected = inClientOrder(client, compiled, expected);
  expected.push_back(logDensity);
  if (auto result = close(client.evaluate(point, compiled.options().jacobian), expected); !result)
    return result << " in the gradient and the density";
  return close(client.constrain(point, true),
               byNames(BS(client, param_names)(client.model, true, false), compiled.constrain(q)));
}

/// In the density and the gradient, with no compiled model to ask for the shapes.
testing::AssertionResult agreesWithEager(void *library, const Model &model, const Data &data,
                                         double tolerance = 1e-11) {
  const Client client(library, data);
  const char *names = BS(client, param_unc_names)(client.model);
  // The last name of a site spells its shape.
  Data point;
  std::map<std::string, Shape> shapes;
  for (const auto &[site, indices] : splitNames(names))
    shapes[site] = Shape(indices);
  std::vector<Tensor> variables, terms;
  for (const auto &[site, shape] : shapes) {
    const Tensor numbers = 0.8 * sin(1.7 * arange(shape.numel()) + variables.size() + 0.3);
    point.set(site, variables.emplace_back(variable(reshape(numbers, shape))));
  }
  for (const Assignment &assignment : allAssignments(model, data, point))
    terms.push_back(assignment.logDensity);
  const Tensor logDensity = logsumexp(stack(terms));
  Data gradient;
  for (const Tensor &part : grad(logDensity, variables))
    gradient.set(point.keys()[gradient.size()], part);
  Numbers expected = byNames(names, gradient);
  expected.push_back(logDensity.item());
  return close(client.evaluate(byNames(names, point)), expected, tolerance);
}

Tensor wave(const Shape &shape, double rate = 1.9) {
  return reshape(sin(rate * arange(shape.numel()) + 0.5), shape);
}

void shapes(const Data &data) {
  Tensor beta = sample("beta", Normal(zeros({2, 3}), 1).toEvent());
  Tensor mean = deterministic("mean", matmul(data["X"], beta));
  Tensor shares = sample("shares", Dirichlet(2 * ones({2, 3})).toEvent());
  Tensor limit = sample("limit", Gamma(3, 1));
  Tensor noise = sample("noise", Uniform(0, limit));
  observe("y", Normal(mean * shares[0] + shares[1], noise * data["scale"]).toEvent(), data["y"]);
}

Data shapesData(double rate, int64_t rows = 2) {
  return {{"X", wave({rows, 2}, rate)}, {"y", wave({rows, 3}, 2 * rate)}, {"scale", rate}};
}

class Export : public testing::Test {
protected:
  static void *library() {
    static void *loaded = exportAndLoad(compile(shapes, shapesData(0.7)));
    return loaded;
  }

  Data data = shapesData(0.7);
  CompiledModel compiled = compile(shapes, data);
  Client client{library(), data};
  Numbers point = inClientOrder(client, compiled, somePoint(compiled));
};

TEST_F(Export, NamesHaveTheFirstIndexFastest) {
  const std::string beta = "beta.1.1,beta.2.1,beta.1.2,beta.2.2,beta.1.3,beta.2.3,";
  const std::string shares = "shares.1.1,shares.2.1,shares.1.2,shares.2.2,";
  const std::string latents = beta + shares + "shares.1.3,shares.2.3,limit,noise";
  EXPECT_EQ(BS(client, param_unc_names)(client.model), beta + shares + "limit,noise");
  EXPECT_EQ(BS(client, param_names)(client.model, false, true),
            latents + ",y_rep.1.1,y_rep.2.1,y_rep.1.2,y_rep.2.2,y_rep.1.3,y_rep.2.3,y_log_lik");
  EXPECT_EQ(BS(client, param_names)(client.model, true, false),
            latents + ",mean.1.1,mean.2.1,mean.1.2,mean.2.2,mean.1.3,mean.2.3");
  EXPECT_EQ(BS(client, param_unc_num)(client.model), 12);
  EXPECT_EQ(BS(client, param_num)(client.model, false, false), 14);
  EXPECT_EQ(BS(client, param_num)(client.model, true, true), 27);
}

TEST_F(Export, DescribesItselfAsClientsRequire) {
  EXPECT_EQ(*BS(client, major_version), 2);
  EXPECT_STREQ(BS(client, name)(client.model), "model");
  EXPECT_TRUE(strstr(BS(client, model_info)(client.model), "STAN_THREADS=true"));
  EXPECT_EQ(BS(client, set_print_callback)(nullptr, nullptr), 0);
}

TEST_F(Export, GivesTheDensityWithAndWithoutTheJacobian) {
  EXPECT_TRUE(agrees(client, compiled));
  EXPECT_TRUE(agrees(client, compile(shapes, data, {.jacobian = false})));
  double value = NAN;
  ASSERT_EQ(BS(client, log_density)(client.model, false, false, point.data(), &value, nullptr), 0);
  EXPECT_EQ(value, client.evaluate(point, false).back());
}

TEST_F(Export, TakesNewDataFromAFile) {
  const Data other = shapesData(1.3, 5);
  const std::filesystem::path path = freshPath(".json");
  std::ofstream(path) << other.toJson();
  EXPECT_TRUE(agrees(Client(library(), path.c_str()), compiled.bind(other)));
  std::filesystem::remove(path);
}

TEST_F(Export, RefusesBadData) {
  EXPECT_FAILS(Client(library(), nullptr), BadData, "the data has no key");
  EXPECT_FAILS(Client(library(), ""), BadData, "the data has no key");
  EXPECT_FAILS(Client(library(), "{\"X\": [1,"), BadData, "malformed JSON");
  EXPECT_FAILS(Client(library(), "absent.json"), BadData, "cannot read 'absent.json'");
  EXPECT_FAILS(Client(library(), Data(data).set("y", ones(Shape{3}))), BadData, "'y'", "shape");
  EXPECT_FAILS(Client(library(), Data(data).set("y", data["y"] * NAN)), BadData,
               "ExportTest.cpp:", "site 'y'", "element [0, 0]");
  EXPECT_EQ(BS(client, model_construct)("", 0, nullptr), nullptr);
}

TEST_F(Export, UnconstrainsNumbersAndJson) {
  Numbers back = client.blank();
  const Numbers values = client.constrain(point);
  ASSERT_EQ(BS(client, param_unconstrain)(client.model, values.data(), back.data(), nullptr), 0);
  EXPECT_TRUE(close(back, point));
  Data sites = compiled.constrain(somePoint(compiled));
  EXPECT_TRUE(close(client.unconstrain(sites), point));
  EXPECT_FAILS(client.unconstrain(sites.set("noise", 100)), BadData, "site 'noise'", "it is 100");
  EXPECT_FAILS(client.unconstrain({}), BadData, "site 'beta'", "no value");
}

TEST_F(Export, InitializesWhatIsNotGiven) {
  const Numbers start = client.initialize(nullptr, 1, 0.5);
  EXPECT_LT(max(abs(tensor(start))).item(), 0.5);
  EXPECT_EQ(start, client.initialize(nullptr, 1, 0.5));
  EXPECT_NE(start, client.initialize(nullptr, 2, 0.5));
  // Most draws of the limit are too small for this.
  EXPECT_NEAR(client.constrain(client.initialize("{\"noise\": 2}", 1)).back(), 2, 1e-12);
  EXPECT_FAILS(client.initialize("{\"noise\": 100}", 1), BadData, "20 tries", "site 'noise'");
  EXPECT_FAILS(client.initialize(nullptr, 1, -1), BadData, "radius");
}

TEST_F(Export, ServesManyThreads) {
  const Client shared(library(), data);
  const Numbers gradient = client.evaluate(point, false), values = client.constrain(point, true);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 4; ++thread)
    threads.emplace_back([&] {
      for (int i = 0; i < 20; ++i) {
        EXPECT_EQ(shared.evaluate(point, false), gradient);
        EXPECT_EQ(shared.constrain(point, true), values);
        EXPECT_EQ(Client(library(), data).evaluate(point, false), gradient);
      }
    });
}

TEST_F(Export, ReportsToR) {
  using Construct = void(const char **, int *, bs_model **, const char **, void **);
  const char *text = "{}", *message = "";
  int seed = 0;
  bs_model *model = client.model;
  void *address = nullptr;
  reinterpret_cast<Construct *>(client.symbol("bs_model_construct_R"))(&text, &seed, &model,
                                                                       &message, &address);
  EXPECT_EQ(model, nullptr);
  EXPECT_TRUE(strstr(message, "the data has no key"));
  EXPECT_EQ(address, message);
  reinterpret_cast<void (*)(void **)>(client.symbol("bs_free_error_msg_R"))(&address);
}

TEST(ExportWithoutData, HasSecondDerivativesAndNoGradientOutsideTheSupport) {
  // The log density is x y^2 - exp(x), if x is below 5.
  auto model = [] {
    Tensor x = sample("x, first", flat());
    Tensor y = sample("y", flat());
    factor("terms", where(x < 5, x * y * y - exp(x), -INFINITY));
  };
  const Client client(exportAndLoad(compile(model)), nullptr);
  EXPECT_STREQ(BS(client, param_names)(client.model, false, false), "x%2C%20first,y");

  Numbers point{1, 3}, gradient(2), hessian(4), product(2);
  const Numbers vector{200, -100};
  const double e = std::exp(1.0);
  double value = NAN;
  ASSERT_EQ(BS(client, log_density_hessian)(client.model, true, true, point.data(), &value,
                                            gradient.data(), hessian.data(), nullptr),
            0);
  EXPECT_TRUE(close({value, gradient[0], gradient[1]}, {9 - e, 9 - e, 6}));
  EXPECT_TRUE(close(hessian, {-e, 6, 6, 2}, 1e-9));
  ASSERT_EQ(BS(client, log_density_hessian_vector_product)(client.model, true, true, point.data(),
                                                           vector.data(), &value, product.data(),
                                                           nullptr),
            0);
  EXPECT_TRUE(close(product, {-200 * e - 600, 1000}, 1e-9));

  // BridgeStan lets the gradient take the place of the point.
  BS(client, log_density_gradient)(client.model, true, true, point.data(), &value, point.data(),
                                   nullptr);
  EXPECT_EQ(point, gradient);

  const Numbers outside = client.evaluate({6, 1});
  EXPECT_TRUE(std::isnan(outside[0]) && std::isnan(outside[1]));
  EXPECT_EQ(outside[2], -INFINITY);
}

/// Its code calls the runtime, and its rows are rewritten and run through a recurrence at bind.
void everything(const Data &data) {
  Tensor x = data["x"], y = data["y"];
  Tensor length = sample("length", Gamma(3, 1));
  Tensor matrix = exp(-square(unsqueeze(x, -1) - x) / length) + eye(x.size(0));
  observe("smooth", MultivariateNormal(0, covariance(matrix)), y);

  Tensor moves = sample("moves", Dirichlet(ones({3, 3})).toEvent());
  Tensor mu = sample("mu", Normal(zeros(Shape{3}), 1).toEvent());
  using Carry = std::vector<Tensor>;
  scan(x.size(0), Carry{0}, [&](const Carry &last, const Tensor &t) -> Carry {
    Tensor z = sample("z", Categorical(moves[last[0]]), summed);
    observe("seen", Normal(mu[z], 1), y[t]);
    return {z};
  });
  scan(x.size(0), Carry{0.0, 0.0}, [&](const Carry &last, const Tensor &t) -> Carry {
    Tensor level = sample("level", Normal(last[0], 1));
    return {level, deterministic("total", tanh(last[1] + level) + x[t])};
  });
  scan(x.size(0), Carry{0.0}, [&](const Carry &last, const Tensor &t) -> Carry {
    observe("filtered", Normal(length * last[0], 1), y[t]);
    return {tanh(last[0] + x[t])};
  });
  observe("rows", Normal(mu[data["group"]], length).toEvent(), data["rows"]);
  // This is enough work to be cut into chunks.
  factor("pairs", -1e-4 * softplus(length * unsqueeze(data["rows"], -1) + data["rows"]));
}

Data everythingData(double rate, int64_t steps, int64_t rows) {
  return {{"x", wave({steps}, rate)},
          {"y", wave({steps}, 3 * rate)},
          {"group", cast(floor(1.5 + 1.4 * wave({rows}, rate)), DType::Int)},
          {"rows", wave({rows}, 5 * rate)}};
}

TEST(ExportGenerated, GivesReplicatesAndPointwiseLikelihoodsForAnyRows) {
  auto model = [](const Data &data) {
    Tensor rate = sample("rate", LogNormal(0, 1));
    Tensor left = odeint([&](const Tensor &, const Tensor &x) { return -rate * square(x); }, 9.0,
                         data["t"], {.tolerance = 1e-10});
    scan(2, 0.0, [&](const Tensor &before, const Tensor &t) {
      return observe("walk", Normal(before, 1e-3 * rate), 1.0 + t);
    });
    auto rows = with(plate("rows", data["t"].size(0)));
    observe("y", Truncated(Gamma(left, 1), 1), data["y"], {.missing = Missing::Skip});
    observe("mixed", Normal(sample("z", Bernoulli(0.5), summed), 1), data["t"]);
  };
  const CompiledModel compiled =
      compile(model, {{"t", tensor({1.0, 2.0, 3.0})}, {"y", 2 * ones(3)}});
  const Client client(exportAndLoad(compiled),
                      Data{{"t", tensor({0.0, 1.0})}, {"y", tensor({3.0, double(NAN)})}});
  EXPECT_STREQ(BS(client, param_names)(client.model, false, true),
               "rate,walk_rep.1,walk_rep.2,walk_log_lik.1,walk_log_lik.2,y_rep.1,y_rep.2,y_log_lik."
               "1,y_log_lik.2");
  const std::shared_ptr<bs_rng> rng(BS(client, rng_construct)(1, nullptr),
                                    BS(client, rng_destruct));
  auto generate = [&](bs_rng *engine) {
    Numbers out(9), point{0.0};
    client.check([&](char **error) {
      return BS(client, param_constrain)(client.model, false, true, point.data(), out.data(),
                                         engine, error);
    });
    return out;
  };
  const Truncated first(Gamma(9, 1), 1), second(Gamma(0.9, 1), 1);
  double below = 0;
  for (int i = 0; i < 100; ++i) {
    const Numbers out = generate(rng.get());
    EXPECT_TRUE(close({out[1], out[2]}, {0, 1}, 0.01));
    EXPECT_TRUE(close({out[7], out[8]}, {first.logProb(3).item(), 0}, 1e-8));
    below += first.cdf(out[5]).item() + second.cdf(out[6]).item();
  }
  EXPECT_NEAR(below / 200, 0.5, 0.08);
  EXPECT_FAILS(generate(nullptr), BadData, "bs_rng_construct");
  const Client bare(exportAndLoad(compiled, {.generated = false}), compiled.data());
  EXPECT_STREQ(BS(bare, param_names)(bare.model, true, true), "rate");
}

TEST(ExportForProcessors, AgreesOrNamesWhatIsMissing) {
  const Data data = everythingData(0.7, 20, 1500);
  const CompiledModel compiled = compile(everything, data);
  void *narrow = exportAndLoad(compiled, {.cpu = "x86-64"});
  EXPECT_TRUE(agrees(Client(narrow, data), compiled));
  const Data other = everythingData(0.9, 31, 700);
  EXPECT_TRUE(agrees(Client(narrow, other), compiled.bind(other)));
  void *wide = exportAndLoad(compiled, {.cpu = "x86-64-v4"});
  if (__builtin_cpu_supports("avx512vl"))
    EXPECT_TRUE(agrees(Client(wide, data), compiled));
  else
    EXPECT_FAILS(Client(wide, data), BadData, "x86-64-v4", "avx512vl");
  EXPECT_FAILS(exportLibrary(compiled, freshPath(".so"), {.cpu = "znver"}), BadUsage,
               "no x86-64 processor 'znver'", "did you mean");
}

void holdAtOtherLengths(const Model &model) {
  ExportReport report;
  void *library = exportAndLoad(compile(model, lengths::table(63, 5)), {}, &report);
  // Some of the models have three coefficients.
  for (const std::string &limit : report.limits)
    EXPECT_TRUE(limit.starts_with("the length of axis 1 of 'X' must stay 3")) << limit;
  for (int rows : {2, 3, 7, 8, 9, 63, 64, 65, 129, 288})
    EXPECT_TRUE(agreesWithEager(library, model, lengths::table(rows, 5))) << rows;
  for (auto [rows, groups] : {std::pair{63, 1}, {9, 3}, {67, 64}, {5, 67}})
    EXPECT_TRUE(agreesWithEager(library, model, lengths::table(rows, groups)))
        << rows << " in " << groups;
}

TEST(ExportLengths, RegressionWithAMask) { holdAtOtherLengths(lengths::regression); }
TEST(ExportLengths, GathersAndScatters) { holdAtOtherLengths(lengths::gathersAndScatters); }
TEST(ExportLengths, Recurrence) { holdAtOtherLengths(lengths::recurrence); }
TEST(ExportLengths, Edges) { holdAtOtherLengths(lengths::edges); }
TEST(ExportLengths, Classes) { holdAtOtherLengths(lengths::classes); }
TEST(ExportLengths, NestedLoops) { holdAtOtherLengths(lengths::nested); }

void mixture(const Data &data) {
  const Size states = data["K"];
  Tensor weights = sample("weights", Dirichlet(ones({states})));
  Tensor mu = lengths::latents("mu", {states});
  auto rows = with(plate("rows", data["y"].size(0)));
  observe("y", Normal(mu[sample("z", Categorical(weights), summed)], 1), data["y"]);
}

void hiddenMarkov(const Data &data) {
  const Size states = data["K"];
  Tensor moves = sample("moves", Dirichlet(ones({states, states})).toEvent());
  Tensor mu = lengths::latents("mu", {states});
  scan(data["y"].size(0), 0, [&](const Tensor &last, const Tensor &t) {
    Tensor z = sample("z", Categorical(moves[last]), summed);
    observe("y", Normal(mu[z], 1), data["y"][t]);
    return z;
  });
}

TEST(ExportLengths, EnumeratedSites) {
  auto series = [](int steps, int states) { return Data{{"K", states}, {"y", wave({steps})}}; };
  for (auto *model : {mixture, hiddenMarkov}) {
    const CompiledModel compiled = compile(model, series(30, 3));
    void *library = exportAndLoad(compiled);
    for (auto [steps, states] : {std::pair{1, 3}, {4, 3}, {5, 2}, {2, 9}})
      EXPECT_TRUE(agreesWithEager(library, model, series(steps, states))) << steps;
    EXPECT_TRUE(agrees(Client(library, series(130, 5)), compiled.bind(series(130, 5))));
  }
}

TEST(ExportLengths, MayBeZeroOrOne) {
  auto model = [](const Data &data) {
    Tensor own = lengths::latents("own", {data["y"].size(0)});
    factor("y", -square(sample("mu", Normal(0, 1)) * own - data["y"]));
  };
  void *library = exportAndLoad(compile(model, {{"y", wave({10})}}));
  for (int rows : {0, 1})
    EXPECT_TRUE(agreesWithEager(library, model, {{"y", wave({rows})}})) << rows;
}

TEST(ExportLengths, OfAnEmptyMatrixFollowFromTheRest) {
  auto model = [](const Data &data) {
    Tensor b = lengths::latents("b", {Size(data["K"])});
    factor("y", -square(matmul(data["X"], b) - data["y"]));
  };
  auto sized = [](int rows, int columns) {
    return Data{{"K", columns}, {"X", wave({rows, columns})}, {"y", wave({rows})}};
  };
  const CompiledModel compiled = compile(model, sized(10, 3));
  void *library = exportAndLoad(compiled);
  for (int columns : {3, 5}) {
    ASSERT_NE(sized(0, columns).toJson().find(R"("X": [])"), std::string::npos);
    EXPECT_TRUE(agreesWithEager(library, model, sized(0, columns))) << columns;
  }
  EXPECT_EQ(Client(library, R"({"K": 0, "X": [], "y": [1, 2]})").evaluate({}), Numbers{-5});
  EXPECT_FAILS(Client(library, R"({"K": 3, "X": [], "y": [1, 2]})"), BadData, "'X'");
}

TEST(ExportLengths, OfWhatOnlyADeterministicSiteReads) {
  auto model = [](const Data &data) {
    deterministic("forecast", sample("mu", Normal(0, 1)) * data["future"]);
  };
  void *library = exportAndLoad(compile(model, {{"future", wave({4})}}));
  EXPECT_EQ(Client(library, Data{{"future", tensor({1, 3})}}).constrain({2}, true),
            (Numbers{2, 2, 6}));
  EXPECT_FAILS(Client(library, ""), BadData, "the data has no key 'future'");
}

TEST(ExportLengths, AreRefusedWithTheReason) {
  auto model = [](const Data &data) {
    Tensor mu = sample("mu", Normal(0, 1));
    factor("pairs", -square(mu * data["x"] - data["y"]));
    factor("head", -square(mu * slice(data["x"], 0, 0, 3)));
    for (int64_t i = 0; i < data["looped"].size(0); ++i)
      mu = mu * data["looped"][i];
    factor("loop", -square(mu));
  };
  auto sized = [](int x, int y, int looped) {
    return Data{{"x", wave({x})}, {"y", wave({y})}, {"looped", wave({looped})}};
  };
  ExportReport report;
  void *library = exportAndLoad(compile(model, sized(6, 6, 4)), {}, &report);
  ASSERT_EQ(report.limits.size(), 1);
  EXPECT_TRUE(report.limits[0].starts_with("the length of axis 0 of 'looped' must stay 4"));
  EXPECT_TRUE(agreesWithEager(library, model, sized(3, 3, 4)));
  EXPECT_FAILS(Client(library, sized(7, 8, 4)), BadData, "'y'", "must equal", "'x'");
  EXPECT_FAILS(Client(library, sized(2, 2, 4)), BadData, "ExportTest.cpp:", "long enough");
  EXPECT_FAILS(Client(library, sized(6, 6, 5)), BadData, report.limits[0]);
}

TEST(ExportLengths, FixedOnesStillTakeDataThatBreakARewrite) {
  auto model = [](const Data &data) {
    Tensor y = data["y"];
    observe("y", StudentT(4, sample("mu", Normal(0, 1)), 1).expand({int64_t{y.size(0)}}), y);
  };
  // These rows merge into counts, and the others do not.
  void *library = exportAndLoad(compile(model, {{"y", floor(2 * wave({500}))}}));
  EXPECT_TRUE(agreesWithEager(library, model, {{"y", wave({500})}}));
}

TEST(ExportLengths, AgreeWithEagerOnRandomModels) {
  for (uint64_t seed : seeds(3)) {
    const RandomModel model{seed};
    ExportReport report;
    void *library = exportAndLoad(compile(model, model.data(0)),
                                  {.cpu = seed % 2 ? "native" : "x86-64-v3"}, &report);
    for (uint64_t variant : {0, 1, 2, 4, 6}) {
      SCOPED_TRACE("seed " + std::to_string(seed) + ", data " + std::to_string(variant));
      try {
        EXPECT_TRUE(agreesWithEager(library, model.byHand(), model.data(variant), 1e-9));
      } catch (const Error &error) {
        // Other lengths may be refused, but only for a limit that was reported.
        const std::string message = error.what();
        auto isCause = [&](const std::string &limit) {
          return message.find(limit) != message.npos;
        };
        EXPECT_TRUE(variant > 1 && std::ranges::any_of(report.limits, isCause)) << message;
      }
    }
  }
}

} // namespace
} // namespace ppl::test
