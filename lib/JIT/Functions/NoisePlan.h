#pragma once

#include "Distributions/Noise.h"
#include "Tensor/Graph/Node.h"

namespace ppl::detail {

/// The random numbers that a recorded function asks for, in order.
class NoisePlan {
public:
  /// While alive, adds each request on this thread to a plan, and answers with a placeholder.
  class Recorder : public NoiseSource {
  public:
    explicit Recorder(NoisePlan &plan) : plan_(plan) {}

    Tensor uniform(const Shape &shape) override;
    Tensor normal(const Shape &shape) override;
    Tensor distinctIndices(int64_t size, int64_t count, const Shape &batch) override;

    std::vector<Tensor> placeholders;

  private:
    Tensor add(DType dtype, const Shape &shape);

    NoisePlan &plan_;
  };

  /// While alive, answers the requests on this thread with what fill() writes for a seed.
  class Replayer : public NoiseSource {
  public:
    Replayer(const NoisePlan &plan, uint64_t seed);

    Tensor uniform(const Shape &shape) override { return take(DType::Real, shape); }
    Tensor normal(const Shape &shape) override { return take(DType::Real, shape); }
    Tensor distinctIndices(int64_t, int64_t count, const Shape &batch) override {
      return take(DType::Int, batch + Shape{count});
    }
    void skip(size_t count) { taken_ += count; }

  private:
    Tensor take(DType dtype, const Shape &shape);

    std::vector<Element> numbers_;
    size_t taken_ = 0;
  };

  /// The elements of all placeholders.
  size_t size() const { return size_; }
  /// Writes the numbers that the requests get from the random state of setRngSeed(seed).
  void fill(uint64_t seed, Element *out) const;

private:
  enum class Kind : uint8_t { Uniform, Normal, Indices };
  struct Request {
    Kind kind;
    int64_t count;
    /// Of indices: their bound, and how many are distinct.
    int64_t bound = 0;
    int64_t row = 0;
  };

  std::vector<Request> requests_;
  size_t size_ = 0;
};

} // namespace ppl::detail
