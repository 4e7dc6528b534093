#include "Runtime/Instance.h"

#include "Model/Processor.h"
#include "Runtime/EmptyArrays.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace ppl::runtime {

using namespace detail;

static void requireProcessor(const Image &image) {
  std::string missing;
  for (const auto &[name, isUsable] : cpuFeatures())
    if (!isUsable && std::ranges::count(image.features, name) > 0)
      missing += (missing.empty() ? "" : ", ") + name;
  if (!missing.empty())
    throw Error(ErrorKind::Unsupported,
                fmt::format("the model was exported for the processor {}, but this machine lacks "
                            "{}; export it again for an older one, with --cpu",
                            image.cpu, missing));
}

Instance::Choice Instance::choose(const Image &image, const Data &data) {
  requireProcessor(image);
  for (auto variant = image.variants.begin();; ++variant) {
    const auto &[without, with] = variant->kernels;
    std::optional<Error> first;
    EmptyArrays readings(data, with.binder, image.variants.front().kernels[true].binder);
    while (const std::optional<Data> shaped = readings.next()) {
      try {
        return {*variant, {without.binder.admit(*shaped), with.binder.admit(*shaped)}};
      } catch (const Error &error) {
        first = first.value_or(error);
      }
    }
    if (variant + 1 != image.variants.end())
      continue;
    if (first->kind() != ErrorKind::MissingKey && first->kind() != ErrorKind::BadData)
      for (const std::string &limit : image.limits)
        first->addNote("In this library, " + limit);
    throw *first;
  }
}

Instance::Instance(const Image &image, const EvalFunction *code, const Data &given)
    : code_(code), choice_(choose(image, given)), withJacobian_(bind(true)),
      maps_(choice_.variant.sites, data()), coordinates_(maps_.layout()) {
  const Layout generated = maps_.generatedLayout(data());
  for (Layout layout : {maps_.latentLayout(), maps_.valueLayout(data())}) {
    values_.emplace_back(layouts_.emplace_back(layout));
    for (const Layout::Entry &entry : generated)
      layout.append(entry.name, entry.shape);
    values_.emplace_back(layouts_.emplace_back(layout));
  }
}

std::unique_ptr<BoundKernel> Instance::bind(bool jacobian) const {
  const Image::Kernel &kernel = choice_.variant.kernels[jacobian];
  return kernel.binder.bind(code_[kernel.code], choice_.data[jacobian]);
}

const BoundKernel &Instance::kernel(bool jacobian) const {
  if (jacobian)
    return *withJacobian_;
  std::scoped_lock lock(mutex_);
  if (!withoutJacobian_)
    withoutJacobian_ = bind(false);
  return *withoutJacobian_;
}

double Instance::logDensity(bool jacobian, const double *point, double *gradient) const {
  const int size = coordinates_.size();
  std::less<const double *> before;
  double value = 0;
  if (coordinates_.isInOrder() &&
      !(before(point, gradient + size) && before(gradient, point + size))) {
    value = kernel(jacobian)(point, gradient);
  } else {
    std::vector<double> packed(size);
    value = kernel(jacobian)(coordinates_.read(point).data(), packed.data());
    coordinates_.write(packed, gradient);
  }
  if (!std::isfinite(value))
    std::fill_n(gradient, size, NAN);
  return value;
}

void Instance::constrain(bool deterministic, Philox *engine, const double *point,
                         double *out) const {
  const std::vector<double> q = coordinates_.read(point);
  Data all = maps_.constrain(q, data(), deterministic);
  if (engine)
    all.merge(maps_.generate(q, data(), *engine));
  const size_t choice = 2 * deterministic + (engine != nullptr);
  values_[choice].write(layouts_[choice].pack(all), out);
}

void Instance::unconstrain(const double *values, double *point) const {
  unconstrain(maps_.latentLayout().unpack(values_.front().read(values)), point);
}

void Instance::unconstrain(const Data &values, double *point) const {
  coordinates_.write(maps_.unconstrain(values, data()), point);
}

void Instance::initialize(const Start &start, Philox &engine, double *point) const {
  if (!(start.radius >= 0) || std::isinf(start.radius) || start.tries < 1)
    throw Error(ErrorKind::BadUsage,
                fmt::format("a start needs a finite radius of 0 or more and at least one try, but "
                            "they are {} and {}",
                            start.radius, start.tries));
  std::vector<double> packed(coordinates_.size()), gradient(packed.size());
  auto isFinite = [](double x) { return std::isfinite(x); };
  std::string reason;
  for (int tries = 0; tries < start.tries; ++tries) {
    std::ranges::generate(packed, [&] { return start.radius * (2 * engine.uniform() - 1); });
    try {
      if (!start.values.empty())
        packed = maps_.unconstrain(
            maps_.constrain(packed, data(), /*deterministic=*/false).merge(start.values), data());
    } catch (const Error &error) {
      // A given value may be outside a support that depends on the drawn sites, so try again.
      if (error.kind() != ErrorKind::BadObservation)
        throw;
      reason = error.what();
      continue;
    }
    const double value = kernel(start.jacobian)(packed.data(), gradient.data());
    if (isFinite(value) && std::ranges::all_of(gradient, isFinite))
      return coordinates_.write(packed, point);
    reason = isFinite(value) ? "the gradient is not finite"
                             : fmt::format("the log density is {}", value);
  }
  throw Error(ErrorKind::BadStart,
              fmt::format("no start was found in {} tries; in the last, {}", start.tries, reason));
}

} // namespace ppl::runtime
