#pragma once

#include <Random123/philox.h>
#include <boost/random/normal_distribution.hpp>

#include <cstdint>
#include <span>

namespace ppl::detail {

/// Word i of a stream is word i % 4 of the Philox block i / 4, under the seed as its key.
class Philox {
public:
  using result_type = uint64_t;
  static constexpr uint64_t min() { return 0; }
  static constexpr uint64_t max() { return UINT64_MAX; }

  explicit Philox(uint64_t seed, uint64_t position = 0) : seed_(seed), position_(position) {
    refill();
  }

  uint64_t seed() const { return seed_; }
  uint64_t position() const { return position_; }

  uint64_t operator()() {
    const uint64_t word = block_[position_ % 4];
    if (++position_ % 4 == 0)
      refill();
    return word;
  }
  /// Strictly between 0 and 1.
  double uniform() { return (static_cast<double>((*this)() >> 12) + 0.5) * 0x1p-52; }
  double normal() { return boost::random::normal_distribution<double>()(*this); }

private:
  void refill() { block_ = r123::Philox4x64()({{position_ / 4}}, {{seed_}}); }

  uint64_t seed_;
  uint64_t position_;
  r123::Philox4x64::ctr_type block_{};
};

/// Distinct integers below `bound`, in random order.
void drawDistinct(Philox &engine, int64_t bound, std::span<int64_t> indices);

} // namespace ppl::detail
