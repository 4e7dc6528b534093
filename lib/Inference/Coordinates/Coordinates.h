#pragma once

#include "Inference/Coordinates/Bend.h"
#include "Model/Transport.h"
#include "Tensor/Random/Philox.h"
#include "ppl/Model/Density.h"

namespace ppl::detail {

/// The coordinates z in which one chain moves: those of a transport, with coefficients of the
/// chain's own, or else the density's q. Each loose coordinate of a transport has a Bend too. It
/// serves one thread.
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

  /// Those of the charts, and then the three of each bend.
  static size_t coefficientCount(const TransportLayout &layout) {
    return layout.coefficients + 3 * layout.loose.size();
  }
  std::span<const double> coefficients() const { return coefficients_; }
  /// Every z then stands for another q.
  void setCoefficients(std::span<const double> coefficients);
  /// Goes back to TransportLayout::firstCoefficients().
  void resetCoefficients();
  bool hasCharts() const { return transport_ && !transport_->layout().charts.empty(); }
  /// Fits the bends in some coefficients to points that lie one after another, and to the gradients
  /// there. A bend stays as it is unless its skew changes.
  void fitBends(std::span<const double> points, std::span<const double> gradients,
                std::vector<double> &coefficients) const;

private:
  struct Rewritten final : Density {
    explicit Rewritten(const Coordinates &owner) : owner(owner) {}

    size_t dimension() const override { return owner.transport_->layout().dimension; }
    double logDensity(std::span<const double> z, std::span<double> gradient) const override;
    double gradientCost() const override { return owner.transport_->gradientCost(); }

    const Coordinates &owner;
  };

  Bend bendAt(size_t number) const;
  /// Puts the transport's own coordinates for z in fromNew_.
  void enter(std::span<const double> z) const;

  const Density &original_;
  const Transport *transport_;
  Rewritten rewritten_{*this};
  std::vector<double> coefficients_;
  /// Those that have a skew, with their coordinates.
  std::vector<std::pair<size_t, Bend>> bends_;
  /// The inputs of the transport, with the coefficients in place, and the results of its survey.
  mutable std::vector<double> fromNew_, fromOld_, surveyed_;
};

} // namespace ppl::detail
