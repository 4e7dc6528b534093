#include "Inference/Runs/Fingerprint.h"

#include "Model/FitFacts.h"
#include "Tensor/Random/Philox.h"

#include <fmt/format.h>

#include <cmath>

namespace ppl::detail {
namespace {

/// FNV-1a. The result is stored, so it must not depend on the standard library.
uint64_t hashOf(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (unsigned char byte : text)
    hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

} // namespace

Fingerprint Fingerprint::of(const Density &density, const FitRecord &record,
                            std::span<const double> point, const Data &sites) {
  Fingerprint print{.point = {point.begin(), point.end()}};
  Philox weights(0);
  auto add = [&](size_t which, std::span<const double> numbers) {
    for (double number : numbers)
      if (const double term = (1 + weights.uniform()) * number; std::abs(term) < 1e290) {
        print.sums[which] += term;
        print.sizes[which] += std::abs(term);
      }
  };
  std::vector<double> gradient(point.size());
  print.sums[0] = density.logDensity(point, gradient);
  add(1, gradient);
  // The terms of the log density or of the gradient may cancel, but seldom both, so share a scale.
  print.sizes[0] = print.sizes[1] = std::abs(print.sums[0]) + print.sizes[1] + 1;

  std::string layout = std::to_string(point.size());
  for (const std::string &name : sites.keys()) {
    const Tensor value = sites.given(name);
    layout += fmt::format("\n{} {} {}", name, static_cast<int>(value.dtype()),
                          fmt::join(value.shape().peek(), " "));
    add(2, value.toVector());
  }
  for (const auto &[place, labels] : density.labels())
    layout += fmt::format("\n{} {} {}", place.first, place.second, fmt::join(labels, "\t"));
  print.layout = hashOf(layout);
  // A sum of hashes, so that neither the keys nor their order count.
  for (const FitFacts::Entry &entry : FitFacts::of(record).entries)
    print.data += hashOf(entry.digest);
  return print;
}

std::optional<std::string> Fingerprint::differenceFrom(const Fingerprint &other) const {
  // The sites' sum has a looser tolerance, as a value may be a small difference of large numbers.
  constexpr std::array rounding = {1e-12, 1e-12, 1e-10};
  if (layout != other.layout)
    return "its sites have other names, shapes or labels";
  if (data != other.data && data != 0 && other.data != 0)
    return "its data differs";
  for (size_t i = 0; i < sums.size(); ++i)
    if (!(std::abs(sums[i] - other.sums[i]) <= rounding[i] * sizes[i]))
      return std::array{"its log density differs", "its gradient differs",
                        "the values of its sites differ"}[i];
  return {};
}

} // namespace ppl::detail
