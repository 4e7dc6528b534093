#pragma once

// What ppl-bench-cliffs times.

#include "../models/Common.h"

namespace ppl::bench {

/// Ways to write one density of the same latents.
struct Forms {
  std::string title;
  Data data;
  std::vector<std::pair<std::string, Model>> forms;
};

/// A model whose data is made for a size.
struct Sweep {
  std::string title;
  Model model;
  std::function<Data(int64_t size)> data;
  std::vector<int64_t> sizes;
  /// The work grows with this power of the size.
  int power = 1;
};

std::vector<Forms> equivalentForms();
/// Sizes that lie close together.
std::vector<Sweep> smallSteps();
/// Sizes that each are ten times the last.
std::vector<Sweep> largeSteps();

} // namespace ppl::bench
