#pragma once

#include "Data/Throws.h"
#include "ppl/Report/Report.h"
#include "ppl/Tensor/Operations.h"

#include <fstream>
#include <random>

namespace ppl::test {

namespace fs = std::filesystem;

/// An empty folder that lasts as long as the test.
class WithFolder : public testing::Test {
protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "pplc-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
  }
  void TearDown() override { fs::remove_all(folder); }

  std::vector<std::string> listing() const {
    std::vector<std::string> names;
    for (const fs::directory_entry &entry : fs::directory_iterator(folder))
      names.push_back(entry.path().filename());
    std::ranges::sort(names);
    return names;
  }

  fs::path folder;
};

inline std::string readText(const fs::path &path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

inline bool holds(const std::string &text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

inline Tensor noise(const Shape &shape, unsigned seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  Numbers numbers(shape.numel());
  std::ranges::generate(numbers, [&] { return normal(random); });
  return tensor(numbers, shape);
}

/// Chains as from a faultless run of NUTS, with a scalar "x", after `change(chain, number)`.
inline Draws healthy(const std::function<void(Draws::Chain &, int)> &change = {}, int chains = 4,
                     int64_t draws = 500) {
  std::vector<Draws::Chain> all;
  for (int i = 0; i < chains; ++i) {
    const Tensor none = arange(draws) * 0;
    all.push_back({.adaptation = Adaptation{tensor({0.1, 1e-20}), 0.3},
                   .maxTreeDepth = 10,
                   .statistics = {{"lp__", noise({draws}, 100 + i)},
                                  {"treedepth__", none + 3},
                                  {"divergent__", none},
                                  {"energy__", noise({draws}, 200 + i)}},
                   .values = {{"x", noise({draws}, i)}}});
    if (change)
      change(all.back(), i);
  }
  return Draws(std::move(all));
}

} // namespace ppl::test
