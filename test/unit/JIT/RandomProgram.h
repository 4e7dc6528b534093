#pragma once

#include "ppl/Data/Data.h"

#include <functional>

namespace ppl::test {

/// A random straight-line tensor program with a scalar result. At its own inputs every step is
/// finite, moderate and away from any jump, so that two correct evaluations agree closely.
class RandomProgram {
public:
  struct Step {
    std::string text;
    std::vector<size_t> operands;
    /// Empty for an input.
    std::function<Tensor(const std::vector<Tensor> &)> compute;
  };

  explicit RandomProgram(uint64_t seed);

  const Data &inputs() const { return inputs_; }
  /// The real inputs to differentiate by. There is at least one.
  const std::vector<std::string> &variables() const { return variables_; }

  /// The sum of the terms, each a weighted sum of the elements of one step.
  Tensor operator()(const Data &inputs) const;

  /// The programs that lack one term, or take one from an operand of its step instead.
  std::vector<RandomProgram> simpler() const;
  /// The steps that the result needs.
  std::string str() const;

private:
  friend class ProgramGenerator;
  struct Term {
    size_t step;
    bool weighted;
  };

  std::vector<bool> liveSteps() const;

  Data inputs_;
  std::vector<std::string> variables_;
  std::vector<Step> steps_;
  std::vector<Shape> shapes_;
  std::vector<Term> terms_;
};

} // namespace ppl::test
