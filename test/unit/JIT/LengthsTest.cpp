// Generated code takes long sizes at run time. Each model is held to the eager library at lengths
// round the threshold of a long loop and round whole numbers of vectors.

#include "JIT/LengthModels.h"

namespace ppl::test {
namespace {

using namespace lengths;

class Lengths : public testing::TestWithParam<int> {
protected:
  static void holdToEager(const Model &model) {
    CompiledModel compiled = compile(model, table(63, 5), {.vectorWidth = GetParam()});
    for (int rows : {64, 65, 71, 72, 127, 128, 129, 256, 257, 287, 288})
      EXPECT_TRUE(matchesEager(compiled.bind(table(rows, 5)), model, table(rows, 5))) << rows;
    for (auto [rows, groups] : {std::pair{67, 64}, {70, 70}, {90, 77}, {5, 67}})
      EXPECT_TRUE(matchesEager(compiled.bind(table(rows, groups)), model, table(rows, groups)))
          << rows << " in " << groups;
  }
};

TEST_P(Lengths, RegressionWithAMask) { holdToEager(regression); }
TEST_P(Lengths, GathersAndScatters) { holdToEager(gathersAndScatters); }
TEST_P(Lengths, Recurrence) { holdToEager(recurrence); }
TEST_P(Lengths, Edges) { holdToEager(edges); }
TEST_P(Lengths, Classes) { holdToEager(classes); }
TEST_P(Lengths, NestedLoops) { holdToEager(nested); }

INSTANTIATE_TEST_SUITE_P(Widths, Lengths, testing::Values(1, 4, 8));

} // namespace
} // namespace ppl::test
