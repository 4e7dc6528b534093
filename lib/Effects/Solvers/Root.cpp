#include "Effects/Solvers/System.h"
#include "Tensor/Primitives/Fault.h"
#include "Tensor/Regions/While.h"
#include "ppl/Tensor/Grad.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <cmath>

namespace ppl {

using namespace detail;

template <>
Tensor solveRoot(const std::function<Tensor(const Tensor &)> &function, const Tensor &guess,
                 const RootOptions &options, std::source_location location) {
  const LocationScope scope(location);
  if (!(options.tolerance > 0) || options.maxSteps < 1)
    throw Error(ErrorKind::BadUsage,
                fmt::format("solveRoot has the tolerance {} and a limit of {} steps, but both must "
                            "be positive",
                            options.tolerance, int64_t{options.maxSteps}));
  const OdeSlope ofList = [&](const Tensor &, const State &x) { return State{function(x[0])}; };
  const System system("solveRoot", ofList, {guess});
  const Shape &lanes = system.lanes();
  auto newtonStep = [&](const Tensor &x, const Tensor &value) {
    return JacobianSolver(system, {}, {x}, 0, -ones(lanes))({value}).front();
  };

  // An iteration tries `best + move`. If that is no nearer to zero, it halves the move.
  const Tensor &first = system.initial().front();
  WhileLoop loop{int64_t{options.maxSteps}};
  const Tensor isActive = loop.add(expand(true, lanes)), isFound = loop.add(expand(false, lanes));
  const Tensor best = loop.add(first), move = loop.add(zeros(first.shape()));
  const Tensor least = loop.add(expand(HUGE_VAL, lanes)), count = loop.add(zeros(lanes));
  const Tensor trial = best + move, value = system({}, {trial}).front();
  const Tensor size = system.laneSum(square(value)), step = newtonStep(trial, value);
  const Tensor isBetter = isActive && size < least && isFinite(system.laneSum(step));
  const Tensor isSmall =
      system.laneSum(where(abs(step) <= options.tolerance * maximum(abs(trial), 1.0), 0.0, 1.0)) ==
      0;
  const Tensor ends = isActive && isSmall;
  const State next{isActive && !ends && count + 1 < int64_t{options.maxSteps},
                   isFound || ends,
                   where(isBetter || ends, trial, best),
                   where(isBetter, step, 0.5 * move),
                   where(isBetter, size, least),
                   count + 1};
  for (size_t i = 0; i < next.size(); ++i)
    loop.carries[i].next = next[i];
  const Tensor tuple = loop.close();

  // Each of Newton's steps from a root doubles the order to which the derivatives are right.
  Tensor root = detach(resultOf(tuple, 2));
  for (int polish = 0; polish < 2; ++polish)
    root += newtonStep(root, system({}, {root}).front());
  return root + zeroUnlessFaulty(Fault::NoRoot, resultOf(tuple, 1));
}

} // namespace ppl
