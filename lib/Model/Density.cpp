#include "ppl/Model/Density.h"

#include "Tensor/Random/Philox.h"
#include "ppl/Model/Layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace ppl {

Data Density::constrainRows(const Tensor &points) const { return {{"q", points}}; }

Data Density::drawSummedOut(std::span<const double>, uint64_t) const { return {}; }

AxisLabels Density::labels() const { return {}; }

FitRecord Density::record() const { return {}; }

bool Density::hasJacobian() const { return true; }

std::vector<double> Density::startingPoint(const Init &init, uint64_t seed) const {
  if (!(init.radius >= 0) || std::isinf(init.radius))
    throw Error(ErrorKind::BadUsage,
                fmt::format("the radius of the start is {}, but must be finite and not negative",
                            init.radius));
  for (const std::string &name : init.values.keys())
    if (name != "q")
      throw Error(ErrorKind::UnknownSite,
                  "the start has a value for '" + name + "', but the density's one site is 'q'");
  if (!init.values.empty()) {
    Layout layout;
    layout.append("q", {static_cast<int64_t>(dimension())});
    return layout.pack(init.values);
  }
  detail::Philox engine(seed);
  std::vector<double> q(dimension());
  std::ranges::generate(q, [&] { return init.radius * (2 * engine.uniform() - 1); });
  return q;
}

void Density::requireFinite(std::span<const double> q) const {
  std::vector<double> gradient(dimension());
  if (double value = logDensity(q, gradient); !std::isfinite(value))
    throw Error(ErrorKind::BadStart, fmt::format("the log density is {}", value));
  for (size_t i = 0; i < gradient.size(); ++i)
    if (!std::isfinite(gradient[i]))
      throw Error(ErrorKind::BadStart,
                  fmt::format("the gradient is {} at element [{}]", gradient[i], i));
}

double Density::hessianProduct(std::span<const double>, std::span<const double>,
                               std::span<double>) const {
  throw Error(ErrorKind::Unsupported,
              "the density has no second derivatives, since it does not override hessianProduct()");
}

double Density::gradientCost() const { return 1000 + 100 * static_cast<double>(dimension()); }

const detail::Transport *Density::transport() const { return nullptr; }

} // namespace ppl
