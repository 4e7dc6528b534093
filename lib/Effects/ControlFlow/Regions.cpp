// The functions of a user that become the bodies of nodes: whileLoop and withGradient.

#include "Effects/ControlFlow/Computing.h"
#include "Tensor/Derivatives/Adjoint.h"
#include "Tensor/Graph/Recording.h"
#include "Tensor/Regions/While.h"
#include "Tensor/Regions/WithGradient.h"
#include "ppl/Effects/While.h"
#include "ppl/Effects/WithGradient.h"
#include "ppl/Tensor/Operations.h"

#include <unordered_set>

#include <fmt/format.h>

namespace ppl {

using namespace detail;

namespace {

/// One step of a whileLoop, on a state that has the condition and then the user's carry.
struct WhileStep {
  std::vector<Tensor> withCondition(std::vector<Tensor> carry) const {
    carry.insert(carry.begin(), cast(condition(carry), DType::Bool));
    return carry;
  }

  std::vector<Tensor> operator()(const std::vector<Tensor> &state) const {
    const Tensor &isActive = state[0];
    std::vector<Tensor> seen;
    for (size_t i = 0; i < init.size(); ++i)
      seen.push_back(seenByStep(isActive, state[i + 1], init[i]));
    std::vector<Tensor> next = body(seen);
    if (next.size() != init.size())
      throw Error(ErrorKind::BadUsage,
                  fmt::format("the body of whileLoop returns {} tensors, but its carry has {}",
                              next.size(), init.size()));
    for (size_t i = 0; i < next.size(); ++i)
      next[i] = isActive.rank() > 0
                    ? where(isActive, next[i], state[i + 1])
                    : expand(cast(next[i], std::max(next[i].dtype(), seen[i].dtype())),
                             broadcastShapes(next[i].shape(), seen[i].shape()));
    return withCondition(std::move(next));
  }

  const std::vector<Tensor> &init;
  const WhileCondition &condition;
  const WhileBody &body;
};

/// The last state, or nothing if the condition turns out to be abstract.
std::optional<std::vector<Tensor>> runEagerly(int64_t limit, const WhileStep &step) {
  const Computing computing("whileLoop", false);
  std::vector<Tensor> state = step.withCondition(step.init);
  for (int64_t steps = 0; !state[0].isAbstract(); ++steps) {
    if (!any(detach(state[0])).item<bool>())
      return state;
    if (steps == limit)
      refuseEndlessLoop(limit);
    state = step(state);
  }
  return std::nullopt;
}

/// Traces a step again until its carries no longer widen.
std::vector<Tensor> trace(const Size &limit, const WhileStep &step) {
  const Computing computing("whileLoop", true);
  std::vector<Tensor> first = step.withCondition(step.init);
  // Each round carries a wider type at least one carry further, so a loop that needs more rounds
  // than this widens for ever.
  for (size_t round = 0; round <= 2 * first.size(); ++round) {
    WhileLoop loop{limit};
    std::vector<Tensor> state;
    for (const Tensor &init : first)
      state.push_back(loop.add(init));
    state = step(state);
    bool widens = false;
    for (size_t i = 0; i < state.size(); ++i) {
      loop.carries[i].next = state[i];
      if (state[i].dtype() <= first[i].dtype() && broadcastsTo(state[i].shape(), first[i].shape()))
        continue;
      widens = true;
      first[i] = expand(cast(first[i], state[i].dtype()),
                        broadcastShapes(first[i].shape(), state[i].shape()));
    }
    if (!widens) {
      state = resultsOf(loop.close());
      state.pop_back();
      return state;
    }
  }
  throw Error(ErrorKind::ShapeMismatch, "the carry of whileLoop grows with every step");
}

/// Whether a derivative of x could reach a latent or a variable.
bool hasDerivative(const Tensor &x) {
  std::unordered_set<const Node *> seen;
  for (std::vector<const Node *> open{&nodeOf(x)}; !open.empty();) {
    const Node &node = *open.back();
    open.pop_back();
    if (!(node.dependence & (OnLatent | OnVariable)) || node.dtype != DType::Real ||
        !seen.insert(&node).second)
      continue;
    if (node.operands.empty())
      return true;
    for (size_t i = 0; i < node.operands.size(); ++i)
      if (derivatives::passesDerivative(node, i))
        open.push_back(rawNode(node.operands[i]));
  }
  return false;
}

} // namespace

std::vector<Tensor> detail::whileLoop(const Size &maxSteps, const std::vector<Tensor> &init,
                                      const WhileCondition &condition, const WhileBody &body,
                                      std::source_location location) {
  LocationScope scope(location);
  if (maxSteps.peek() < 0)
    throw Error(
        ErrorKind::BadUsage,
        fmt::format("whileLoop has a limit of {} steps, which is negative", maxSteps.peek()));
  const WhileStep step{init, condition, body};
  std::optional<std::vector<Tensor>> last =
      Recording::current() ? std::nullopt : runEagerly(maxSteps.peek(), step);
  if (!last) {
    last = trace(maxSteps, step);
  } else if (Stack::current().messengers.empty() && nodeOf(last->front()).dependence == OnData) {
    // A model may capture the result, and bind may then give it data that needs other steps.
    try {
      last = trace(maxSteps, step);
    } catch (const Error &error) {
      if (error.kind() != ErrorKind::LatentBranch)
        throw;
    }
  }
  return {last->begin() + 1, last->end()};
}

Tensor withGradient(const std::vector<Tensor> &arguments,
                    const std::function<Tensor(const std::vector<Tensor> &)> &function,
                    const Pullback &pullback, std::source_location location) {
  LocationScope scope(location);
  std::vector<Tensor> detached;
  for (const Tensor &argument : arguments)
    detached.push_back(detach(argument));
  Tensor value;
  {
    const Computing computing("withGradient", Recording::current() != nullptr);
    value = function(detached);
  }
  if (hasDerivative(value))
    throw Error(ErrorKind::BadUsage,
                "the function of withGradient reads a latent or a variable that is not among its "
                "arguments, and whose gradient would be lost; pass it as an argument");
  OwnGradient own(value, arguments);
  const Computing computing("withGradient", true);
  own.gradients =
      pullback({own.placeholders.begin() + OwnGradient::firstArgument, own.placeholders.end()},
               own.placeholders[0], own.placeholders[1]);
  return own.close();
}

} // namespace ppl
