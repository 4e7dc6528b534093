// Distributions, constraints and transforms, which are all made by name, as an IR file makes them.

#include "Bindings.h"
#include "Distributions/Registry.h"

namespace ppl::python {

namespace {

/// An argument that is None is left out.
Description describe(const std::string &name, const nb::kwargs &arguments) {
  Description description{name};
  for (const auto &[key, value] : arguments) {
    if (value.is_none())
      continue;
    auto &given = description.arguments.emplace_back(nb::cast<std::string>(key)).value;
    if (nb::isinstance<Distribution>(value))
      given = nb::cast<Distribution>(value);
    else if (nb::isinstance<Constraint>(value))
      given = nb::cast<Constraint>(value);
    else if (nb::isinstance<Transform>(value))
      given = nb::cast<Transform>(value);
    else if (description.arguments.back().name.ends_with("_shape"))
      given = nb::cast<Shape>(value);
    else if (PyLong_CheckExact(value.ptr()))
      given = nb::cast<int64_t>(value);
    else
      given = toTensor(value);
  }
  return description;
}

template <class T, T (*Make)(const Description &)>
nb::class_<T> bindDescribed(nb::module_ &module, const char *name, const char *help) {
  return nb::class_<T>(module, name, help)
      .def(
          "__init__",
          [](T *self, const std::string &kind, const nb::kwargs &arguments) {
            new (self) T(Make(describe(kind, arguments)));
          },
          atUserLine)
      .def_prop_ro("name", [](const T &self) { return self.describe().name; })
      .def_prop_ro(
          "arguments",
          [](const T &self) {
            nb::typed<nb::dict, nb::str, nb::any> arguments;
            for (const Argument &argument : self.describe().arguments)
              arguments[argument.name.c_str()] = nb::cast(argument.value, nb::rv_policy::copy);
            return arguments;
          },
          "What it was made from, by name.")
      .def("__repr__", [](nb::handle self) {
        return nb::str("{}({})").format(self.attr("name"), self.attr("arguments"));
      });
}

/// Adds a method that takes one tensor.
template <class T>
void method(nb::class_<T> &type, const char *name, Tensor (T::*function)(const Operand &) const) {
  type.def(
      name, [function](const T &self, const Value &x) { return (self.*function)(x); }, "value"_a,
      atUserLine);
}

} // namespace

void bindDistributions(nb::module_ &module) {
  auto constraint =
      bindDescribed<Constraint, detail::makeConstraint>(module, "Constraint", "A set of values.");
  constraint.def_prop_ro("event_dim", &Constraint::eventRank)
      .def_prop_ro("is_discrete", &Constraint::isDiscrete);
  method(constraint, "check", &Constraint::check);

  auto transform = bindDescribed<Transform, detail::makeTransform>(module, "Transform",
                                                                   "A differentiable bijection.");
  method(transform, "__call__", &Transform::forward);
  method(transform, "inv", &Transform::inverse);
  method(transform, "log_abs_det_jacobian", &Transform::logDetJacobian);

  using D = const Distribution &;
  auto distribution = bindDescribed<Distribution, detail::makeDistribution>(
      module, "Distribution", "A batch of independent distributions over events.");
  distribution.def_prop_ro("batch_shape", [](D self) { return self.batchShape(); })
      .def_prop_ro("event_shape", [](D self) { return self.eventShape(); })
      .def_prop_ro("support", &Distribution::support)
      .def_prop_ro("has_rsample", &Distribution::hasRsample)
      .def_prop_ro("has_enumerate_support", &Distribution::hasEnumerateSupport)
      .def(
          "log_prob", [](D self, const Value &x) { return self.logProb(x); }, "value"_a, atUserLine)
      .def(
          "sample", [](D self, const Shape &shape) { return self.sample(shape); },
          "sample_shape"_a = nb::tuple(), atUserLine)
      .def(
          "rsample", [](D self, const Shape &shape) { return self.rsample(shape); },
          "sample_shape"_a = nb::tuple(), atUserLine)
      .def("enumerate_support", &Distribution::enumerateSupport, "expand"_a = true, atUserLine)
      .def("expand", &Distribution::expand, "batch_shape"_a, atUserLine)
      .def("expand_by", &Distribution::expandBy, "sample_shape"_a, atUserLine)
      .def("to_event", &Distribution::toEvent, "dims"_a = nb::none(), atUserLine)
      .def(
          "mask", [](D self, const Value &keep) { return self.mask(keep); }, "mask"_a, atUserLine)
      .def("with_support", &Distribution::withSupport, "support"_a, atUserLine);
  method(distribution, "cdf", &Distribution::cdf);
  method(distribution, "icdf", &Distribution::icdf);
  method(distribution, "log_cdf", &Distribution::logCdf);
  method(distribution, "log_survival", &Distribution::logSurvival);

  module.def("distribution_names", detail::distributionNames)
      .def("set_rng_seed", setRngSeed, "seed"_a, "Starts this thread's draws afresh.");
}

} // namespace ppl::python
