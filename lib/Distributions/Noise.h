#pragma once

// Every random number that a distribution uses. A draw is a tensor function of its parameters and
// of uniform(), normal() and distinctIndices(), which depend on no parameter.

#include "ppl/Tensor/Tensor.h"

#include <functional>

namespace ppl::detail {

/// While alive, gives this thread's noise in place of its random state. The tensors may be
/// abstract, so that compiled code takes fresh noise as an input. The newest source is the one
/// asked.
class NoiseSource {
public:
  NoiseSource();
  NoiseSource(const NoiseSource &) = delete;
  NoiseSource &operator=(const NoiseSource &) = delete;
  virtual ~NoiseSource();

  /// As the functions of the same names below.
  virtual Tensor uniform(const Shape &shape) = 0;
  virtual Tensor normal(const Shape &shape) = 0;
  virtual Tensor distinctIndices(int64_t size, int64_t count, const Shape &batch) = 0;

private:
  friend class NoiseAdapter;

  NoiseSource *outer_;
};

/// A source that makes its answers from the noise that there would be without it.
class NoiseAdapter : public NoiseSource {
public:
  Tensor uniform(const Shape &shape) final;
  Tensor normal(const Shape &shape) final;
  Tensor distinctIndices(int64_t size, int64_t count, const Shape &batch) final;

protected:
  /// Gives the noise that is asked for, with further axes in front.
  using Request = std::function<Tensor(const Shape &lead)>;
  virtual Tensor answer(const Request &request) = 0;

private:
  Tensor passOn(const Request &request);
};

namespace noise {

// With no NoiseSource, these come untracked from this thread's random state or, while a model is
// being compiled, throw ErrorKind::UnrecordedDraw.

/// Strictly between 0 and 1.
Tensor uniform(const Shape &shape);
Tensor normal(const Shape &shape);
/// Integers of shape `batch` + [count]: distinct ones below `size` in each row, in random order.
Tensor distinctIndices(int64_t size, int64_t count, const Shape &batch);

// These take one uniform number for each element. Parameters broadcast to the shape, and an invalid
// one gives NaN.

/// The logarithm of a Gamma(concentration, 1) draw, which is finite where the draw would underflow.
/// Its gradient is the implicit one, which holds the quantile of the draw fixed.
Tensor logGamma(const Tensor &concentration, const Shape &shape);
/// √(df / x) for x from Chi2(df), by which a normal draw becomes Student's. It too has a gradient.
Tensor studentSpread(const Tensor &df, const Shape &shape);
/// Lower triangles of standard normals, with χ draws of 2 `shapes` degrees of freedom on the
/// diagonal.
Tensor bartlettFactor(const Tensor &shapes, const Shape &batch, const Shape &sides);
Tensor poisson(const Tensor &rate, const Shape &shape);
/// The two outcomes have weights that need not sum to 1.
Tensor binomial(const Tensor &totalCount, const Tensor &success, const Tensor &failure,
                const Shape &shape);
/// How often each position of the last axis of the weights comes up, in the shape `batch` + [K].
/// K is converted to a number.
Tensor multinomial(const Tensor &totalCount, const Tensor &weights, const Shape &batch);
/// About zero, from -π to π.
Tensor vonMises(const Tensor &concentration, const Shape &shape);

} // namespace noise
} // namespace ppl::detail
