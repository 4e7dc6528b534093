#pragma once

// Examples of everything that the library has, and the checks that the tests share.

#include "Data/Throws.h"
#include "ppl/Distributions/Distributions.h"
#include "ppl/Tensor/Operations.h"

#include <gtest/gtest.h>

#include <functional>
#include <limits>

namespace ppl::test {

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// Every family in each parameterisation, and every wrapper. All can be sampled.
std::vector<Distribution> exampleDistributions();
/// Every continuous constraint, with the shape of an unconstrained point for it.
std::vector<std::pair<Constraint, Shape>> exampleConstraints();

/// A description with each tensor in it, at any depth, replaced by what `map` gives for it and its
/// argument's name. The parts are built afresh by the registry.
using TensorMap = std::function<Tensor(const std::string &, const Tensor &)>;
Description mapTensors(Description description, const TensorMap &map);
/// For instance "Normal(loc = 0, scale = 1)".
std::string spell(const Description &description);

/// Whether the shapes are equal, and each element is within tolerance (1 + |expected|).
testing::AssertionResult near(const Tensor &actual, const Tensor &expected,
                              double tolerance = 1e-12);

using Function = std::function<Tensor(const Tensor &)>;
/// The gradient of the sum of f, by grad() and by central differences.
Tensor gradientOf(const Function &f, const Tensor &x);
Tensor differencesOf(const Function &f, const Tensor &x);

} // namespace ppl::test
