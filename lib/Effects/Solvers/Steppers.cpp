#include "Effects/Solvers/Steppers.h"

#include "ppl/Tensor/Operations.h"

#include <array>

namespace ppl::detail {

namespace {

using Weights = std::vector<double>;

/// `base` plus a weighted sum of stages, times `factor`. Either of those may be absent.
template <class Weight>
State combine(const State &base, const std::vector<Weight> &weights,
              const std::vector<State> &stages, const Tensor &factor = {}) {
  State all;
  for (size_t i = 0; i < stages.front().size(); ++i) {
    Tensor total = weights[0] * stages[0][i];
    for (size_t stage = 1; stage < weights.size(); ++stage)
      total += weights[stage] * stages[stage][i];
    if (factor.defined())
      total *= factor;
    all.push_back(base.empty() ? total : base[i] + total);
  }
  return all;
}

State slopeAt(const StepProblem &problem, double share, const State &state) {
  State slopes = problem.system(problem.time + share * problem.length, state);
  for (size_t i = 0; i < problem.inflow.size(); ++i)
    slopes[i] += problem.inflow[i];
  return slopes;
}

/// The tensors of a state that only grow or decay. They are known in closed form, so that they
/// limit neither the accuracy of a step nor its stability.
class Exponentials {
public:
  explicit Exponentials(const StepProblem &problem) : problem_(problem) {
    for (size_t i = 0; i < problem.state.size(); ++i) {
      const bool isFed = !problem.inflow.empty() && literalOf(problem.inflow[i]) != 0;
      rates_.push_back(isFed ? Tensor() : problem.system.ownRate(i));
    }
  }

  /// The method's estimate of the state at a share of the step, with these tensors put right.
  State at(const Tensor &share, State estimate) const {
    for (size_t i = 0; i < estimate.size(); ++i)
      if (rates_[i].defined())
        estimate[i] = problem_.state[i] * exp(share * exponent(i));
    return estimate;
  }
  /// The same for a result. What the method has missed of the area under such a tensor is passed on
  /// to those that it feeds, so that what leaves one compartment still arrives in the next.
  State settled(const Tensor &share, const State &estimate) const {
    State result = at(share, estimate), areas(estimate.size());
    for (size_t i = 0; i < areas.size(); ++i)
      if (rates_[i].defined())
        areas[i] = where(abs(exponent(i)) > 0.01, (result[i] - estimate[i]) / rates_[i], 0.0);
    const State gains = problem_.system.derivative(problem_.time, problem_.state, {}, areas);
    for (size_t i = 0; i < gains.size(); ++i)
      if (gains[i].defined() && !rates_[i].defined())
        result[i] += gains[i];
    return result;
  }
  State without(State errors) const {
    for (size_t i = 0; i < errors.size(); ++i)
      if (rates_[i].defined())
        errors[i] = 0.0;
    return errors;
  }

private:
  Tensor exponent(size_t i) const { return rates_[i] * problem_.length; }

  const StepProblem &problem_;
  State rates_;
};

// Tsitouras (2011). The first stage is not taken over from the last step, since an event may have
// come between, and to carry it would cost about as much.
StepResult explicitStep(const StepProblem &problem) {
  static constexpr std::array nodes{0.161, 0.327, 0.9, 0.9800255409045097, 1.0, 1.0};
  static const std::vector<Weights> rows{
      {0.161},
      {-0.008480655492356989, 0.335480655492357},
      {2.8971530571054935, -6.359448489975075, 4.3622954328695815},
      {5.325864828439257, -11.748883564062828, 7.4955393428898365, -0.09249506636175525},
      {5.86145544294642, -12.92096931784711, 8.159367898576159, -0.071584973281401,
       -0.028269050394068383},
      {0.09646076681806523, 0.01, 0.4798896504144996, 1.379008574103742, -3.290069515436081,
       2.324710524099774}};
  static const Weights ofError{
      -0.00178001105222577714, -0.0008164344596567469, 0.007880878010261995, -0.1447110071732629,
      0.5823571654525552,      -0.45808210592918697,   0.015151515151515152};
  // For each stage, the coefficients of the second to the fourth power of the share.
  static constexpr std::array<std::array<double, 3>, 7> powers{
      {{-2.763706197274826, 2.9132554618219126, -1.0530884977290216},
       {0.1317, -0.2234, 0.1017},
       {3.9302962368947516, -5.941033872131505, 2.490627285651253},
       {-12.411077166933676, 30.33818863028232, -16.548102889244902},
       {37.50931341651104, -88.1789048947664, 47.37952196281928},
       {-27.896526289197286, 65.09189467479366, -34.87065786149661},
       {1.5, -4, 2.5}}};

  const Exponentials exact(problem);
  StepResult result;
  std::vector<State> stages{slopeAt(problem, 0, problem.state)};
  for (size_t i = 0; i < rows.size(); ++i) {
    const State estimate = combine(problem.state, rows[i], stages, problem.length);
    result.end = i + 1 < rows.size() ? exact.at(nodes[i], estimate) : exact.settled(1.0, estimate);
    stages.push_back(slopeAt(problem, nodes[i], result.end));
  }
  result.error = exact.without(combine({}, ofError, stages, problem.length));
  const Tensor &share = problem.share;
  std::vector<Tensor> weights;
  for (const auto &[second, third, fourth] : powers)
    weights.push_back(square(share) * (second + share * (third + share * fourth)));
  weights.front() += share;
  result.within = exact.settled(share, combine(problem.state, weights, stages, problem.length));
  return result;
}

// RODAS (Hairer and Wanner 1996), multiplied through by the length, which may be 0.
StepResult stiffStep(const StepProblem &problem) {
  constexpr double gamma = 0.25;
  static constexpr std::array nodes{0.0, 0.386, 0.21, 0.63, 1.0, 1.0};
  static constexpr std::array ofTime{0.25, -0.1043, 0.1035, -0.03620000000000023};
  static const std::vector<Weights> rows{
      {1.544},
      {0.9466785280815826, 0.2557011698983284},
      {3.314825187068521, 2.896124015972201, 0.9986419139977817},
      {1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895}};
  static const std::vector<Weights> couplings{
      {-5.6688},
      {-2.430093356833875, -0.2063599157091915},
      {-0.1073529058151375, -9.594562251023355, -20.47028614809616},
      {7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616},
      {8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136,
       -6.058818238834054}};
  static const Weights ofSquare{10.12623508344586, -7.487995877610167, -34.80091861555747,
                                -7.992771707568823, 1.025137723295662};
  static const Weights ofCube{-0.6762803392801253, 6.087714651680015, 16.43084320892478,
                              24.76722511418386, -6.594389125716872};

  const auto &[system, time, length, state, inflow, share] = problem;
  const JacobianSolver solve(system, time, state, 1 / gamma, -length);
  const State drift =
      system.readsTime() ? system.derivative(time, state, 1.0, State(state.size())) : State();
  std::vector<State> stages;
  State at = state;
  for (size_t stage = 0; stage < nodes.size(); ++stage) {
    State right = slopeAt(problem, nodes[stage], at);
    for (size_t i = 0; i < right.size(); ++i) {
      if (stage < ofTime.size() && !drift.empty() && drift[i].defined())
        right[i] += ofTime[stage] * length * drift[i];
      right[i] *= length;
    }
    stages.push_back(solve(stage == 0 ? right : combine(right, couplings[stage - 1], stages)));
    at = stage < rows.size() ? combine(state, rows[stage], stages)
                             : combine(at, Weights{1}, {stages.back()});
  }
  StepResult result{.end = at, .error = stages.back()};
  const State squares = combine({}, ofSquare, stages), cubes = combine({}, ofCube, stages);
  for (size_t i = 0; i < state.size(); ++i)
    result.within.push_back(
        state[i] + share * (at[i] - state[i] + (1.0 - share) * (squares[i] + share * cubes[i])));
  return result;
}

// With one more element that stays 1, x' = A x + b has no constant.
StepResult linearStep(const StepProblem &problem) {
  const System &system = problem.system;
  State origin;
  for (const Tensor &x : problem.state)
    origin.push_back(zeros(x.shape()));
  const Tensor upper = cat({system.jacobian(problem.time, origin),
                            unsqueeze(system.toRows(slopeAt(problem, 0, origin)), -1)},
                           -1);
  const Tensor whole = cat({upper, zeros(upper.shape().with(1, 1))}, 1);
  const Tensor flow = slice(matrixExp(reshape(problem.length, {-1, 1, 1}) * whole), 1, 0, -1);
  const Tensor moved = matmul(slice(flow, 2, 0, -1), unsqueeze(system.toRows(problem.state), -1));
  const State end = system.fromRows(squeeze(moved, -1) + select(flow, 2, -1));
  return {end, end, State(end.size(), 0.0)};
}

} // namespace

StepResult takeStep(OdeMethod method, const StepProblem &problem) {
  return method == OdeMethod::Explicit ? explicitStep(problem)
         : method == OdeMethod::Stiff  ? stiffStep(problem)
                                       : linearStep(problem);
}

} // namespace ppl::detail
