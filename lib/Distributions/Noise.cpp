#include "Distributions/Noise.h"

#include "Distributions/Axes.h"
#include "Tensor/Graph/Recording.h"
#include "Tensor/Primitives/Routines.h"
#include "Tensor/Random/Philox.h"
#include "ppl/Distributions/Random.h"

#include <random>
#include <utility>

namespace ppl {

using namespace detail;

namespace {

constinit thread_local NoiseSource *source = nullptr;

uint64_t freshSeed() {
  std::random_device entropy;
  return std::uniform_int_distribution<uint64_t>()(entropy);
}

Philox &threadEngine() {
  thread_local Philox engine(freshSeed());
  return engine;
}

Philox &engineForDraw() {
  if (Recording::current())
    throw Error(ErrorKind::UnrecordedDraw,
                "a random draw outside any recorded site would become a constant of the compiled "
                "code; draw with sample(name, distribution), at a site that no handler hides");
  return threadEngine();
}

/// A real tensor of independent draws from this thread's state.
template <double (Philox::*Draw)()>
Tensor generate(const Shape &shape) {
  Philox &engine = engineForDraw();
  return makeConstant(DType::Real, shape, [&](Element *elements) {
    for (int64_t i = 0, count = peekCount(shape); i < count; ++i)
      elements[i].real = (engine.*Draw)();
  });
}

Tensor drawWithoutGradient(Op routine, std::vector<Tensor> operands, const Shape &shape) {
  operands.push_back(noise::uniform(shape));
  for (Tensor &operand : operands)
    operand = detach(operand);
  return call(routine, std::move(operands));
}

} // namespace

void setRngSeed(uint64_t seed) { setRngState({.seed = seed}); }
RngState getRngState() {
  return {.position = threadEngine().position(), .seed = threadEngine().seed()};
}
void setRngState(const RngState &state) { threadEngine() = Philox(state.seed, state.position); }

NoiseSource::NoiseSource() : outer_(std::exchange(source, this)) {}
NoiseSource::~NoiseSource() { source = outer_; }

Tensor NoiseAdapter::passOn(const Request &request) {
  struct Restorer {
    ~Restorer() { source = hidden; }
    NoiseSource *hidden;
  };
  const Restorer restorer{std::exchange(source, outer_)};
  return answer(request);
}

Tensor NoiseAdapter::uniform(const Shape &shape) {
  return passOn([&](const Shape &lead) { return noise::uniform(lead + shape); });
}

Tensor NoiseAdapter::normal(const Shape &shape) {
  return passOn([&](const Shape &lead) { return noise::normal(lead + shape); });
}

Tensor NoiseAdapter::distinctIndices(int64_t size, int64_t count, const Shape &batch) {
  return passOn(
      [&](const Shape &lead) { return noise::distinctIndices(size, count, lead + batch); });
}

Tensor noise::uniform(const Shape &shape) {
  return source ? source->uniform(shape) : generate<&Philox::uniform>(shape);
}

Tensor noise::normal(const Shape &shape) {
  return source ? source->normal(shape) : generate<&Philox::normal>(shape);
}

Tensor noise::distinctIndices(int64_t size, int64_t count, const Shape &batch) {
  if (source)
    return source->distinctIndices(size, count, batch);
  Philox &engine = engineForDraw();
  return makeConstant(DType::Int, batch + Shape{count}, [&](Element *elements) {
    for (int64_t row = 0, rows = peekCount(batch); row < rows; ++row)
      drawDistinct(engine, size, {&elements[row * count].integer, static_cast<size_t>(count)});
  });
}

Tensor noise::logGamma(const Tensor &concentration, const Shape &shape) {
  return call(Routine::LogGammaDraw, {concentration, uniform(shape)});
}

Tensor noise::studentSpread(const Tensor &df, const Shape &shape) {
  const Tensor half = 0.5 * df;
  return exp(0.5 * (log(half) - logGamma(half, shape)));
}

Tensor noise::bartlettFactor(const Tensor &shapes, const Shape &batch, const Shape &sides) {
  const Tensor gamma = exp(logGamma(shapes, batch + sides.last(1)));
  return tril(normal(batch + sides), -1) +
         diag(sqrt(2.0 * maximum(gamma, std::numeric_limits<double>::min())));
}

Tensor noise::poisson(const Tensor &rate, const Shape &shape) {
  return drawWithoutGradient(Routine::PoissonDraw, {rate}, shape);
}

// The rarer outcome is counted, since only its probability is sure to be accurate.
Tensor noise::binomial(const Tensor &totalCount, const Tensor &success, const Tensor &failure,
                       const Shape &shape) {
  const Tensor chance = mulOrZero(minimum(success, failure), 1.0 / (success + failure));
  const Tensor rarer = drawWithoutGradient(Routine::BinomialDraw, {totalCount, chance}, shape);
  return where(success <= failure, rarer, detach(totalCount) - rarer);
}

// The first half of the positions is paired with the second. The counts of the pairs are drawn in
// the same way, and then each is split, so the depth is log K.
Tensor noise::multinomial(const Tensor &totalCount, const Tensor &weights, const Shape &batch) {
  const int64_t size = weights.size(-1), half = (size + 1) / 2;
  if (size == 1)
    return unsqueeze(expand(detach(totalCount), batch), -1);
  const Tensor first = slice(weights, -1, 0, half);
  const Tensor second = slice(appendZero(weights), -1, half, 2 * half);
  const Tensor pairs = multinomial(totalCount, first + second, batch);
  const Tensor counts = binomial(pairs, first, second, batch + Shape{half});
  return slice(cat({counts, pairs - counts}, -1), -1, 0, size);
}

Tensor noise::vonMises(const Tensor &concentration, const Shape &shape) {
  return drawWithoutGradient(Routine::VonMisesDraw, {concentration}, shape);
}

} // namespace ppl
