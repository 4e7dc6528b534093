// A fall-back to a slower form leaves a remark at the user's line.

#include "JIT/Support.h"

#include <bit>
#include <filesystem>

namespace ppl::test {
namespace {

class Remarks : public testing::Test {
protected:
  Remarks() : outer_(setRemarkHandler([this](const Remark &own) { heard.push_back(own); })) {}
  ~Remarks() override { setRemarkHandler(outer_); }

  std::vector<Remark> heard;

private:
  RemarkHandler outer_;
};

testing::AssertionResult hasRemark(const std::vector<Remark> &remarks, uint32_t line,
                                   const std::string &words) {
  auto failure = testing::AssertionFailure();
  for (const Remark &remark : remarks) {
    if (remark.location.line == line && remark.text.find(words) != std::string::npos)
      return testing::AssertionSuccess();
    failure << remark.str() << '\n';
  }
  return failure;
}

/// Each step has a shape of its own, unless they are to be alike.
constexpr uint32_t lineOfSteps = __LINE__ + 4;
Model steps(int count, bool areAlike) {
  return [=](const Data &) {
    for (int t = 0; t < count; ++t)
      sample("x" + std::to_string(t), Cauchy(t, 1).expand({areAlike ? 2 : t + 1}));
  };
}

TEST_F(Remarks, AreNotMadeOnALoopThatRolls) {
  EXPECT_TRUE(compile(steps(40, true), {}).report().remarks.empty());
  EXPECT_TRUE(heard.empty());
}

TEST_F(Remarks, NameStepsThatStayWrittenOutAndOutliveABind) {
  const CompiledModel model = compile(steps(40, false), {});
  EXPECT_TRUE(hasRemark(model.report().remarks, lineOfSteps, "40 sites"));
  EXPECT_EQ(heard.size(), model.report().remarks.size());
  const CompiledModel again = model.bind({});
  EXPECT_EQ(again.report().passSeconds, 0);
  EXPECT_TRUE(hasRemark(again.report().remarks, lineOfSteps, "40 sites"));
}

TEST_F(Remarks, OnCodeThatIsTooLongAreCachedWithIt) {
  std::string folder = std::filesystem::temp_directory_path() / "pplc-remarks-XXXXXX";
  ASSERT_TRUE(mkdtemp(folder.data()));
  const uint32_t line = __LINE__ + 4;
  auto tangle = [] {
    Tensor x = sample("x", Normal(0, 1));
    for (unsigned t = 0; t < 700; ++t)
      x = std::popcount(t) % 2 ? sin(x) : tanh(x);
    factor("tangle", x);
  };
  // A process shares code only under one spelling of a folder.
  for (auto [spelling, origin] : {std::pair("/", CodeOrigin::Compiled),
                                  {"/", CodeOrigin::Shared},
                                  {"/.", CodeOrigin::Loaded}}) {
    const CompileReport report = compile(tangle, {}, {.cacheFolder = folder + spelling}).report();
    EXPECT_EQ(report.code, origin);
    EXPECT_TRUE(hasRemark(report.remarks, line, "too long to optimise"));
    EXPECT_TRUE(hasRemark(report.remarks, line, "operations of this line stay written out"));
  }
  std::filesystem::remove_all(folder);
}

TEST_F(Remarks, SayWhyAPredictionWritesItsScansOut) {
  bool readsStep = false;
  const uint32_t line = __LINE__ + 3;
  auto walk = [&] {
    scan(3, 0.0, [&](const Tensor &before, const Tensor &t) {
      return sample("x", Normal(before, readsStep ? t.item() + 1 : 1));
    });
  };
  predict(walk, {}, {.draws = 1});
  EXPECT_TRUE(heard.empty());
  readsStep = true;
  predict(walk, {}, {.draws = 1});
  EXPECT_TRUE(hasRemark(heard, line, "scans and particles are written out"));
}

TEST_F(Remarks, GoToAHandlerThatMayThrow) {
  setRemarkHandler([](const Remark &remark) { throw std::runtime_error(remark.text); });
  EXPECT_THROW(compile(steps(40, false), {}), std::runtime_error);
  EXPECT_NO_THROW(compile(steps(40, true), {}));
}

} // namespace
} // namespace ppl::test
