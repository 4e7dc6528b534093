#pragma once

// A model is recorded once, with one value for each enumerated site. Here its tensors are rebuilt
// with a named axis for the states of each such site, and one for the steps of each scan.
//
// A scan that remembers states for P steps has its first P written out, since they see its initial
// carry, which may be anything. The others are a plate, in which a carry holds what its next value
// was one step earlier. So the same tensor is rebuilt for several moments.

#include "Dialect/PPL/Transforms/Enumeration/StateFlow.h"
#include "Elimination/FactorGraph.h"
#include "Elimination/Named.h"
#include "Tensor/Graph/AxisFlow.h"

namespace ppl::ir {

using ppl::detail::AxisId;
using ppl::detail::AxisIds;

/// A tensor for all the states and steps that it depends on, whose axes come before its own.
struct Spread {
  ppl::detail::Named named;
  /// Along these axes, element i depends on element i of a plate of enumerated sites. The tag is
  /// the plate, and the origin one of those sites. Such a site is summed out with all its elements
  /// in one state at once, which is right only if no primitive mixes them.
  ppl::detail::TrackedAxes plates;
};

class Moment;

/// What all moments share.
class Unfolding {
public:
  explicit Unfolding(Statements &statements);
  Unfolding(const Unfolding &) = delete;
  Unfolding &operator=(const Unfolding &) = delete;
  ~Unfolding();

  Moment &outside() { return *moments_.front(); }
  /// For each axis of some terms of a site, its plate or, if it has one element, nothing. Throws
  /// ErrorKind::ShapeMismatch for any other axis.
  std::vector<std::optional<AxisId>> platesOf(const Site &site, const Shape &shape);
  /// The values of an enumerated site, along a first axis.
  const Tensor &supportOf(const Site &site);
  /// Tells the graph which variables are carried between steps. Call it after adding all terms.
  void addTracks();

  StateFlow flow;
  ppl::detail::FactorGraph graph;

private:
  friend class Moment;
  struct Run;

  std::vector<std::unique_ptr<Moment>> moments_;
  std::vector<std::unique_ptr<Run>> runs_;
  std::map<std::pair<std::string, int64_t>, AxisId> plates_;
  std::unordered_map<const Site *, Tensor> supports_;
};

class Moment {
public:
  /// Takes the place of a plate's axis for a step that is written out.
  static constexpr AxisId oneStep = -1;

  enum class Kind : uint8_t {
    Outside,
    /// The written-out step with the moment's number.
    Step,
    /// The moment's number of steps before each step of the plate.
    Lag,
    /// The moment's number of steps before the last step.
    Last,
  };

  Moment(Unfolding &all, Unfolding::Run *run, Kind kind, int64_t number);

  Spread operator()(const Tensor &root);
  /// The variable of an enumerated site that is directly in this moment's scan.
  AxisId variableOf(const Site &site);
  /// For a scan that runs in this moment, the moments that cover all its steps, in order.
  std::vector<Moment *> stepsOf(const Scan &scan);

  /// For each scan round the moment, outermost first, the plate of its steps or `oneStep`.
  const AxisIds &stepAxes() const { return stepAxes_; }
  /// The plates among stepAxes(), followed by the given plates.
  AxisIds platesWith(const std::vector<std::optional<AxisId>> &plates) const;

private:
  friend class Unfolding;

  Moment &sibling(Kind kind, int64_t number);
  Spread settle(const Tensor &tensor);
  Spread apply(const Tensor &tensor);
  Spread stepIndex() const;
  Spread trackedCarry(const ppl::detail::Carry &carry);
  Spread states(const Site &site);
  Spread lastOutput(const Tensor &slice, const Origin &origin);

  Unfolding &all_;
  Unfolding::Run *run_;
  Kind kind_;
  int64_t number_;
  AxisIds stepAxes_;
  std::unordered_map<const ppl::detail::Node *, std::pair<Tensor, Spread>> spreads_;
  std::unordered_map<const Site *, AxisId> variables_;
  std::map<const ScanFacts *, Unfolding::Run *> innerRuns_;
};

} // namespace ppl::ir
