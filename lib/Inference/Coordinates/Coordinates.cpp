#include "Inference/Coordinates/Coordinates.h"

#include <algorithm>

namespace ppl::detail {

Coordinates::Coordinates(const Density &original, const Transport *transport)
    : original_(original), transport_(transport) {
  if (!transport)
    return;
  const TransportLayout &layout = transport->layout();
  fromNew_.resize(layout.dimension + layout.coefficients + layout.integrated);
  fromOld_.resize(original.dimension() + layout.coefficients + layout.dimension);
  surveyed_.resize(layout.dimension + layout.readings);
  resetCoefficients();
}

void Coordinates::dropTransport() {
  transport_ = nullptr;
  coefficients_.clear();
}

double Coordinates::Rewritten::logDensity(std::span<const double> z,
                                          std::span<double> gradient) const {
  if (!owner.hasCoefficients())
    return owner.transport_->logDensity(z.data(), gradient.data());
  std::ranges::copy(z, owner.fromNew_.begin());
  return owner.transport_->logDensity(owner.fromNew_.data(), gradient.data());
}

double Coordinates::restore(std::span<const double> z, uint64_t seed, std::span<double> q) const {
  std::ranges::copy(z, transport_ ? fromNew_.data() : q.data());
  if (!transport_)
    return 0;
  if (const auto noise = std::span(fromNew_).last(transport_->layout().integrated); !noise.empty())
    std::ranges::generate(noise, [random = Philox(seed)]() mutable { return random.normal(); });
  return transport_->restore(fromNew_.data(), q.data());
}

Coordinates::Point Coordinates::restore(std::span<const double> z) const {
  Point q(original_.dimension());
  restore(z, 0, q);
  return q;
}

Coordinates::Point Coordinates::express(std::span<const double> q) const {
  if (!transport_)
    return {q.begin(), q.end()};
  std::ranges::copy(q, fromOld_.begin());
  transport_->survey(fromOld_.data(), surveyed_.data());
  return {surveyed_.data(), surveyed_.data() + transport_->layout().dimension};
}

std::span<const double> Coordinates::read(std::span<const double> z) const {
  const std::span<double> inputs(fromOld_);
  restore(z, 0, inputs.first(original_.dimension()));
  if (!std::isfinite(rewritten_.logDensity(z, inputs.last(z.size()))))
    std::ranges::fill(inputs.last(z.size()), NAN);
  transport_->survey(fromOld_.data(), surveyed_.data());
  return std::span(surveyed_).subspan(z.size());
}

void Coordinates::setCoefficients(std::span<const double> coefficients) {
  if (!transport_)
    return;
  coefficients_.assign(coefficients.begin(), coefficients.end());
  std::ranges::copy(coefficients_, fromNew_.data() + transport_->layout().dimension);
  std::ranges::copy(coefficients_, fromOld_.data() + original_.dimension());
}

void Coordinates::resetCoefficients() {
  if (transport_)
    setCoefficients(transport_->layout().firstCoefficients());
}

} // namespace ppl::detail
