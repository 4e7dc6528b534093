#include "Distributions/Noise.h"

#include "Distributions/Axes.h"
#include "Tensor/Recording.h"
#include "ppl/Distributions/Random.h"

#include <Random123/philox.h>
#include <boost/random/binomial_distribution.hpp>
#include <boost/random/gamma_distribution.hpp>
#include <boost/random/normal_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>
#include <boost/random/uniform_int_distribution.hpp>

#include <cmath>
#include <random>

namespace ppl {
namespace {

/// Word i of a stream is word i % 4 of the Philox block i / 4, under the seed as its key.
class Engine {
public:
  using result_type = uint64_t;
  static constexpr uint64_t min() { return 0; }
  static constexpr uint64_t max() { return UINT64_MAX; }

  Engine() {
    std::random_device entropy;
    restore({.seed = std::uniform_int_distribution<uint64_t>()(entropy)});
  }

  uint64_t operator()() {
    const uint64_t word = block_[state_.position % 4];
    if (++state_.position % 4 == 0)
      refill();
    return word;
  }

  const RngState &state() const { return state_; }
  void restore(const RngState &state) {
    state_ = state;
    refill();
  }

private:
  void refill() { block_ = r123::Philox4x64()({{state_.position / 4}}, {{state_.seed}}); }

  RngState state_;
  r123::Philox4x64::ctr_type block_{};
};

Engine &threadEngine() {
  thread_local Engine engine;
  return engine;
}

Engine &engineForDraw() {
  if (detail::Recording::current())
    throw Error(ErrorKind::UnrecordedDraw,
                "a random draw outside any recorded site would become a constant of the compiled "
                "code; draw with sample(name, distribution), at a site that no handler hides");
  return threadEngine();
}

constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();
/// Above this mean, a count is normal to within 1e-7, and Boost's samplers run out of digits.
constexpr double hugeCount = 1e14;

double uniformDraw(Engine &engine) { return (static_cast<double>(engine() >> 12) + 0.5) * 0x1p-52; }
double normalDraw(Engine &engine) { return boost::random::normal_distribution<double>()(engine); }

double logGammaDraw(Engine &engine, double concentration) {
  if (!(concentration > 0))
    return notANumber;
  if (std::isinf(concentration))
    return concentration;
  if (concentration >= 1)
    return std::log(boost::random::gamma_distribution<double>(concentration)(engine));
  // Gamma(a) is Gamma(a + 1) U^(1 / a).
  const double larger = logGammaDraw(engine, concentration + 1);
  return std::max(larger + std::log(uniformDraw(engine)) / concentration,
                  std::numeric_limits<double>::lowest());
}

double poissonDraw(Engine &engine, double rate) {
  if (!(rate >= 0))
    return notANumber;
  if (rate == 0 || std::isinf(rate))
    return rate;
  if (rate > hugeCount)
    return std::round(rate + std::sqrt(rate) * normalDraw(engine));
  return static_cast<double>(boost::random::poisson_distribution<int64_t>(rate)(engine));
}

double binomialDraw(Engine &engine, double count, double p) {
  if (!(count >= 0 && std::isfinite(count) && p >= 0 && p <= 1))
    return notANumber;
  if (p > 0.5)
    return count - binomialDraw(engine, count, 1 - p);
  // A rare event is Poisson to within p, which is then less than the rounding of (1 - p)^count.
  if (p < 1e-8)
    return std::min(poissonDraw(engine, count * p), count);
  if (count > hugeCount)
    return std::round(count * p + std::sqrt(count * p * (1 - p)) * normalDraw(engine));
  return static_cast<double>(
      boost::random::binomial_distribution<int64_t>(static_cast<int64_t>(count), p)(engine));
}

int64_t countOf(const Shape &shape) {
  int64_t count = 1;
  for (const Size &size : shape)
    count *= size.peek();
  return count;
}

/// A real tensor whose element i is draw(i).
template <class Draw>
Tensor generate(const Shape &shape, const Draw &draw) {
  return detail::makeConstant(DType::Real, shape, [&](detail::Element *elements) {
    for (int64_t i = 0, count = countOf(shape); i < count; ++i)
      elements[i].real = draw(i);
  });
}

std::vector<double> elementsOf(const Tensor &parameter, const Shape &shape) {
  return expand(parameter, shape).toVector();
}

} // namespace

void setRngSeed(uint64_t seed) { setRngState({.seed = seed}); }
RngState getRngState() { return threadEngine().state(); }
void setRngState(const RngState &state) { threadEngine().restore(state); }

namespace detail::noise {

Tensor uniform(const Shape &shape) {
  Engine &engine = engineForDraw();
  return generate(shape, [&](int64_t) { return uniformDraw(engine); });
}

Tensor normal(const Shape &shape) {
  Engine &engine = engineForDraw();
  return generate(shape, [&](int64_t) { return normalDraw(engine); });
}

Tensor logGamma(const Tensor &concentration, const Shape &shape) {
  Engine &engine = engineForDraw();
  const std::vector<double> a = elementsOf(concentration, shape);
  return generate(shape, [&](int64_t i) { return logGammaDraw(engine, a[i]); });
}

Tensor poisson(const Tensor &rate, const Shape &shape) {
  Engine &engine = engineForDraw();
  const std::vector<double> rates = elementsOf(rate, shape);
  return generate(shape, [&](int64_t i) { return poissonDraw(engine, rates[i]); });
}

Tensor binomial(const Tensor &totalCount, const Tensor &probs, const Shape &shape) {
  Engine &engine = engineForDraw();
  const std::vector<double> n = elementsOf(totalCount, shape), p = elementsOf(probs, shape);
  return generate(shape, [&](int64_t i) { return binomialDraw(engine, n[i], p[i]); });
}

Tensor distinctIndices(int64_t size, int64_t count, const Shape &batch) {
  Engine &engine = engineForDraw();
  return makeConstant(DType::Int, batch + Shape{count}, [&](Element *elements) {
    for (int64_t row = 0, rows = countOf(batch); row < rows; ++row) {
      // The first steps of a Fisher-Yates shuffle, which stores only the entries that it moved.
      std::unordered_map<int64_t, int64_t> moved;
      auto entry = [&](int64_t i) -> int64_t & { return moved.try_emplace(i, i).first->second; };
      for (int64_t i = 0; i < count; ++i) {
        const int64_t j = boost::random::uniform_int_distribution<int64_t>(i, size - 1)(engine);
        std::swap(entry(i), entry(j));
        elements[row * count + i].integer = entry(i);
      }
    }
  });
}

} // namespace detail::noise
} // namespace ppl
