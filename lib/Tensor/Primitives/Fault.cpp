#include "Tensor/Primitives/Fault.h"

#include "Tensor/Primitives/Rules.h"

#include <fmt/core.h>

namespace ppl::detail {

using namespace rules;

namespace {

struct Description {
  const char *name;
  ErrorKind kind;
  /// What an element is called, and what is wrong with it.
  const char *element, *text;
};

/// In the order of Fault.
constexpr Description descriptions[] = {
    {"fault_of_times", ErrorKind::BadData, "row",
     "the times of odeint must be finite, and must neither decrease nor lie before the start"},
    {"fault_of_event_times", ErrorKind::BadData, "row",
     "the times of odeint's events must be finite, and must neither decrease nor lie before the "
     "start"},
    {"fault_of_event", ErrorKind::BadData, "row",
     "an event of odeint must have a finite amount, a duration of 0 or more, and a component that "
     "the state has"},
    {"fault_of_explicit_steps", ErrorKind::BadParameter, "system",
     "odeint has reached its limit of steps; if the system is stiff, set .method = "
     "OdeMethod::Stiff, and otherwise raise .maxSteps"},
    {"fault_of_implicit_steps", ErrorKind::BadParameter, "system",
     "odeint has reached its limit of steps; raise .maxSteps, or the tolerance"},
    {"fault_of_slope", ErrorKind::BadParameter, "system",
     "odeint cannot go on, since the slope is not finite or the solution grows without bound"},
    {"fault_of_root", ErrorKind::BadParameter, "element",
     "solveRoot has found no root; check that there is one, or give a nearer guess"},
    {"fault_of_integral", ErrorKind::BadParameter, "element",
     "integrate does not converge; check that the integral is finite"},
};

void refuseAny(Node &node, const Description &description) {
  const Node &flags = operand(node, 0);
  const auto &[name, kind, element, text] = description;
  for (int64_t i = 0; i < flags.count; ++i)
    if (flags.reals()[i] != 0)
      throw Error(kind, flags.count == 1 ? text : fmt::format("{} {}: {}", element, i, text),
                  node.location);
  node.shareElements(flags);
}

double tally(const double *failures) {
  SolveTally &own = SolveTally::ofThread();
  ++own.checks;
  own.failures += static_cast<int64_t>(*failures);
  return *failures;
}

template <size_t Number>
constexpr Primitive fault() {
  return elementwise({.name = descriptions[Number].name,
                      .traits = Flat,
                      .arity = 1,
                      .evaluate = [](Node &node) { refuseAny(node, descriptions[Number]); },
                      .ofNumbers = tally,
                      .example =
                          [](ExampleInput x) {
                            const Tensor own = x({3});
                            return own + zeroUnlessFaulty(static_cast<Fault>(Number), own < 5);
                          }});
}

constexpr std::array table = []<size_t... Numbers>(std::index_sequence<Numbers...>) {
  return std::array{
      fault<Numbers>()...,
      function({.name = "bookkeeping"}, [](double x) { return x; }, [](T g, T, T) { return g; })};
}(std::make_index_sequence<std::size(descriptions)>());

} // namespace

extern constinit const Family faultFamily = table;

bool isFault(Op op) { return op->ofNumbers == tally; }

bool isBookkeeping(Op op) { return isFault(op) || op == Op(table.back()); }

Tensor bookkeeping(const Tensor &x) {
  const Tensor real = detach(cast(x, DType::Real));
  return nodeOf(real).dependence == OnData ? apply(Op(table.back()), {real}) : real;
}

SolveTally &SolveTally::ofThread() {
  thread_local SolveTally own;
  return own;
}

Tensor zeroUnlessFaulty(Fault fault, const Tensor &holds) {
  return apply(Op(table[static_cast<size_t>(fault)]), {where(holds, 0.0, 1.0)});
}

} // namespace ppl::detail
