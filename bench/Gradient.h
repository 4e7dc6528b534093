#pragma once

#include "Models.h"
#include "ppl/JIT/CompiledModel.h"

namespace ppl::bench {

/// The "unconstrained" object of each item of "points" in a JSON file. There is at least one.
std::vector<Data> loadPoints(const std::filesystem::path &path);

/// Compiles a model, and times its gradient at the points for about `seconds`. The result is a JSON
/// object of "compile_seconds", "ns_per_gradient", and the answers as "points".
std::string benchmarkGradient(ModelFunction model, const Data &data,
                              const std::vector<Data> &points, double seconds,
                              const CompileOptions &options);

} // namespace ppl::bench
