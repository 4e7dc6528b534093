// Habits from elsewhere that must give the right answer or a helpful error.

#include "JIT/Support.h"

#include <clocale>
#include <cstdlib>
#include <fstream>

namespace ppl::test {
namespace {

TEST(Traps, IndicesThatCountFromOneGetAHintAtBind) {
  auto model = [](const Data &data) {
    factor("f", sum(sample("a", Normal(zeros(3), 1).toEvent(1))[data["group"]]));
  };
  const Data fromOne{{"group", tensor({1, 3, 1})}};
  EXPECT_FAILS(compile(model, fromOne), BadIndex, "element [1] is 3", "R and Stan");
  EXPECT_FAILS(compile(model, {{"group", tensor({0, 1, 2})}}).bind(fromOne), BadIndex,
               "R and Stan");
}

TEST(Traps, AChainRefusesASecondDerivative) {
  auto model = [](const Data &data) {
    const Tensor mu = sample("mu", Normal(tensor({-1, 1}), 1).toEvent(1));
    scan(data["y"].size(0), 0, [&](const Tensor &before, const Tensor &t) {
      Tensor z = sample("z", Categorical(tensor({{0.9, 0.1}, {0.2, 0.8}})[before]), summed);
      observe("y", Normal(mu[z], 1), data["y"][t]);
      return z;
    });
  };
  const Data data{{"y", 2 * sin(arange(20) / 5.0)}};
  const Program program = lower(model, data).run("--ppl-enumerate");
  const Tensor mu = variable(tensor({-1, 1}));
  const Tensor density = trace(condition(program, {{"mu", mu}})).getTrace(data).logProbSum();
  const Tensor slope = grad(density, {mu})[0][0];
  EXPECT_FAILS(grad(slope, {mu}), Unsupported, "chain_slopes", "second derivative");
}

/// While alive, the C library reads and writes numbers with a decimal comma, if `localedef` works.
class DecimalCommas {
public:
  DecimalCommas() {
    std::filesystem::create_directories(folder_);
    std::ofstream(folder_ / "source")
        << "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n";
    std::ofstream(folder_ / "map") << "<code_set_name> ANSI_X3.4-1968\n<escape_char> /\nCHARMAP\n"
                                      "<U0000>..<U007F> /x00\nEND CHARMAP\n";
    // Its status tells of the categories that are left out.
    std::ignore = std::system(
        ("cd '" + folder_.string() + "' && localedef -c -f ./map -i ./source ./commas 2> log")
            .c_str());
    setenv("LOCPATH", folder_.c_str(), 1);
    std::setlocale(LC_NUMERIC, "commas");
  }
  DecimalCommas(const DecimalCommas &) = delete;
  ~DecimalCommas() {
    std::setlocale(LC_NUMERIC, "C");
    unsetenv("LOCPATH");
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

private:
  std::filesystem::path folder_ = testing::TempDir() + "pplc-locale-" + std::to_string(getpid());
};

TEST(Traps, PassOptionsIgnoreTheLocale) {
  auto run = [] {
    const Program program = lower([] { sample("x", Normal(param("p", 0.25), 1.5)); });
    return Program::parse(program.str())
        .run("--ppl-scale=by=0.5 --ppl-reparam='sites=x centered=0.75' "
             "--ppl-lift='prior={Normal(loc=0.5, scale=2.5e-1)}'")
        .str();
  };
  const std::string expected = run();
  const DecimalCommas commas;
  if (*std::localeconv()->decimal_point != ',')
    GTEST_SKIP() << "no locale with decimal commas could be made";
  EXPECT_EQ(run(), expected);
}

TEST(Traps, TensorsPrintAlikeInAnyLocale) {
  struct Grouping : std::numpunct<char> {
    std::string do_grouping() const override { return "\3"; }
  };
  std::ostringstream text;
  text.imbue(std::locale(std::locale::classic(), new Grouping));
  text << arange(1000, 1002) << Tensor(1234.5);
  EXPECT_EQ(text.str(), "[1000, 1001]1234.5");
}

} // namespace
} // namespace ppl::test
