// The primitives, plates, params and traces.

#include "Bindings.h"

namespace ppl::python {

namespace {

using MaybeInfer = std::optional<nb::typed<nb::dict, nb::str, nb::any>>;

Infer inferOf(const MaybeInfer &infer) { return infer ? toInfer(*infer) : Infer(); }

void bindPrimitives(nb::module_ &m) {
  using Name = const std::string &;
  m.def(
       "sample",
       [](Name name, const Distribution &fn, const MaybeValue &obs, const MaybeInfer &infer,
          std::string_view missing) {
         const auto gaps = choose<Missing>("missing", missing, {"refuse", "skip", "impute"});
         return obs ? observe(name, fn, *obs, {.infer = inferOf(infer), .missing = gaps})
                    : sample(name, fn, {.infer = inferOf(infer)});
       },
       "name"_a, "fn"_a, nb::kw_only(), "obs"_a = nb::none(), "infer"_a = nb::none(),
       "missing"_a = "refuse", atUserLine,
       "A random variable. A NaN in `obs` is an error, unless `missing` is 'skip' or 'impute'.")
      .def(
          "param",
          [](Name name, const std::optional<std::variant<std::function<Value()>, Value>> &init,
             const std::optional<Constraint> &constraint, std::optional<int64_t> eventDim) {
            const ParamOptions options{.constraint = constraint.value_or(real),
                                       .eventDim = eventDim};
            if (const auto *value = init ? std::get_if<Value>(&*init) : nullptr)
              return param(name, *value, options);
            return param(name, init ? std::function<Tensor()>(std::get<0>(*init)) : nullptr,
                         options);
          },
          "name"_a, "init_tensor"_a = nb::none(), "constraint"_a = nb::none(),
          "event_dim"_a = nb::none(), atUserLine,
          "The value of a learnable parameter in the current store.")
      .def(
          "factor", [](Name name, const Value &term) { factor(name, term); }, "name"_a,
          "log_factor"_a, atUserLine, "Adds a term to the log density.")
      .def(
          "deterministic",
          [](Name name, const Value &value, std::optional<int64_t> eventDim) {
            return deterministic(name, value, {.eventDim = eventDim});
          },
          "name"_a, "value"_a, "event_dim"_a = nb::none(), atUserLine,
          "Records a value as a site, and returns it.")
      .def(
          "subsample",
          [](const Value &data, int64_t eventDim) { return subsample(data, eventDim); }, "data"_a,
          "event_dim"_a, atUserLine,
          "The part of `data` that the plates round the call have chosen.");
}

/// Keeps a sequential plate installed for one iteration at a time.
struct PlateLoop {
  std::optional<int64_t> next() {
    if (std::exchange(hasBegun, true))
      ++position;
    return position == std::default_sentinel ? std::nullopt : std::optional(*position);
  }

  Plate::Iterator position;
  bool hasBegun = false;
};

void bindPlates(nb::module_ &m) {
  nb::class_<CondIndepStackFrame>(m, "CondIndepStackFrame", "One plate round a site.")
      .def_ro("name", &CondIndepStackFrame::name)
      .def_ro("dim", &CondIndepStackFrame::dim)
      .def_ro("size", &CondIndepStackFrame::size)
      .def_ro("full_size", &CondIndepStackFrame::fullSize)
      .def_ro("counter", &CondIndepStackFrame::counter)
      .def_prop_ro("vectorized", &CondIndepStackFrame::vectorized);
  nb::class_<PlateLoop>(m, "PlateLoop").def("next", &PlateLoop::next, atUserLine);
  nb::class_<Plate>(m, "Plate")
      .def(
          "__init__",
          [](Plate *self, const std::string &name, const Size &size,
             const std::optional<Size> &count, const MaybeValue &indices,
             std::optional<int64_t> dim) {
            new (self) Plate(
                plate(name, size,
                      {.dim = dim, .subsample = orUndefined(indices), .subsampleSize = count}));
          },
          "name"_a, "size"_a, "subsample_size"_a = nb::none(), "subsample"_a = nb::none(),
          "dim"_a = nb::none(), atUserLine)
      .def_prop_ro("indices", [](const Plate &self) { return self.indices(); })
      .def("loop", [](const Plate &self) { return PlateLoop{self.begin()}; }, atUserLine);
}

void bindParams(nb::module_ &m) {
  using Name = const std::string &;
  nb::class_<ParamStore>(m, "ParamStore", "The values behind `param`.")
      .def(
          "__getitem__", [](const ParamStore &store, Name name) { return store[name]; }, atUserLine)
      .def(
          "__setitem__",
          [](ParamStore &store, Name name, const Value &value) { store.set(name, value); },
          atUserLine)
      .def("__contains__", &ParamStore::contains)
      .def("__len__", &ParamStore::size)
      .def("keys", &ParamStore::names)
      .def("clear", &ParamStore::clear)
      .def("save", &ParamStore::save, "path"_a)
      .def(
          "load",
          [](ParamStore &store, const std::filesystem::path &path) {
            store = ParamStore::load(path);
          },
          "path"_a);
  m.def("get_param_store", ParamStore::current, nb::rv_policy::reference, atUserLine);
}

} // namespace

void bindSites(nb::module_ &module) {
  bindPrimitives(module);
  bindPlates(module);
  bindParams(module);

  using Site = nb::typed<nb::dict, nb::str, nb::any>;
  nb::class_<Trace>(module, "Trace", "The sites of one run of a model, in order.")
      .def_prop_ro("nodes",
                   [](const Trace &trace) {
                     nb::typed<nb::dict, nb::str, Site> nodes;
                     for (const Message &site : trace)
                       nodes[nb::cast(site.name)] = toDict(site);
                     return nodes;
                   })
      .def(
          "__getitem__",
          [](const Trace &trace, const std::string &name) { return Site(toDict(trace[name])); },
          atUserLine)
      .def("__contains__", &Trace::contains)
      .def(
          "log_prob",
          [](const Trace &trace, const std::string &name) { return trace.logProb(name); }, "name"_a,
          atUserLine)
      .def(
          "log_prob_sum", [](const Trace &trace) { return trace.logProbSum(); }, atUserLine)
      .def(
          "stacked",
          [](const Trace &trace, const std::string &name) { return trace.stacked(name); }, "name"_a,
          atUserLine, "The values of a site inside a scan, along a first axis of steps.")
      .def("format_shapes", [](const Trace &trace) { return trace.formatShapes(); });
}

} // namespace ppl::python
