#pragma once

#include "ppl/ppl.h"

#include <gtest/gtest.h>

#include <cmath>

namespace ppl::test {

/// The seeds of a property test: `count` from zero, or as PPL_TEST_SEEDS says, "500" or "500:900".
std::vector<uint64_t> seeds(uint64_t count);

/// The flat prior on real arrays of a shape.
Distribution flat(const Shape &shape = {});

/// Equal shapes, and elements that differ by at most `tolerance` times the largest of them, or
/// of 1.
testing::AssertionResult near(const Tensor &actual, const Tensor &expected,
                              double tolerance = 1e-11);

struct Evaluation {
  double logDensity;
  Data gradient;
};

/// At the given coordinates, by site name.
Evaluation evaluate(const CompiledModel &compiled, const Data &coordinates = {});

/// A fixed point, with no two coordinates alike.
std::vector<double> somePoint(const CompiledModel &compiled);

inline const SampleOptions summed{.infer = {.enumerate = Enumerate::Parallel}};

struct Assignment {
  /// The values of each marked site, flat, with those of all its steps.
  Data states;
  Tensor logDensity;
};

/// Runs a model eagerly at some coordinates, once for each assignment of its marked sites.
std::vector<Assignment> allAssignments(const Model &model, const Data &data, const Data &point);

/// Whether, at somePoint(), the compiled model has the density and gradient of an eager trace of
/// `model`, with the Jacobians of the bijections, and summed by brute force over its marked sites.
testing::AssertionResult matchesEager(const CompiledModel &compiled, const Model &model,
                                      const Data &data = {});
testing::AssertionResult compilesFaithfully(const Model &model, const Data &data = {},
                                            CompileOptions options = {});

/// Whether the product with the Hessian is the change of the gradient along a random direction, at
/// a point that is by default somePoint().
testing::AssertionResult hasTrueHessian(const CompiledModel &compiled,
                                        std::vector<double> point = {});

/// Whether an action throws an Error of this kind whose text has every fragment, and leaves no
/// handler or recording behind.
testing::AssertionResult fails(ErrorKind kind, const std::vector<std::string> &fragments,
                               const std::function<void()> &action);

/// How an error names a line of the calling file.
std::string line(uint32_t number, std::source_location caller = std::source_location::current());

} // namespace ppl::test

#define EXPECT_FAILS(statement, kind, ...)                                                         \
  EXPECT_TRUE(fails(ErrorKind::kind, {__VA_ARGS__}, [&] { static_cast<void>(statement); }))
