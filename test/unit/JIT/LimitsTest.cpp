// What is within a limit works, and what is past it is refused, in a process with little memory.

#include "JIT/Memory.h"
#include "JIT/Support.h"

#include <sys/resource.h>

#include <bit>

namespace ppl::test {
namespace {

/// While alive, lets the process map only so much more. A sanitizer cannot run under a cap.
class MemoryCap {
public:
  explicit MemoryCap([[maybe_unused]] size_t megabytes) {
    getrlimit(RLIMIT_AS, &before_);
#ifndef PPL_SANITIZED
    rlimit cap = before_;
    cap.rlim_cur = std::min<rlim_t>(cap.rlim_cur, memory().mapped + (megabytes << 20));
    setrlimit(RLIMIT_AS, &cap);
#endif
  }
  MemoryCap(const MemoryCap &) = delete;
  MemoryCap &operator=(const MemoryCap &) = delete;
  ~MemoryCap() { setrlimit(RLIMIT_AS, &before_); }

private:
  rlimit before_{};
};

/// With LLVM's libraries, that is 2 GB.
class Limits : public testing::Test {
  MemoryCap cap_{1700};
};

std::string repeat(const std::string &text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i)
    all += text;
  return all;
}

TEST_F(Limits, OnTheNestingOfText) {
  auto note = [](const std::string &attribute) {
    return "ppl.model @m {\n %x = ppl.data \"x\" {my.note = " + attribute + "} : tensor<f64> }";
  };
  auto nested = [](const char *open, const char *core, const char *close, int depth) {
    return repeat(open, depth) + core + repeat(close, depth);
  };
  EXPECT_NE(Program::parse(note(nested("[", "7", "]", 254))).str().find("[[7]]"),
            std::string::npos);
  EXPECT_NO_THROW(Program::parse(note('"' + repeat("[\\\"", 300) + '"') + "//" + repeat("(", 300)));
  EXPECT_FAILS(Program::parse(note(nested("[", "7", "]", 255))), TooLarge,
               "<text>:2: ", "256 deep");

  constexpr int deep = 100'000;
  std::string aliases = "#a0 = [0]\n";
  for (int i = 1; i < deep; ++i)
    aliases += "#a" + std::to_string(i) + " = [#a" + std::to_string(i - 1) + "]\n";
  for (const std::string &text :
       {note(nested("{a = ", "1", "}", deep)), note(nested("tuple<", "f64", ">", deep)),
        note(nested("(() -> ", "f64", ")", deep)), nested("module {", "", "}", deep),
        note("loc(" + nested("fused[", "unknown", "]", deep) + ")"), aliases + note("#a99999"),
        note("affine_map<(d) -> (" + repeat("d + ", deep) + "d)>")})
    EXPECT_FAILS(Program::parse(text), TooLarge, "nested more than 256 deep");
  EXPECT_FAILS(Program::parse(note("1")).run(nested("any(", "cse", ")", deep)), TooLarge, "256");
  EXPECT_FAILS(Data::parseJson(nested("{\"a\":", "1", "}", deep)), BadData, "more than 256 deep");
}

TEST_F(Limits, OnScansHandlersAndPlates) {
  using Level = std::function<void(int, const std::function<void()> &)>;
  auto nest = [](int depth, const Level &level) {
    return [=] {
      std::function<void(int)> enter = [&](int left) {
        if (left > 0)
          return level(left, [&] { enter(left - 1); });
        sample("x", Normal(0, 1));
      };
      enter(depth);
    };
  };
  const Level scans = [](int, auto &inner) { scan(1, [&](const Tensor &) { inner(); }); };
  const Level plates = [](int level, auto &inner) {
    auto scope = with(plate("p" + std::to_string(level), 1));
    inner();
  };
  const Level scales = [](int, auto &inner) {
    auto scope = with(scale(1.001));
    inner();
  };
  for (const auto &[level, within, past, statement] :
       {std::tuple{scans, 16, 17, "scans nest at most 16 deep"},
        {plates, 64, 65, "plates take the dims from -64 to -1"},
        {scales, 990, 1001, "handlers nest at most 1000 deep"}}) {
    EXPECT_TRUE(compilesFaithfully(nest(within, level))) << statement;
    EXPECT_FAILS(nest(past, level)(), TooLarge, statement);
    EXPECT_FAILS(compile(nest(past, level)), TooLarge, statement);
  }
  EXPECT_FAILS(with(plate("far", 2, {.dim = -1'000'000'000})), TooLarge, "from -64");
}

TEST_F(Limits, OnDistributionsInDistributions) {
  using Wrap = Distribution (*)(const Distribution &);
  auto wrapped = [](Wrap wrap, int count) {
    Distribution fn = Normal(0, 1);
    for (int i = 0; i < count; ++i)
      fn = wrap(fn);
    return fn;
  };
  const Wrap masked = [](auto &fn) { return fn.mask(true); };
  const Wrap shifted = [](auto &fn) -> Distribution {
    return TransformedDistribution(fn, AffineTransform(0.0, 1.0));
  };
  const Wrap doubled = [](auto &fn) -> Distribution { return Choice(true, fn, fn); };
  for (const auto &[wrap, within] : {std::pair{masked, 999}, {shifted, 999}, {doubled, 8}}) {
    EXPECT_TRUE(near(wrapped(wrap, within).logProb(0.5), Normal(0, 1).logProb(0.5)));
    EXPECT_FAILS(wrapped(wrap, within + 1), TooLarge, "made of at most 1000 distributions");
  }
}

TEST_F(Limits, OnTensors) {
  const Shape tall(std::vector<int64_t>(128, 1));
  EXPECT_TRUE(
      compilesFaithfully([&] { sample("x", Normal(zeros(tall.first(100)), 1).toEvent()); }));
  EXPECT_FAILS(unsqueeze(zeros(tall), 0), TooLarge, "at most 128 axes");
  EXPECT_FAILS(zeros(tall + Shape{1}), TooLarge, "at most 128 axes");
  EXPECT_FAILS(ones({100'000, 1}) * ones(100'000), TooLarge, "[100000, 100000]", "4294967296");
  EXPECT_FAILS(compile([] { sample("x", flat({100'000, 100'000})); }), TooLarge, "4294967296");
  auto sweep = [] { factor("f", sum(sin(expand(sample("x", flat()), {1 << 30, 1 << 30})))); };
  EXPECT_FAILS(compile(sweep), TooLarge, "at most 1099511627776 elements");
}

TEST_F(Limits, OnTheLengthOfATrace) {
  auto endless = [] {
    const Normal fn(0, 1);
    for (int64_t i = 0;; ++i)
      observe(std::to_string(i), fn, 0.0);
  };
  EXPECT_FAILS(trace(endless).getTrace(), TooLarge, "at most 1048576 sites");
  EXPECT_FAILS(compile(endless), TooLarge, "at most 1048576 sites");
}

/// Steps that are not alike, and so stay written out.
void unrolled(int steps) {
  Tensor x = sample("x", Normal(0, 1));
  for (int i = 0; i < steps; ++i)
    x = std::popcount(static_cast<unsigned>(i) * 2654435761U) % 2 ? sin(x) : tanh(x);
  factor("f", x);
}

TEST_F(Limits, OnTheOperationsOfACompiledModel) {
  EXPECT_FAILS(compile([] { unrolled(1 << 21); }), TooLarge, "at most 2097152 operations");
}

#ifndef PPL_SANITIZED
TEST_F(Limits, ALackOfMemoryIsAnErrorAtEveryStage) {
  EXPECT_FAILS(zeros(1 << 30), TooLarge, "not enough memory", "[1073741824]");

  const Tensor table = sin(arange(4'000'000));
  const Model models[] = {[] { unrolled(40); },
                          [&] { factor("f", sum(sin(table * sample("x", Normal(0, 1))))); }};
  for (const Model &model : models) {
    int refusals = 0;
    std::optional<CompiledModel> compiled;
    for (size_t megabytes = 1; !compiled; megabytes += 1 + megabytes / 2) {
      const MemoryCap cap(megabytes);
      try {
        compiled = compile(model);
      } catch (const Error &error) {
        ASSERT_EQ(error.kind(), ErrorKind::TooLarge) << error.what();
        ASSERT_LT(++refusals, 20) << error.what();
      }
    }
    EXPECT_GT(refusals, 0);
    EXPECT_TRUE(matchesEager(*compiled, model));
  }
}
#endif

} // namespace
} // namespace ppl::test
