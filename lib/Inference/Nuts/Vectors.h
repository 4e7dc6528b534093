#pragma once

// The sampler's arithmetic on vectors. A gradient can cost as little as a few passes over one, so
// each function does all that it can in a single pass, in the processor's widest instructions.

#include <cstddef>
#include <vector>

namespace ppl::detail {

/// Vectors of zeros, each aligned to a block and padded to whole blocks. The functions below take
/// only these, with their stride() as `size`, and keep the padding zero.
class Vectors {
public:
  static constexpr size_t block = 8;

  Vectors(size_t count, size_t dimension)
      : stride_((dimension + block - 1) / block * block), blocks_(count * stride_ / block) {}

  size_t stride() const { return stride_; }
  double *operator[](size_t i) { return reinterpret_cast<double *>(blocks_.data()) + i * stride_; }
  const double *operator[](size_t i) const { return const_cast<Vectors &>(*this)[i]; }

private:
  struct alignas(block * sizeof(double)) Block {
    double lanes[block];
  };

  size_t stride_;
  std::vector<Block> blocks_;
};

/// The arguments of a leapfrog step from a point whose gradient is known.
struct Leap {
  const double *position;
  const double *gradient;
  /// The momentum so far. Adding `kick` times the gradient gives the momentum at `position`.
  const double *before;
  double kick;
  double step;
  /// Results: the momentum at the position, that half a step on, and the position a step on.
  double *momentum;
  double *ahead;
  double *next;
};

/// Makes a step under a diagonal metric, and returns the kinetic energy at `position`. The momenta
/// are whitened: the velocity is `scale` times the momentum. `ahead` may be `before`.
double leap(size_t size, const double *scale, const Leap &vectors);

/// out = base + the sum of x[i] times column i, over `count` consecutive columns.
void addProduct(size_t size, size_t count, const double *columns, const double *x,
                const double *base, double *out);

/// out = base + scale * x, element by element.
void addScaled(size_t size, const double *scale, const double *x, const double *base, double *out);
/// Multiplies the part of x along each of `count` consecutive orthonormal directions by its factor.
void stretch(size_t size, size_t count, const double *directions, const double *factors, double *x);

/// The momenta at both ends of a stretch of a trajectory, in the order made, and the sum of all.
struct Stretch {
  const double *first;
  const double *last;
  const double *sum;
};

/// Joins two adjacent stretches, and returns whether the whole has made a U-turn, or either one
/// together with the nearest point of the other has. `sum` may be the sum of either.
bool joinTurns(size_t size, const Stretch &earlier, const Stretch &later, double *sum);
/// joinTurns() for two single points.
bool pairTurns(size_t size, const double *earlier, const double *later, double *sum);

/// Welford's update of the means and the sums of squared deviations by the `count`th vector.
void accumulate(size_t size, const double *x, double count, double *mean, double *squares);
/// Sets each scale to the fourth root of a ratio, within limits, unless that is 0 or not finite.
void setFourthRoots(size_t size, const double *numerator, const double *denominator, double *scale);

} // namespace ppl::detail
