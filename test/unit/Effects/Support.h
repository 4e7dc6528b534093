#pragma once

#include "Data/Throws.h"
#include "ppl/Distributions/Families.h"
#include "ppl/Effects/Effects.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::test {

using Strings = std::vector<std::string>;

/// The log density of the standard normal at x.
inline double standardNormal(double x) { return -0.5 * x * x - 0.91893853320467274; }

/// The dense trace of a model without arguments.
inline Trace record(const std::function<void()> &model) {
  return trace(model, {.graphType = GraphType::Dense}).getTrace();
}

inline const SampleOptions marked{.infer = {.enumerate = Enumerate::Parallel}};

/// The greatest difference between the elements of two tensors of the same shape.
inline double distance(const Tensor &a, const Tensor &b) {
  EXPECT_EQ(a.shape().peek(), b.shape().peek());
  return max(abs(a - b)).item();
}

inline Strings namesOf(const Trace &trace) {
  Strings names;
  for (const Message &node : trace)
    names.push_back(node.name);
  return names;
}

} // namespace ppl::test
