#include "Inference/Coordinates/Coordinates.h"

#include <algorithm>
#include <array>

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
  bends_.clear();
}

void Coordinates::enter(std::span<const double> z) const {
  std::ranges::copy(z, fromNew_.begin());
  for (const auto &[at, bend] : bends_)
    fromNew_[at] = bend.forward(z[at]);
}

double Coordinates::Rewritten::logDensity(std::span<const double> z,
                                          std::span<double> gradient) const {
  owner.enter(z);
  double value = owner.transport_->logDensity(owner.fromNew_.data(), gradient.data());
  for (const auto &[at, bend] : owner.bends_) {
    const auto [first, ofLog] = bend.slopesAt(z[at]);
    gradient[at] = gradient[at] * first + ofLog;
    value += std::log(first);
  }
  return value;
}

double Coordinates::restore(std::span<const double> z, uint64_t seed, std::span<double> q) const {
  if (!transport_) {
    std::ranges::copy(z, q.begin());
    return 0;
  }
  enter(z);
  if (const auto noise = std::span(fromNew_).last(transport_->layout().integrated); !noise.empty())
    std::ranges::generate(noise, [random = Philox(seed)]() mutable { return random.normal(); });
  double gained = transport_->restore(fromNew_.data(), q.data());
  for (const auto &[at, bend] : bends_)
    gained += std::log(bend.slopesAt(z[at]).first);
  return gained;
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
  for (const auto &[at, bend] : bends_)
    surveyed_[at] = bend.inverse(surveyed_[at]);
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
  const TransportLayout &layout = transport_->layout();
  std::copy_n(coefficients_.data(), layout.coefficients, fromNew_.data() + layout.dimension);
  std::copy_n(coefficients_.data(), layout.coefficients, fromOld_.data() + original_.dimension());
  bends_.clear();
  for (size_t number = 0; number < layout.loose.size(); ++number)
    if (const Bend bend = bendAt(number); bend.skew != 0)
      bends_.emplace_back(layout.loose[number], bend);
}

void Coordinates::resetCoefficients() {
  if (!transport_)
    return;
  std::vector<double> first = transport_->layout().firstCoefficients();
  first.resize(coefficientCount(transport_->layout()));
  setCoefficients(first);
}

Bend Coordinates::bendAt(size_t number) const {
  const double *own = &coefficients_[transport_->layout().coefficients + 3 * number];
  return own[2] == 0 ? Bend() : Bend{own[0], own[1], own[2]};
}

void Coordinates::fitBends(std::span<const double> points, std::span<const double> gradients,
                           std::vector<double> &coefficients) const {
  constexpr size_t fewestDraws = 30, mostDraws = 128;
  const TransportLayout &layout = transport_->layout();
  const size_t all = points.size() / layout.dimension, count = std::min(all, mostDraws);
  std::vector<double> draws(count), slopes(count);
  for (size_t number = 0; count >= fewestDraws && number < layout.loose.size(); ++number) {
    const Bend present = bendAt(number);
    for (size_t i = 0; i < count; ++i) {
      const size_t at = i * all / count * layout.dimension + layout.loose[number];
      const auto [first, ofLog] = present.slopesAt(points[at]);
      draws[i] = present.forward(points[at]);
      slopes[i] = (gradients[at] - ofLog) / first;
    }
    if (const Bend fitted = Bend::fit(draws, slopes); fitted.skew != present.skew)
      std::ranges::copy(std::array{fitted.centre, fitted.scale, fitted.skew},
                        &coefficients[layout.coefficients + 3 * number]);
  }
}

} // namespace ppl::detail
