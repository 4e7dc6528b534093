#pragma once

#include "ppl/Model/FitRecord.h"

#include <map>
#include <span>

namespace ppl {

namespace detail {
class Transport;
} // namespace detail

/// By site and axis, what each position along that axis stands for. Axis 0 is the first axis of one
/// draw of the site.
using AxisLabels = std::map<std::pair<std::string, int64_t>, std::vector<std::string>>;

/// Where a latent starts if it is given no value.
enum class Start : uint8_t {
  /// Each unconstrained coordinate is uniform within Init::radius of 0.
  Uniform,
  /// A draw from the site's prior, given the sites before it.
  Prior,
  /// The median of several such draws, in each unconstrained coordinate.
  Median,
};

/// Where an algorithm starts. A site whose prior cannot be drawn from starts as by Start::Uniform.
struct Init {
  Start from = Start::Uniform;
  /// For Start::Uniform.
  double radius = 2;
  /// Constrained values for any of the latent sites. A name that is none of them is an error.
  Data values = {};
};

/// A differentiable log density on flat real vectors: all that an inference algorithm needs of a
/// model. Its methods may be called from many threads at once, and none draws from a thread's
/// random state. A density of one's own needs only the first two; its one site is then called "q".
class Density {
public:
  virtual ~Density() = default;

  /// The number of coordinates.
  virtual size_t dimension() const = 0;
  /// Returns the log density at q and writes its gradient. Both spans have dimension() elements,
  /// and do not overlap. Where the density is not finite, the gradient means nothing.
  virtual double logDensity(std::span<const double> q, std::span<double> gradient) const = 0;

  /// The sites' values at each row of a matrix of points. Each has the rows as its first axis.
  virtual Data constrainRows(const Tensor &points) const;
  /// A draw of the sites that the density sums out, given the others at q.
  virtual Data drawSummedOut(std::span<const double> q, uint64_t seed) const;

  /// What draws of the sites are labelled with. By default, nothing.
  virtual AxisLabels labels() const;
  /// What draws of the sites carry for predict(). By default, nothing.
  virtual FitRecord record() const;
  /// Whether draws from this density, once constrained, follow the law of the sites. They do not if
  /// the Jacobian of constrainRows() has been left out. By default, true.
  virtual bool hasJacobian() const;

  /// A point to try as a start. The density need not be finite there.
  virtual std::vector<double> startingPoint(const Init &init, uint64_t seed) const;
  /// Returns if the density and its gradient are finite at q. Otherwise throws an
  /// ErrorKind::BadStart that says what is at fault.
  virtual void requireFinite(std::span<const double> q) const;

  /// Returns the log density at q, and writes its Hessian there times a direction. Each span has
  /// dimension() elements. Where the density is not finite, the product means nothing. It is an
  /// ErrorKind::Unsupported if the density has no second derivatives, as it is by default.
  virtual double hessianProduct(std::span<const double> q, std::span<const double> direction,
                                std::span<double> product) const;

  /// Roughly how many processor cycles logDensity() takes, against which nuts() weighs the cost of
  /// a richer metric. The draws depend on it, so it must not be a timing. By default, 1,000 and 100
  /// for each coordinate.
  virtual double gradientCost() const;
  /// For the library's own algorithms: coordinates in which the density is easier to sample, or
  /// null. The result lives as long as the density.
  virtual const detail::Transport *transport() const;
};

} // namespace ppl
