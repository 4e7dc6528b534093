#include "Tensor/Team.h"

#include <gtest/gtest.h>

#include <stdexcept>
#include <thread>
#include <vector>

namespace ppl::test {
namespace {

using detail::Team;

TEST(Team, CallsWithEachNumberOnce) {
  for (const int64_t threads : {0, 1, 2, 1000})
    for (const int64_t count : {0, 1, 2, 500}) {
      std::vector<int> calls(count);
      Team(threads).run(count, [&](int64_t i) { ++calls[i]; });
      EXPECT_EQ(calls, std::vector<int>(count, 1));
    }
}

TEST(Team, HasNoMoreThreadsThanAskedForOrThanCores) {
  EXPECT_EQ(Team(1).size(), 1);
  EXPECT_EQ(Team(1000000).size(), Team().size());
}

TEST(Team, PassesOnAnExceptionAndWorksAgain) {
  const Team team;
  EXPECT_THROW(team.run(100, [](int64_t i) { std::vector<int>(99).at(i) = 0; }), std::out_of_range);
  std::vector<int> calls(100);
  team.run(100, [&](int64_t i) { ++calls[i]; });
  EXPECT_EQ(calls, std::vector<int>(100, 1));
}

TEST(Team, ServesManyCallersAtOnce) {
  const Team team;
  std::vector calls(8, std::vector<int>(50));
  {
    std::vector<std::jthread> callers;
    callers.reserve(calls.size());
    for (std::vector<int> &own : calls)
      callers.emplace_back([&] {
        for (int round = 0; round < 100; ++round)
          team.run(50, [&](int64_t i) { ++own[i]; });
      });
  }
  EXPECT_EQ(calls, std::vector(8, std::vector<int>(50, 100)));
}

} // namespace
} // namespace ppl::test
