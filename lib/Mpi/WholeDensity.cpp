#include "Mpi/WholeDensity.h"

#include "Mpi/ChainGroups.h"

namespace ppl::detail {

namespace {

/// Another transport, whose gradient is known to cost more.
class DearerTransport final : public Transport {
public:
  DearerTransport(const Transport &inner, double surcharge)
      : inner_(inner), surcharge_(surcharge) {}

  const TransportLayout &layout() const override { return inner_.layout(); }
  double logDensity(const double *inputs, double *gradient) const override {
    return inner_.logDensity(inputs, gradient);
  }
  double restore(const double *inputs, double *q) const override {
    return inner_.restore(inputs, q);
  }
  void survey(const double *inputs, double *outputs) const override {
    inner_.survey(inputs, outputs);
  }
  double gradientCost() const override { return inner_.gradientCost() + surcharge_; }

private:
  const Transport &inner_;
  double surcharge_;
};

/// The options that change which density a program has, and the threads of its gradient.
struct Recipe {
  bool freeParams, jacobian, unconstrained;
  int threads;
};

CompiledModel compileBy(const Leadership &whole, const Recipe &recipe) {
  return compile(whole.program, whole.data,
                 {.freeParams = recipe.freeParams,
                  .jacobian = recipe.jacobian,
                  .strict = false,
                  .threads = recipe.threads,
                  .unconstrained = recipe.unconstrained});
}

} // namespace

WholeDensity::WholeDensity(const Leadership &whole, CompiledModel model)
    : whole_(whole), model_(std::move(model)) {}

WholeDensity::WholeDensity(const Leadership &whole, Packet recipe)
    : WholeDensity(whole, compileBy(whole, recipe.take<Recipe>())) {}

AxisLabels WholeDensity::labels() const {
  return whole_.rows ? whole_.description.labels : model_.labels();
}

FitRecord WholeDensity::record() const {
  return whole_.rows ? whole_.description.record : model_.record();
}

void WholeDensity::requireFinite(std::span<const double> q) const {
  try {
    model_.requireFinite(q);
  } catch (const Error &error) {
    // The rest of the model comes before the rows, so a fault of its own explains theirs too.
    if (whole_.rows && (error.site().empty() || error.site() == whole_.rows->name() ||
                        error.cause().find(whole_.rows->name()) != std::string::npos)) {
      model_.logDensity(q);
      whole_.rows->explain();
    }
    throw;
  }
}

const Transport *WholeDensity::transport() const {
  std::call_once(hasTransport_, [&] {
    if (const Transport *inner = model_.transport())
      transport_ = std::make_unique<DearerTransport>(*inner, costOfRows());
  });
  return transport_.get();
}

void WholeDensity::sample(Run &run) const {
  const CompileOptions &options = model_.options();
  const Recipe recipe{options.freeParams, options.jacobian, options.unconstrained, options.threads};
  // The chains of one group would only wait for each other's rows.
  spreadChains(whole_.leaders, run, Packet::of(recipe), whole_.rows ? 1 : +run.options().threads);
}

} // namespace ppl::detail
