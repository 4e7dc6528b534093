// The law of the passes: a model under handlers has one density and gradient, whether it runs
// eagerly, is compiled with the handlers, or is lowered bare and then goes through their passes.

#include "Support.h"

#include <random>

namespace ppl::test {
namespace {

struct RandomModel {
  void operator()(const Data &data) const {
    std::mt19937_64 random(seed);
    auto either = [&](const auto &a, const auto &b) { return random() % 2 ? a : b; };
    Tensor p = [&] {
      auto weighted = with(scale(either(1.0, 0.7)));
      return param("p", 0.4);
    }();
    Tensor s = sample("s", either(Distribution(LogNormal(p, 1)), Distribution(Gamma(2, exp(p)))));
    Tensor x = sample("x", either(Distribution(Normal(p, s)), Distribution(StudentT(4, 1, s))));
    Tensor d = deterministic("d", either(x * s, x + p));
    factor("f", -square(d - p));
    Tensor centre = either(d, x), spread = either(s, Tensor(2.0));
    const bool masks = either(true, false);
    auto body = [&](const Tensor &y) {
      Tensor z = sample("z", Normal(centre, s));
      auto seen = with(mask(masks ? y > 0 : Tensor(true)));
      observe("y", Laplace(z, spread), y);
    };
    if (random() % 3 == 0)
      return scan(3, [&](const Tensor &t) { body(data["y"][t]); });
    auto rows = with(plate("rows", 3));
    body(data["y"]);
  }

  uint64_t seed;
};

struct Form {
  std::function<Model(Model)> handler;
  std::string pass;
};

template <class Handler>
Form form(Handler handler, std::string pass) {
  return {[handler](Model model) { return Model(handler(std::move(model))); }, std::move(pass)};
}

TEST(Law, RandomModelsUnderRandomHandlers) {
  const Data data{
      {"y", tensor({0.3, -1.2, 2.0})}, {"a", 0.6}, {"b", 1.7}, {"c", tensor({0.5, 0.1, -0.4})}};
  std::vector<Form> forms{
      form(condition({{"x", data["a"]}, {"y", data["c"]}}), "ppl-condition{sites=x=a,y=c"),
      form(condition({{"d", data["b"]}}), "ppl-condition{sites=d=b"),
      form(replay({{"s", data["b"]}, {"z", data["c"]}}), "ppl-replay{sites=s=b,z=c"),
      form(replay({{"d", data["a"]}}), "ppl-replay{sites=d=a"),
      form(scale(0.3), "ppl-scale{by=0.3"),
      form(mask(data["a"] > 0), "ppl-mask{keep=true"),
      form(intervene({{"s", data["a"]}}), "ppl-intervene{sites=s=a"),
      form(substitute({{"p", data["b"]}}), "ppl-substitute{params=p=b"),
      form(uncondition(), "ppl-uncondition{"),
      form(lift(Normal(data["a"], 2)), "ppl-lift{prior={Normal(loc=a, scale=2)}"),
      form(reparam({{"x", LocScaleReparam(0.25)}, {"z", LocScaleReparam(0.25)}}),
           "ppl-reparam{sites=x,z centered=0.25"),
      form(block({.hide = {"f"}}), "ppl-block{hide=f")};

  auto store = with(ParamStore());
  for (uint64_t seed : seeds(30)) {
    std::mt19937_64 random(seed);
    std::ranges::shuffle(forms, random);
    Model model = RandomModel{seed};
    Program program = lower(model, data);
    std::string passes = "seed " + std::to_string(seed);
    for (const Form &next : std::span(forms).first(1 + random() % 5)) {
      model = next.handler(model);
      program = program.run(next.pass + " strict=false}");
      passes += ", " + next.pass;
    }
    SCOPED_TRACE(passes);
    CompiledModel direct = compile(model, data, {.strict = false});
    CompiledModel rewritten = compile(program, data);
    EXPECT_EQ(direct.dimension(), rewritten.dimension());
    EXPECT_TRUE(matchesEager(direct, model, data));
    EXPECT_TRUE(matchesEager(rewritten, model, data));
  }
}

} // namespace
} // namespace ppl::test
