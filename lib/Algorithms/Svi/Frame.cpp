#include "Algorithms/Svi/Frame.h"

#include "Algorithms/Svi/Lanczos.h"

#include <algorithm>

namespace ppl::detail {

using Eigen::ArrayXd;
using Eigen::Index;
using Eigen::VectorXd;

namespace {

/// How far a probe goes to each side, in units. It is far enough to see past a kink in the loss,
/// and to change a discrete draw.
constexpr double reach = 0.5;
constexpr double epsilon = std::numeric_limits<double>::epsilon();
/// No unit is shorter than this share of its param, or a probe would be lost to rounding.
constexpr double finest = 64 * epsilon;

/// The change of the mean gradient for each `direction` travelled, measured over `distance` of it
/// to each side. It is empty if a draw is invalid there.
std::optional<VectorXd> response(Objective &objective, const Seeds &seeds, const VectorXd &point,
                                 const VectorXd &direction, double distance) {
  const Estimate ahead = Estimate::over(seeds, objective, point + distance * direction);
  if (std::isnan(ahead.loss))
    return {};
  const Estimate behind = Estimate::over(seeds, objective, point - distance * direction);
  if (std::isnan(behind.loss))
    return {};
  return (ahead.gradient - behind.gradient) / (2 * distance);
}

} // namespace

Frame::Frame(Objective &objective, uint64_t seed)
    : objective_(objective), random_(seed), units_(VectorXd::Ones(objective.dimension())),
      histories_(objective.dimension()), valleys_(objective.dimension(), 0) {}

VectorXd Frame::slopes(const VectorXd &gradient) const {
  VectorXd all(size());
  all.head(units_.size()) = units_.cwiseProduct(gradient);
  for (Index i = 0; i < valleys_.cols(); ++i)
    all[units_.size() + i] = valleys_.col(i).dot(gradient);
  return all;
}

VectorXd Frame::move(const VectorXd &distances) const {
  VectorXd change = units_.cwiseProduct(distances.head(units_.size()));
  for (Index i = 0; i < valleys_.cols(); ++i)
    change += distances[units_.size() + i] * valleys_.col(i);
  return change;
}

VectorXd Frame::limited(const VectorXd &move, const VectorXd &point) const {
  const ArrayXd bounds = objective_.chart().longestMoves(point, units_);
  return move.array().min(bounds).max(-bounds);
}

bool Frame::exceedsPrecision(const VectorXd &point) const {
  return (units_.array() < 2 * finest * point.array().abs()).any();
}

void Frame::reset() {
  units_.setOnes();
  valleys_.resize(Eigen::NoChange, 0);
  forgetVisits();
}

void Frame::forgetVisits() {
  std::ranges::fill(histories_, History());
  probes_ = 0;
}

const std::string &Frame::paramOf(Index direction) const {
  Index axis = direction;
  if (direction >= units_.size())
    valleys_.col(direction - units_.size()).cwiseQuotient(units_).cwiseAbs().maxCoeff(&axis);
  return std::ranges::find_if(objective_.params(),
                              [&](const Layout::Entry &param) {
                                return static_cast<size_t>(axis) < param.offset + param.size;
                              })
      ->name;
}

VectorXd Frame::randomSigns() {
  VectorXd signs(units_.size());
  for (double &sign : signs)
    sign = random_() % 2 ? 1 : -1;
  objective_.chart().clearHeld(signs);
  return signs;
}

// All params move at once, each by its unit and with a random sign. The units are right when each
// slope then changes by 1, in the mean square: they equilibrate the Hessian of a single draw.
void Frame::probe(const VectorXd &point, double weight) {
  const uint64_t seed = objective_.spareSeed();
  const auto change =
      response(objective_, {seed}, point, units_.cwiseProduct(randomSigns()), caution_ * reach);
  isUnsettled_ = false;
  if (!change) {
    // A draw that is invalid at the point itself says nothing of the reach.
    isUnsettled_ = !std::isnan(objective_(point, seed));
    caution_ = isUnsettled_ ? std::max(caution_ / 8, 1e-20) : caution_;
    return;
  }
  caution_ = std::min(2 * caution_, 1.0);
  ++probes_;
  for (Index i = 0; i < units_.size(); ++i) {
    if ((*change)[i] == 0 && objective_.gradient()[i] == 0)
      continue;
    History &history = histories_[i];
    const double share = ++history.visits / probes_;
    const double found = std::abs((*change)[i]) * units_[i] * share;
    history.shortInARow = found < 0.05 ? history.shortInARow + 1 : 0;
    history.longInARow = found > 4 ? history.longInARow + 1 : 0;
    // One response may be small or large by chance, so it takes several to change a unit by much.
    const bool isFarOff = history.shortInARow > 4 || history.longInARow > 2 || found > 1e3;
    const double own = std::min(weight / share, 0.25);
    const double factor =
        isFarOff ? std::clamp(1 / std::sqrt(found), 1.0 / 16, history.shortInARow > 5 ? 4.0 : 2.0)
                 : 1 / std::sqrt(std::sqrt(1 + own * (std::min(found * found, 16.0) - 1)));
    const double longest = objective_.chart().isLogarithmic()[i] ? 1 : 1e100;
    const double unit =
        std::max(std::min(factor * units_[i], longest), finest * std::abs(point[i]));
    isUnsettled_ |= isFarOff && unit != units_[i];
    units_[i] = unit;
  }
}

void Frame::measure(const VectorXd &point, int64_t draws) {
  constexpr int mostToSettle = 80, calmInARow = 8;
  for (int i = 0, calm = 0; i < mostToSettle && calm < calmInARow; ++i) {
    probe(point, 0.25);
    calm = isUnsettled_ ? 0 : calm + 1;
  }
  for (int64_t i = 0; i < 8 + draws / 8; ++i)
    probe(point, 4 / (16.0 + static_cast<double>(i)));
  findValleys(point, draws);
}

// A valley is an eigenvector of the equilibrated Hessian with a small eigenvalue.
void Frame::findValleys(const VectorXd &point, int64_t draws) {
  constexpr double flatBelow = 0.1;
  constexpr Index mostValleys = 24, mostNumbers = 1 << 24;
  const Index dimension = units_.size();
  valleys_.resize(dimension, 0);
  if (dimension < 2)
    return;
  const Index evaluations = std::clamp<Index>(8 * draws, 128, 2048);
  const Index products = std::min({dimension, std::clamp<Index>(evaluations / 4, 32, 128),
                                   std::max<Index>(mostNumbers / dimension, 2)});
  Seeds seeds = objective_.spareSeeds(
      std::clamp<Index>(evaluations / products, 1, std::min<Index>(draws, 64)));
  std::erase_if(seeds, [&](uint64_t seed) { return std::isnan(objective_(point, seed)); });
  if (seeds.empty())
    return;

  // The distance balances the error of rounding against that of the differences.
  const VectorXd slopes = units_.cwiseProduct(Estimate::over(seeds, objective_, point).gradient);
  const double magnitude =
      std::max(point.cwiseQuotient(units_).cwiseAbs().maxCoeff(), slopes.cwiseAbs().maxCoeff());
  const double distance = std::clamp(std::cbrt(epsilon * magnitude), 1e-4, reach);
  // A param that most draws leave out, or that has no curvature of its own, only looks like one.
  VectorXd counts(dimension);
  for (Index i = 0; i < dimension; ++i)
    counts[i] = slopes[i] != 0 && 2 * histories_[i].visits > probes_ &&
                !(objective_.chart().isLogarithmic()[i] && units_[i] > 0.9);
  auto hessianTimes = [&](const VectorXd &x) -> std::optional<VectorXd> {
    const auto change = response(objective_, seeds, point, units_.cwiseProduct(x), distance);
    if (!change)
      return {};
    return units_.cwiseProduct(*change).cwiseProduct(counts);
  };
  auto start = [&]() -> VectorXd { return randomSigns().cwiseProduct(counts); };
  for (RitzPair &pair : smallRitzPairs(hessianTimes, start, products, flatBelow, mostValleys)) {
    VectorXd valley =
        units_.cwiseProduct(pair.vector) / std::sqrt(std::max(std::abs(pair.value), 1e-12));
    if (fitLength(valley, point)) {
      valleys_.conservativeResize(Eigen::NoChange, valleys_.cols() + 1);
      valleys_.col(valleys_.cols() - 1) = valley;
    }
  }
}

/// Scales a direction to its unit by other draws than those that found it, in which it may have
/// been flat by chance. Returns whether it has one.
bool Frame::fitLength(VectorXd &direction, const VectorXd &point) {
  constexpr int attempts = 8;
  const Seeds seeds = objective_.spareSeeds(4);
  // As on an axis, a logarithm moves by at most 1.
  const double most =
      1 / objective_.chart().isLogarithmic().select(direction.array().abs(), 0).maxCoeff();
  double longest = INFINITY, shortest = 0, length = std::min(most, 1.0);
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const auto change = response(objective_, seeds, point, length * direction, reach);
    const double curvature = change ? std::abs(length * direction.dot(*change)) : INFINITY;
    if ((curvature > 0.25 || length == most) && curvature < 2) {
      direction *= length;
      // Otherwise the axes serve as well.
      return direction.cwiseQuotient(units_).norm() > 2;
    }
    (curvature > 1 ? longest : shortest) = length;
    length = std::min(length * std::clamp(1 / std::sqrt(curvature), 1e-2, 1e2), most);
    if (!(length > shortest && length < longest))
      length = std::sqrt(shortest * longest);
  }
  return false;
}

Terrain::Terrain(Objective &objective, const Frame &frame, const VectorXd &point, int64_t draws)
    : slopes(ArrayXd::Zero(frame.size())), noise(slopes) {
  for (int64_t i = 0; i < draws; ++i) {
    const double drawn = objective(point, objective.spareSeed());
    if (std::isnan(drawn))
      continue;
    loss += (drawn - loss) / ++validDraws;
    const ArrayXd gap = frame.slopes(objective.gradient()).array() - slopes;
    slopes += gap / validDraws;
    noise += gap.square() * (1 - 1 / validDraws);
  }
  noise = (noise / std::max(validDraws - 1, 1.0)).sqrt();
  if (validDraws == 0)
    slopes.setConstant(loss = NAN);
}

Verdict Terrain::verdict(const Frame &frame) const {
  const double margin = std::sqrt(2 * std::log(10.0 * static_cast<double>(frame.size() + 1)));
  const ArrayXd excess = slopes.abs() - margin * noise / std::sqrt(validDraws);
  return Verdict::of((excess < 0).select(0, excess), frame, loss);
}

Verdict Verdict::of(const ArrayXd &distances, const Frame &frame, double loss) {
  if (distances.size() == 0)
    return {0, "", loss};
  Index worst = 0;
  const double distance = distances.isNaN().select(INFINITY, distances).maxCoeff(&worst);
  return {distance, frame.paramOf(worst), loss};
}

} // namespace ppl::detail
