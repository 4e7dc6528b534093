#pragma once

#include "Model/Transport.h"
#include "Tensor/Random/Philox.h"
#include "ppl/Model/Density.h"

namespace ppl::detail {

/// The coordinates z in which one chain moves: those of a transport, with coefficients of the
/// chain's own, or else the density's q. It serves one thread.
class Coordinates {
public:
  using Point = std::vector<double>;

  /// `transport` may be null. Both must outlive this.
  Coordinates(const Density &original, const Transport *transport);
  Coordinates(const Coordinates &) = delete;
  Coordinates &operator=(const Coordinates &) = delete;

  /// The density of z.
  const Density &density() const { return transport_ ? rewritten_ : original_; }
  /// Null if z is q.
  const Transport *transport() const { return transport_; }
  /// Makes z be q from now on.
  void dropTransport();

  /// Writes the q of z, with the latents that are integrated out drawn from `seed`. Returns the log
  /// density of z less that of q.
  double restore(std::span<const double> z, uint64_t seed, std::span<double> q) const;
  Point restore(std::span<const double> z) const;
  Point express(std::span<const double> q) const;
  /// The readings of all charts at z. See ChartLayout.
  std::span<const double> read(std::span<const double> z) const;

  std::span<const double> coefficients() const { return coefficients_; }
  /// Every z then stands for another q.
  void setCoefficients(std::span<const double> coefficients);
  /// Goes back to TransportLayout::firstCoefficients().
  void resetCoefficients();
  bool hasCoefficients() const { return !coefficients_.empty(); }

private:
  struct Rewritten final : Density {
    explicit Rewritten(const Coordinates &owner) : owner(owner) {}

    size_t dimension() const override { return owner.transport_->layout().dimension; }
    double logDensity(std::span<const double> z, std::span<double> gradient) const override;
    double gradientCost() const override { return owner.transport_->gradientCost(); }

    const Coordinates &owner;
  };

  const Density &original_;
  const Transport *transport_;
  Rewritten rewritten_{*this};
  std::vector<double> coefficients_;
  /// The inputs of the transport, with the coefficients in place, and the results of its survey.
  mutable std::vector<double> fromNew_, fromOld_, surveyed_;
};

} // namespace ppl::detail
