#include "Algorithms/Svi/Objective.h"

#include "Algorithms/Quiet.h"
#include "Algorithms/Seeds.h"
#include "Inference/Start.h"
#include "JIT/Functions/Procedure.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

using Eigen::VectorXd;

Objective::Objective(CompiledLoss loss, Chart chart, uint64_t seed)
    : loss_(std::move(loss)), chart_(std::move(chart)), seed_(seed),
      gradient_(loss_.params().dimension()), results_(loss_.results().dimension()) {
  for (const Layout::Entry &update : std::span(loss_.results().entries()).subspan(1)) {
    const Layout::Entry &param = loss_.params()[update.name];
    if (param.size != update.size)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("the param has shape {}, but its update has shape {}",
                              param.shape.str(), update.shape.str()))
          .atSite(update.name);
    updates_.push_back({update.offset, param.offset, update.size});
  }
}

VectorXd Objective::read(const ParamStore &store) const {
  VectorXd point = VectorXd::Map(loss_.read(store).data(), dimension());
  chart_.toCoordinates(point);
  return point;
}

void Objective::write(const VectorXd &point, ParamStore &store) const {
  VectorXd params = point;
  chart_.toParams(params);
  loss_.write(spanOf(params), store);
}

uint64_t Objective::spareSeed() { return seedOfCall(seed_, -++spares_); }

Seeds Objective::spareSeeds(int64_t count) {
  Seeds seeds(count);
  std::ranges::generate(seeds, [&] { return spareSeed(); });
  return seeds;
}

double Objective::operator()(const VectorXd &point, uint64_t seed) {
  lastSeed_ = seed;
  params_ = point;
  chart_.toParams(params_);
  try {
    // Most draws that fail are trials, whose cause nobody asks for.
    const Procedure::Unexplained unexplained;
    loss_(spanOf(params_), seed, spanOf(gradient_), results_);
  } catch (const Error &) {
    // One draw in the tail of the guide may make a parameter invalid.
    return NAN;
  }
  chart_.pullBack(params_, gradient_);
  return allFinite(results_) && std::isfinite(gradient_.squaredNorm()) ? results_[0] : NAN;
}

bool Objective::isLower(const VectorXd &point, const VectorXd &other, bool clearly) {
  constexpr int draws = 64;
  double lead = 0, squares = 0;
  int moreValid = 0;
  for (uint64_t seed : spareSeeds(draws)) {
    const double here = (*this)(point, seed), there = (*this)(other, seed);
    moreValid += std::isnan(there) - std::isnan(here);
    const double gap = std::isnan(there - here) ? 0 : there - here;
    lead += gap;
    squares += gap * gap;
  }
  const double margin =
      clearly ? draws + 4 * std::sqrt(std::max(squares - lead * lead / draws, 0.0)) : 0;
  return std::abs(moreValid) > draws / 8 ? moreValid > 0 : lead > margin;
}

void Objective::update(VectorXd &point) const {
  for (const Update &update : updates_)
    std::copy_n(results_.data() + update.from, update.size, point.data() + update.to);
}

std::optional<Error> Objective::invalid() {
  const Quiet quiet;
  try {
    loss_(spanOf(params_), lastSeed_, spanOf(gradient_), results_);
  } catch (const Error &error) {
    return error;
  }
  chart_.pullBack(params_, gradient_);
  return std::nullopt;
}

std::string Objective::fault() const {
  if (!std::isfinite(results_[0]))
    return fmt::format("the loss is {}", results_[0]);
  for (const Layout::Entry &param : loss_.params())
    if (!allFinite(spanOf(gradient_).subspan(param.offset, param.size)))
      return fmt::format("the gradient by the param '{}' is not finite", param.name);
  return "the gradient or an update is too large";
}

Estimate Estimate::over(const Seeds &seeds, Objective &objective, const VectorXd &point) {
  Estimate mean{point, 0, VectorXd::Zero(point.size())};
  if (!point.allFinite())
    mean.loss = NAN;
  for (auto seed = seeds.begin(); seed != seeds.end() && !std::isnan(mean.loss); ++seed) {
    mean.loss += mean.losses.emplace_back(objective(point, *seed));
    mean.gradient += objective.gradient();
  }
  mean.loss /= static_cast<double>(seeds.size());
  mean.gradient /= static_cast<double>(seeds.size());
  return mean;
}

} // namespace ppl::detail
