#pragma once

#include "Data/Throws.h"
#include "ppl/Tensor/Operations.h"

#include <cmath>
#include <limits>
#include <random>
#include <sstream>

namespace ppl::test {

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// The dtype and the printed elements, such as "int [1, 2]".
inline std::string show(const Tensor &x) {
  std::ostringstream text;
  text << (x.dtype() == DType::Real ? "" : x.dtype() == DType::Int ? "int " : "bool ") << x;
  return text.str();
}

inline Tensor integers(const std::vector<int64_t> &elements) { return tensor(elements); }

/// Equal shapes, and elements within `tolerance` of each other, relatively where they exceed 1.
inline testing::AssertionResult near(const Tensor &actual, const Tensor &expected,
                                     double tolerance = 1e-13) {
  bool same = actual.shape() == expected.shape();
  Numbers a = actual.toVector(), b = expected.toVector();
  for (size_t i = 0; same && i < a.size(); ++i)
    same = std::isfinite(b[i]) ? std::abs(a[i] - b[i]) <= tolerance * std::max(1.0, std::abs(b[i]))
                               : a[i] == b[i];
  return same ? testing::AssertionSuccess()
              : testing::AssertionFailure() << actual << " is not " << expected;
}

/// Numbers from 0.2 to 0.9, which lie in the domain of every function.
inline Tensor randomTensor(const Shape &shape, std::mt19937 &random) {
  Numbers elements(shape.numel());
  for (double &element : elements)
    element = 0.2 + 0.7 * std::ldexp(static_cast<double>(random()), -32);
  return tensor(elements, shape);
}

} // namespace ppl::test

/// EXPECT_SHOWS(tensor, "int [1, 2]")
#define EXPECT_SHOWS(x, text) EXPECT_EQ(::ppl::test::show(x), text)
/// EXPECT_ERROR, for an error that must also name the line of the statement.
#define EXPECT_ERROR_HERE(statement, kind, part) EXPECT_ERROR(statement, kind, part, __FILE__ ":")
