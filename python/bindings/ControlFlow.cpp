// Loops, branches and solvers, on lists of tensors. pplc/_control.py takes other structures.

#include "Bindings.h"

namespace ppl::python {

namespace {

using Tensors = std::vector<Tensor>;
using Values = std::vector<Value>;
using V = const Value &;

/// A function that returns tensors, from one that returns anything like them.
template <class... Args>
std::function<Tensors(Args...)> givingTensors(const std::function<Values(Args...)> &function) {
  return [function](Args... args) { return toTensors(function(args...)); };
}

void bindLoops(nb::module_ &m) {
  using Step = std::function<std::pair<Values, Values>(const Tensors &, const Tensor &)>;
  using Next = std::function<Values(const Tensors &)>;
  using Branch = const std::function<Values()> &;
  using Reduced = const std::function<Value(const Tensors &)> &;
  using Back = std::function<Values(const Tensors &, const Tensor &, const Tensor &)>;
  m.def(
       "scan",
       [](const Size &length, const Values &init, const Step &body, int64_t history) {
         auto step = [&](const Tensors &carry, const Tensor &t) {
           const auto [next, outputs] = body(carry, t);
           return detail::ScanStep{toTensors(next), toTensors(outputs)};
         };
         auto [last, stacked] = detail::scan(length, toTensors(init), step, {history}, {});
         return std::pair(last, stacked);
       },
       atUserLine)
      .def(
          "while_loop",
          [](const Size &limit, const Values &init, Reduced goesOn, const Next &body) {
            return whileLoop(limit, toTensors(init), goesOn, givingTensors(body));
          },
          atUserLine)
      .def(
          "cond",
          [](V predicate, Branch ifTrue, Branch ifFalse) {
            return cond(predicate, givingTensors(ifTrue), givingTensors(ifFalse));
          },
          atUserLine)
      .def(
          "with_gradient",
          [](const Values &arguments, Reduced function, const Back &pullback) {
            return withGradient(toTensors(arguments), function, givingTensors(pullback));
          },
          "arguments"_a, "function"_a, "pullback"_a, atUserLine,
          "`function(arguments)`, whose gradients by the arguments are `pullback(arguments, value, "
          "gradient)`.");
}

void bindSolvers(nb::module_ &m) {
  using Maybe = const MaybeValue &;
  nb::class_<OdeEvents>(m, "OdeEvents", "A table of doses and resets.")
      .def(
          "__init__",
          [](OdeEvents *self, V time, V amount, V component, Maybe duration, Maybe reset,
             Maybe subject) {
            new (self) OdeEvents{.amount = amount,
                                 .component = component,
                                 .duration = orUndefined(duration),
                                 .reset = orUndefined(reset),
                                 .subject = orUndefined(subject),
                                 .time = time};
          },
          "time"_a, "amount"_a = 0.0, "component"_a = 0, "duration"_a = nb::none(),
          "reset"_a = nb::none(), "subject"_a = nb::none());

  using Slope = std::function<Values(const Tensor &, const Tensors &)>;
  m.def(
      "odeint",
      [](const Slope &slope, const Values &initial, V times, V start, Maybe subject,
         const std::optional<OdeEvents> &events, std::string_view method, double tolerance,
         Maybe absolute, int64_t maxSteps) {
        return odeint(
            givingTensors(slope), toTensors(initial), times,
            {.absoluteTolerance = orUndefined(absolute),
             .events = events.value_or(OdeEvents()),
             .maxSteps = maxSteps,
             .method = choose<OdeMethod>("method", method, {"explicit", "stiff", "linear"}),
             .start = start,
             .subject = orUndefined(subject),
             .tolerance = tolerance});
      },
      "slope"_a, "initial"_a, "times"_a, "start"_a, "subject"_a.none(), "events"_a.none(),
      "method"_a, "tolerance"_a, "absolute_tolerance"_a.none(), "max_steps"_a, atUserLine);

  using Function = const std::function<Value(const Tensor &)> &;
  m.def(
       "solve_root",
       [](Function function, V guess, double tolerance, int64_t maxSteps) {
         return solveRoot(function, guess, {.maxSteps = maxSteps, .tolerance = tolerance});
       },
       "function"_a, "guess"_a, "tolerance"_a = RootOptions().tolerance,
       "max_steps"_a = int64_t{RootOptions().maxSteps}, atUserLine,
       "An x near `guess` at which `function(x)` is zero.")
      .def(
          "integrate",
          [](Function function, V lower, V upper, double tolerance, int64_t maxSteps) {
            return integrate(function, lower, upper,
                             {.maxSteps = maxSteps, .tolerance = tolerance});
          },
          "function"_a, "lower"_a, "upper"_a, "tolerance"_a = IntegralOptions().tolerance,
          "max_steps"_a = int64_t{IntegralOptions().maxSteps}, atUserLine,
          "The integral of a function that works element by element.");
}

} // namespace

void bindControlFlow(nb::module_ &module) {
  bindLoops(module);
  bindSolvers(module);
}

} // namespace ppl::python
