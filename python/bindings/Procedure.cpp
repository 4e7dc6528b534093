// Compiled random functions, and the steps of Adam on torch's own memory, for pplc.pyro.

#include "JIT/Functions/Procedure.h"
#include "Algorithms/Particle.h"
#include "Bindings.h"

#include <cmath>

namespace ppl::python {

using detail::Procedure;

namespace {

/// The memory of a torch tensor of floats or doubles, which this keeps alive.
using Memory = nb::ndarray<nb::c_contig, nb::device::cpu>;

template <class Work>
void withNumbers(const Memory &memory, Work work) {
  if (memory.dtype() == nb::dtype<float>())
    work(static_cast<float *>(memory.data()));
  else if (memory.dtype() == nb::dtype<double>())
    work(static_cast<double *>(memory.data()));
  else
    throw Error(ErrorKind::Unsupported, "a param must hold 32-bit or 64-bit reals");
}

/// A param of Pyro's store, and its place among the arguments of a procedure.
struct Param {
  void read(const MutableVector &arguments) const {
    withNumbers(values, [&](auto *x) { std::copy_n(x, values.size(), arguments.data() + offset); });
  }

  Memory values;
  size_t offset;
};

/// A param with the state that torch's Adam or AdamW, or Pyro's ClippedAdam, keeps for it. A step
/// leaves both as that optimiser would have, so that it can be saved, scheduled and used again.
class Adam {
public:
  /// The moments have the param's size and dtype. ClippedAdam has no tensor for its count of steps.
  Adam(Param param, nb::dict group, nb::dict state, Memory means, Memory squares,
       const std::optional<Memory> &count)
      : param_(std::move(param)), group_(std::move(group)), state_(std::move(state)),
        means_(std::move(means)), squares_(std::move(squares)), count_(count.value_or(Memory())),
        isClipped_(!count) {}

  void step(const Vector &gradient) {
    double rate = setting("lr"), steps = 0, limit = HUGE_VAL, epsilon = setting("eps");
    if (isClipped_) {
      group_["lr"] = rate *= setting("lrd");
      limit = setting("clip_norm");
      steps = nb::cast<double>(state_["step"]) + 1;
      state_["step"] = static_cast<int64_t>(steps);
    } else {
      withNumbers(count_, [&](auto *count) { steps = ++*count; });
    }
    const auto [keep1, keep2] = nb::cast<std::pair<double, double>>(group_["betas"]);
    const double decay = setting("weight_decay"), root = std::sqrt(1 - std::pow(keep2, steps));
    const bool isDecoupled = decay != 0 && !isClipped_ && setting("decoupled_weight_decay") != 0;
    const double length = rate * root / (1 - std::pow(keep1, steps));
    // torch adds its epsilon after it has corrected the bias, and Pyro before.
    epsilon *= isClipped_ ? 1 : root;
    withNumbers(param_.values, [&]<class T>(T *x) {
      T *mean = static_cast<T *>(means_.data()), *square = static_cast<T *>(squares_.data());
      for (size_t i = 0, size = param_.values.size(); i < size; ++i) {
        const double slope = std::clamp(gradient.data()[param_.offset + i], -limit, limit) +
                             (isDecoupled ? 0 : decay * x[i]);
        mean[i] = keep1 * mean[i] + (1 - keep1) * slope;
        square[i] = keep2 * square[i] + (1 - keep2) * slope * slope;
        x[i] -= length * mean[i] / (std::sqrt(square[i]) + epsilon) +
                (isDecoupled ? rate * decay * x[i] : 0);
      }
    });
  }

private:
  double setting(const char *name) const { return nb::cast<double>(group_[name]); }

  Param param_;
  nb::dict group_, state_;
  Memory means_, squares_, count_;
  bool isClipped_;
};

} // namespace

void bindProcedure(nb::module_ &module) {
  using Declare = std::function<Tensor(const std::string &, const Shape &)>;
  using Body = std::function<Data(const Data &, Declare)>;
  using Function = const std::function<void(const Data &)> &;
  nb::class_<Procedure>(module, "Procedure")
      .def(
          "__init__",
          [](Procedure *self, const Body &body, const Data &data, bool differentiate) {
            auto run = [body](const Data &inputs, Procedure::Context &context) {
              return body(inputs, std::bind_front(&Procedure::Context::declare, &context));
            };
            new (self) Procedure(run, data, {.differentiate = differentiate});
          },
          withoutGil)
      .def_prop_ro("arguments", [](const Procedure &self) { return self.arguments().entries(); })
      .def_prop_ro("results", [](const Procedure &self) { return self.results().entries(); })
      .def(
          "__call__",
          [](const Procedure &self, const Vector &arguments, uint64_t seed,
             const MutableVector &results, const MutableVector &gradient) {
            const nb::gil_scoped_release release;
            return self(spanOf(arguments), seed, spanOf(results), spanOf(gradient));
          },
          nb::arg(), nb::arg(), nb::arg().noconvert(), nb::arg().noconvert());
  module.def("elbo", [](std::string_view name, int64_t particles, Function model, Function guide,
                        const Data &data) {
    const Loss loss =
        name == "enum" ? detail::enumElboOfSingleValues({.particles = particles, .strict = false})
                       : lossNamed(name, particles, false);
    return loss(model, guide, data).value;
  });

  nb::class_<Param>(module, "Param")
      .def(nb::init<Memory, size_t>(), nb::arg().noconvert(), nb::arg());
  nb::class_<Adam>(module, "Adam")
      .def(nb::init<Param, nb::dict, nb::dict, Memory, Memory, std::optional<Memory>>(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg().noconvert(), nb::arg().noconvert(),
           nb::arg().noconvert().none());
  module
      .def(
          "read_params",
          [](const std::vector<const Param *> &params, const MutableVector &arguments) {
            for (const Param *param : params)
              param->read(arguments);
          },
          nb::arg(), nb::arg().noconvert())
      .def("step_adams", [](const std::vector<Adam *> &optimisers, const Vector &gradient) {
        for (Adam *optimiser : optimisers)
          optimiser->step(gradient);
      });
}

} // namespace ppl::python
