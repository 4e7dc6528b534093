#pragma once

#include "Model/Image.h"
#include "Runtime/Columns.h"
#include "Tensor/Random/Philox.h"

namespace ppl::runtime {

/// An exported model, bound to data. Its points and values are in the order of its Columns. Any
/// number of threads may use it at once.
class Instance {
public:
  /// `code` is the table that the image's kernels refer to. Throws if this processor cannot run
  /// them, or if no variant serves the data.
  Instance(const detail::Image &image, const detail::EvalFunction *code, const Data &data);

  const Columns &coordinates() const { return coordinates_; }
  /// The columns of the latent sites, followed by those of the other kinds that are asked for.
  const Columns &values(bool deterministic, bool generated = false) const {
    return values_[2 * deterministic + generated];
  }

  /// Where the density is not finite, the gradient is NaN. `gradient` may overlap `point`.
  double logDensity(bool jacobian, const double *point, double *gradient) const;

  /// With an engine, it gives the generated quantities too.
  void constrain(bool deterministic, detail::Philox *engine, const double *point,
                 double *values) const;
  bool generates() const { return values(false, true).size() > values(false).size(); }
  void unconstrain(const double *values, double *point) const;
  void unconstrain(const Data &values, double *point) const;

  struct Start {
    bool jacobian;
    double radius;
    int tries;
    /// Starting values for any of the latent sites. Other keys are ignored.
    Data values;
  };
  /// Finds a point with a finite density and gradient, at which the coordinates of the sites that
  /// have no value are uniform within the radius.
  void initialize(const Start &start, detail::Philox &engine, double *point) const;

private:
  /// A variant, and the data as each of its kernels has admitted it.
  struct Choice {
    detail::Image::Variant variant;
    std::array<Data, 2> data;
  };
  static Choice choose(const detail::Image &image, const Data &data);

  const Data &data() const { return choice_.data[true]; }
  std::unique_ptr<detail::BoundKernel> bind(bool jacobian) const;
  const detail::BoundKernel &kernel(bool jacobian) const;

  const detail::EvalFunction *code_;
  Choice choice_;
  std::unique_ptr<detail::BoundKernel> withJacobian_;
  /// Samplers never ask for the kernel without the Jacobian, so it is bound on first use.
  mutable std::unique_ptr<detail::BoundKernel> withoutJacobian_;
  mutable std::mutex mutex_;
  detail::SiteMaps maps_;
  Columns coordinates_;
  /// For each choice of values().
  std::vector<Layout> layouts_;
  std::vector<Columns> values_;
};

} // namespace ppl::runtime
