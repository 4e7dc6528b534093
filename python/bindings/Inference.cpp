// Compiling, and the long work. pplc/_inference.py has the defaults, and runs it as jobs.

#include "Bindings.h"

#include <mutex>

namespace ppl::python {

namespace {

using Function = std::function<void(const Data &)>;
using Path = const std::filesystem::path &;

/// Lets one thread watch and stop the work of another.
class Monitor {
public:
  ProgressCallback callback() {
    return [this](const Progress &progress) {
      const std::scoped_lock lock(mutex_);
      chains_[progress.chain] = progress;
    };
  }
  /// The latest of each chain that has begun.
  std::map<int, Progress> chains() {
    const std::scoped_lock lock(mutex_);
    return chains_;
  }

  std::stop_source stopSource;

private:
  std::mutex mutex_;
  std::map<int, Progress> chains_;
};

/// A density that Python computes.
class PythonDensity final : public Density {
public:
  using Evaluate = std::function<std::pair<double, Value>(Tensor)>;

  PythonDensity(size_t dimension, Evaluate evaluate)
      : dimension_(dimension), evaluate_(std::move(evaluate)) {}

  size_t dimension() const override { return dimension_; }
  double logDensity(std::span<const double> q, std::span<double> gradient) const override {
    const auto [value, slopes] = evaluate_(tensor(q));
    std::ranges::copy(reshape(slopes, {dimension_}).toVector(), gradient.begin());
    return value;
  }
  /// A call of an interpreted model takes about a millisecond.
  double gradientCost() const override { return 3e6; }

private:
  size_t dimension_;
  Evaluate evaluate_;
};

void bindModels(nb::module_ &m) {
  nb::class_<Density>(m, "Density")
      .def_prop_ro("dimension", &Density::dimension)
      .def(
          "log_density_and_gradient",
          [](const Density &self, const Vector &q) {
            std::vector<double> gradient(self.dimension());
            const double value = self.logDensity(spanOf(q), gradient);
            return std::pair(value, toArray(tensor(gradient)));
          },
          "point"_a, "At a flat vector of unconstrained coordinates.");
  nb::class_<PythonDensity, Density>(m, "PythonDensity")
      .def(nb::init<size_t, PythonDensity::Evaluate>());

  using M = const CompiledModel &;
  nb::class_<CompiledModel, Density>(m, "CompiledModel")
      .def(
          "__init__",
          [](CompiledModel *self, const Function &model, const Data &data, bool strict,
             int threads) {
            new (self) CompiledModel(compile(model, data, {.strict = strict, .threads = threads}));
          },
          withoutGil)
      .def("bind", &CompiledModel::bind, withoutGil)
      .def_prop_ro("layout", [](M self) { return self.layout().entries(); })
      .def("constrain", [](M self, const Vector &q) { return self.constrain(spanOf(q)); })
      .def("unconstrain",
           [](M self, const Data &values) { return toArray(tensor(self.unconstrain(values))); })
      .def("to_mlir", [](M self) { return self.program().str(); })
      .def(
          "export",
          [](M self, Path path, const std::string &cpu) {
            return exportLibrary(self, path, {.cpu = cpu}).limits;
          },
          withoutGil);
}

void bindGuides(nb::module_ &m) {
  nb::class_<AutoGuide>(m, "AutoGuide")
      .def(
          "__init__",
          [](AutoGuide *self, std::string_view kind, const Function &model, const Data &data,
             const Data &start, double scale, std::optional<int64_t> rank) {
            const AutoGuideOptions options{
                .init = {.values = start}, .initScale = scale, .rank = rank};
            switch (positionOf("kind", kind, {"delta", "normal", "multivariate", "low_rank"})) {
            case 0:
              return static_cast<void>(new (self) AutoGuide(AutoDelta(model, data, options)));
            case 1:
              return static_cast<void>(new (self) AutoGuide(AutoNormal(model, data, options)));
            case 2:
              return static_cast<void>(new (self)
                                           AutoGuide(AutoMultivariateNormal(model, data, options)));
            default:
              new (self) AutoGuide(AutoLowRankMultivariateNormal(model, data, options));
            }
          },
          "kind"_a, "model"_a, "data"_a, "start"_a, "scale"_a, "rank"_a.none(), withoutGil)
      .def(
          "__call__", [](const AutoGuide &self, const Data &data) { self(data); }, atUserLine)
      .def("median", [](const AutoGuide &self,
                        const ParamStore &store) { return toArrays(self.median(store)); })
      .def("quantiles",
           [](const AutoGuide &self, const ParamStore &store, const std::vector<double> &levels) {
             return toArrays(self.quantiles(store, levels));
           });
}

void bindAlgorithms(nb::module_ &m) {
  m.def(
      "nuts",
      [](Monitor &monitor, const Density &density, int chains, int64_t draws, int64_t warmup,
         uint64_t seed, const std::vector<Data> &starts, const std::vector<std::string> &keep,
         double targetAccept, int maxTreeDepth, std::string_view metric, int threads, bool plain,
         bool drawSummedOut, int64_t thin) {
        NutsOptions options{.chains = chains,
                            .draws = draws,
                            .drawSummedOut = drawSummedOut,
                            .keep = keep,
                            .maxTreeDepth = maxTreeDepth,
                            .metric =
                                choose<Metric>("metric", metric, {"diagonal", "dense", "auto"}),
                            .plain = plain,
                            .progress = monitor.callback(),
                            .seed = seed,
                            .stopToken = monitor.stopSource.get_token(),
                            .targetAccept = targetAccept,
                            .thin = thin,
                            .threads = threads,
                            .warmup = warmup};
        for (const Data &values : starts)
          options.inits.push_back({.values = values});
        return nuts(density, options);
      },
      "monitor"_a, "density"_a, "chains"_a, "draws"_a, "warmup"_a, "seed"_a, "starts"_a, "keep"_a,
      "target_accept"_a, "max_tree_depth"_a, "metric"_a, "threads"_a, "plain"_a = false,
      "draw_summed_out"_a = false, "thin"_a = 1, withoutGil);

  m.def(
      "resume",
      [](Monitor &monitor, const Density &density, const Draws &earlier,
         std::optional<int64_t> draws, int threads) {
        return resume(density, earlier,
                      {.draws = draws,
                       .progress = monitor.callback(),
                       .stopToken = monitor.stopSource.get_token(),
                       .threads = threads});
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), withoutGil);

  m.def(
      "svi",
      [](Monitor &monitor, const Function &model, const Function &guide, const Data &data,
         std::string_view loss, int64_t particles, std::optional<int64_t> steps,
         std::optional<double> rate, uint64_t seed) {
        return svi(model, guide, data, ParamStore::current(),
                   {.learningRate = rate.value_or(notSet),
                    .loss = lossNamed(loss, particles, true),
                    .progress = monitor.callback(),
                    .seed = seed,
                    .steps = steps.value_or(untilConverged),
                    .stopToken = monitor.stopSource.get_token()});
      },
      "monitor"_a, "model"_a, "guide"_a, "data"_a, "loss"_a, "particles"_a, "steps"_a.none(),
      "learning_rate"_a.none(), "seed"_a, withoutGil);

  m.def(
      "draw_from_guide",
      [](Monitor &monitor, const Function &model, const Function &guide, const Data &data,
         int64_t draws, uint64_t seed) {
        return drawFromGuide(model, guide, data, ParamStore::current(),
                             {.draws = draws,
                              .progress = monitor.callback(),
                              .seed = seed,
                              .stopToken = monitor.stopSource.get_token()});
      },
      withoutGil);

  m.def(
      "predict",
      [](Monitor &monitor, const Function &model, const std::optional<Draws> &draws,
         const Data &data, int64_t count, bool logLikelihood,
         const std::vector<std::string> &resample, bool sameRows, uint64_t seed, bool strict) {
        const PredictOptions options{.draws = count,
                                     .logLikelihood = logLikelihood,
                                     .progress = monitor.callback(),
                                     .resample = resample,
                                     .sameRows = sameRows,
                                     .seed = seed,
                                     .stopToken = monitor.stopSource.get_token(),
                                     .strict = strict};
        return draws ? predict(model, *draws, data, options) : predict(model, data, options);
      },
      "monitor"_a, "model"_a, "draws"_a.none(), "data"_a, "count"_a, "log_likelihood"_a,
      "resample"_a, "same_rows"_a, "seed"_a, "strict"_a, withoutGil);

  m.def(
      "loo",
      [](const Function &model, const Draws &draws, const Data &data,
         const std::vector<std::string> &sites,
         bool strict) { return loo(model, draws, data, {.sites = sites, .strict = strict}); },
      withoutGil);
}

} // namespace

Loss lossNamed(std::string_view name, int64_t particles, bool strict) {
  const ElboOptions options{.particles = particles, .strict = strict};
  switch (positionOf("loss", name,
                     {"trace", "mean_field", "enum", "graph", "graph_without_baselines"})) {
  case 0:
    return traceElbo(options);
  case 1:
    return traceMeanFieldElbo(options);
  case 2:
    return traceEnumElbo(options);
  case 3:
    return traceGraphElbo({.particles = particles, .strict = strict});
  default:
    return traceGraphElbo({.baseline = Baseline::None, .particles = particles, .strict = strict});
  }
}

void bindInference(nb::module_ &module) {
  nb::class_<Progress>(module, "Progress")
      .def_ro("divergences", &Progress::divergences)
      .def_ro("done", &Progress::done)
      .def_ro("total", &Progress::total)
      .def_ro("value", &Progress::value);
  nb::class_<Monitor>(module, "Monitor")
      .def(nb::init<>())
      .def("chains", &Monitor::chains)
      .def("stop", [](Monitor &self) { self.stopSource.request_stop(); });
  nb::class_<Layout::Entry>(module, "LayoutEntry", "Where a site lies in a flat vector.")
      .def_ro("name", &Layout::Entry::name)
      .def_ro("shape", &Layout::Entry::shape)
      .def_ro("offset", &Layout::Entry::offset)
      .def_ro("size", &Layout::Entry::size);
  bindModels(module);
  bindGuides(module);
  bindAlgorithms(module);
}

} // namespace ppl::python
