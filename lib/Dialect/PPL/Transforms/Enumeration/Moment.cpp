#include "Dialect/PPL/Transforms/Enumeration/Moment.h"

#include "Tensor/Graph/Primitive.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::ir {

using namespace ppl::detail;

/// One execution of a scan, within one moment of the code that encloses it.
struct Unfolding::Run {
  const ScanFacts &facts;
  Moment &parent;
  /// The number of steps that are written out, and the plate of the others if there are any.
  int64_t written;
  std::optional<AxisId> time;
  std::map<std::pair<Moment::Kind, int64_t>, Moment *> moments;
};

namespace {

/// Whether a slice is the last step of a tensor with its steps first.
bool isLastStep(const Node &slice) {
  if (slice.op != Op::Slice || slice.attributes[0] != 0 || literalOf(slice.operands[2]) != 1)
    return false;
  Size length = slice.operands[0].size(0);
  if (!length.isSymbolic())
    return literalOf(slice.operands[1]) == length.peek() - 1;
  const Node &start = nodeOf(slice.operands[1]);
  return (start.op == Op::Add || start.op == Op::Sub) &&
         rawNode(start.operands[0]) == rawNode(length) &&
         literalOf(start.operands[1]) == (start.op == Op::Add ? -1 : 1);
}

} // namespace

Unfolding::Unfolding(Statements &statements) : flow(statements) {
  moments_.push_back(std::make_unique<Moment>(*this, nullptr, Moment::Kind::Outside, 0));
}

Unfolding::~Unfolding() = default;

static std::string listPlates(const Site &site) {
  std::string list;
  for (const PlateFrame &plate : site.plates)
    if (plate.dim)
      list += fmt::format("{}'{}' at dim {}", list.empty() ? " (it is in " : ", ", plate.name,
                          *plate.dim);
  return list.empty() ? list : list + ")";
}

std::vector<std::optional<AxisId>> Unfolding::platesOf(const Site &site, const Shape &shape) {
  std::vector<std::optional<AxisId>> plates(shape.rank());
  for (int64_t dim = -shape.rank(); dim < 0; ++dim) {
    if (isStaticOne(shape[dim]))
      continue;
    auto frame = std::ranges::find(site.plates, std::optional(dim), &PlateFrame::dim);
    if (frame == site.plates.end())
      throw Error(
          ErrorKind::ShapeMismatch,
          fmt::format("the site takes part in enumeration and has the batch shape {}, whose "
                      "dim {} belongs to no plate{}; add a plate, or move the axis into the "
                      "event with toEvent()",
                      shape.str(), dim, listPlates(site)),
          site.location)
          .atSite(site.name);
    auto [entry, isNew] = plates_.try_emplace({frame->name, frame->size.peek()});
    if (isNew)
      entry->second = graph.addPlate(frame->name, frame->size);
    plates[shape.rank() + dim] = entry->second;
  }
  return plates;
}

const Tensor &Unfolding::supportOf(const Site &site) {
  Tensor &values = supports_[&site];
  if (values.defined())
    return values;
  LocationScope scope(site.location);
  try {
    return values = site.fn.family().supportValues();
  } catch (const Error &error) {
    throw Error(ErrorKind::Unsupported,
                "the site is marked to be summed out, which needs a finite support that the data "
                "fixes, but " +
                    error.cause())
        .atSite(site.name);
  }
}

void Unfolding::addTracks() {
  using Kind = Moment::Kind;
  for (const std::unique_ptr<Run> &run : runs_)
    for (const Site *site : run->facts.enumerated) {
      int64_t span = 0;
      for (auto [key, moment] : run->moments)
        if (key.first != Kind::Step && moment->variables_.contains(site))
          span = std::max(span, key.second + (key.first == Kind::Last));
      if (span == 0 || !run->time)
        continue;
      Moment &any = *run->moments.begin()->second;
      Track track{*run->time, {any.sibling(Kind::Lag, 0).variableOf(*site)}, {}, {}};
      for (int64_t back = 0; back < span; ++back) {
        track.lags.push_back(any.sibling(Kind::Lag, back + 1).variableOf(*site));
        track.heads.push_back(any.sibling(Kind::Step, run->written - 1 - back).variableOf(*site));
        track.lasts.push_back(any.sibling(Kind::Last, back).variableOf(*site));
      }
      graph.addTrack(std::move(track));
    }
}

Moment::Moment(Unfolding &all, Unfolding::Run *run, Kind kind, int64_t number)
    : all_(all), run_(run), kind_(kind), number_(number) {
  if (!run)
    return;
  stepAxes_ = run->parent.stepAxes_;
  stepAxes_.push_back(kind == Kind::Lag ? run->time.value_or(oneStep) : oneStep);
}

Moment &Moment::sibling(Kind kind, int64_t number) {
  if (kind == Kind::Last && !run_->time)
    return sibling(Kind::Step, run_->written - 1 - number);
  Moment *&moment = run_->moments[{kind, number}];
  if (!moment)
    moment = all_.moments_.emplace_back(std::make_unique<Moment>(all_, run_, kind, number)).get();
  return *moment;
}

std::vector<Moment *> Moment::stepsOf(const Scan &scan) {
  const ScanFacts &facts = all_.flow.factsOf(scan);
  const Size &length = scan.loop.length;
  auto run = std::make_unique<Unfolding::Run>(Unfolding::Run{facts, *this, facts.memory, {}, {}});
  if (!length.isSymbolic() && length.peek() <= facts.memory)
    run->written = length.peek();
  else
    run->time = all_.graph.addPlate("the scan at " + scan.location.str(), length - facts.memory);
  innerRuns_[&facts] = run.get();

  Moment inside(all_, run.get(), Kind::Step, 0);
  std::vector<Moment *> steps;
  for (int64_t step = 0; step < run->written; ++step)
    steps.push_back(&inside.sibling(Kind::Step, step));
  if (run->time)
    steps.push_back(&inside.sibling(Kind::Lag, 0));
  all_.runs_.push_back(std::move(run));
  return steps;
}

AxisIds Moment::platesWith(const std::vector<std::optional<AxisId>> &plates) const {
  AxisIds all = stepAxes_;
  for (std::optional<AxisId> plate : plates)
    all.push_back(plate.value_or(oneStep));
  std::erase(all, oneStep);
  return all;
}

AxisId Moment::variableOf(const Site &site) {
  auto [entry, isNew] = variables_.try_emplace(&site);
  if (isNew)
    entry->second = all_.graph.addVariable({site.name, site.location, all_.supportOf(site).size(0),
                                            platesWith(all_.platesOf(site, site.fn.batchShape()))});
  return entry->second;
}

Spread Moment::operator()(const Tensor &root) {
  if (!dependsOnStep(root) && !all_.flow.dependsOnState(root))
    return {{{}, root}, {}};
  if (run_ && !dependsOnStep(root))
    return all_.outside()(root);
  auto isLeaf = [&](const Tensor &tensor) {
    const Node &node = *rawNode(tensor);
    const Origin *origin = isLastStep(node) ? all_.flow.originOf(node.operands[0]) : nullptr;
    return node.operands.empty() || (origin && origin->isTracked) ||
           (!dependsOnStep(tensor) && (run_ || !all_.flow.dependsOnState(tensor)));
  };
  // A post-order walk like topologicalOrder(), except that each leaf is settled when it is met.
  std::vector<std::pair<Tensor, size_t>> path{{root, 0}};
  while (!path.empty()) {
    auto [tensor, next] = path.back();
    const Node &node = *rawNode(tensor);
    if (!spreads_.contains(&node)) {
      bool leaf = next == 0 && isLeaf(tensor);
      if (!leaf && next < node.operands.size()) {
        ++path.back().second;
        path.emplace_back(node.operands[next], 0);
        continue;
      }
      LocationScope scope(node.location);
      Spread spread = leaf ? settle(tensor) : apply(tensor);
      spreads_.try_emplace(&node, tensor, std::move(spread));
    }
    path.pop_back();
  }
  return spreads_.at(rawNode(root)).second;
}

Spread Moment::settle(const Tensor &tensor) {
  if (!dependsOnStep(tensor) && (run_ || !all_.flow.dependsOnState(tensor)))
    return (*this)(tensor);
  const Node &node = *rawNode(tensor);
  bool isSlice = !node.operands.empty();
  const Origin &origin = *all_.flow.originOf(isSlice ? node.operands[0] : tensor);
  const ScanFacts *holder =
      origin.kind == Origin::Kind::Result ? origin.owner->outer : origin.owner;
  if (run_ && holder != &run_->facts)
    return run_->parent(tensor);
  if (origin.kind == Origin::Kind::Index)
    return stepIndex();
  if (!origin.isTracked)
    return (*this)(all_.flow.definitionOf(tensor));
  if (origin.kind == Origin::Kind::Site)
    return states(*origin.site);
  if (origin.kind == Origin::Kind::Carry)
    return trackedCarry(origin.owner->scan->loop.carries[origin.position]);
  return lastOutput(tensor, origin);
}

Spread Moment::stepIndex() const {
  const Size &length = run_->facts.scan->loop.length;
  if (kind_ == Kind::Lag)
    return {{{stepAxes_.back()}, arange(length - run_->written) + (run_->written - number_)}, {}};
  return {{{}, kind_ == Kind::Step ? Tensor(number_) : Tensor(length - 1 - number_)}, {}};
}

Spread Moment::trackedCarry(const Carry &carry) {
  if (kind_ != Kind::Step)
    return sibling(kind_, number_ + 1)(carry.next);
  return number_ == 0 ? run_->parent(carry.init) : sibling(kind_, number_ - 1)(carry.next);
}

Spread Moment::states(const Site &site) {
  AxisId variable = variableOf(site);
  const Tensor &values = all_.supportOf(site);
  Tensor all = expand(padAfter(cast(values, site.result.dtype()), 1, site.result.rank()),
                      Shape{values.size(0)} + site.result.shape());
  Spread spread{{{variable}, all}, {}};
  std::vector<std::optional<AxisId>> plates = all_.platesOf(site, site.fn.batchShape());
  for (int64_t axis = 0; axis < std::ssize(plates); ++axis)
    if (std::optional<AxisId> plate = plates[axis])
      spread.plates.push_back({*plate, axis, variable});
  return spread;
}

Spread Moment::lastOutput(const Tensor &slice, const Origin &origin) {
  auto run = innerRuns_.find(origin.owner);
  if (rawNode(slice)->operands.empty() || run == innerRuns_.end())
    throw Error(ErrorKind::Intractable,
                run == innerRuns_.end()
                    ? "a scan carries on the states that a scan inside it has enumerated; make "
                      "one scan of the two"
                    : "of the states that a scan has enumerated, only the last can be used after "
                      "it; move the sites that need the others into its body",
                origin.owner->scan->location);
  Moment &last = run->second->moments.begin()->second->sibling(Kind::Last, 0);
  Spread spread = last(origin.owner->scan->outputs[origin.position]);
  spread.named.value = unsqueeze(spread.named.value, std::ssize(spread.named.axes));
  for (TrackedAxis &own : spread.plates)
    ++own.axis;
  return spread;
}

Spread Moment::apply(const Tensor &tensor) {
  const Node &node = *rawNode(tensor);
  auto spreadOf = [&](const Tensor &x) -> const Spread & { return spreads_.at(rawNode(x)).second; };
  AxisIds axes;
  std::vector<TrackedAxes> plates;
  for (const Tensor &operand : node.operands) {
    axes = unite(axes, spreadOf(operand).named.axes);
    plates.push_back(spreadOf(operand).plates);
  }
  all_.graph.checkSize(axes);
  std::vector<Tensor> operands;
  for (const Tensor &operand : node.operands) {
    const Named &own = spreadOf(operand).named;
    operands.push_back(own.axes.empty() || node.op == Op::Result ? own.value : align(own, axes));
  }
  auto reject = [&](const TrackedAxis &mixed) {
    throw Error(ErrorKind::Intractable,
                fmt::format("this {} mixes the elements of the enumerated site along plate '{}', "
                            "which declares them independent; loop over the plate instead",
                            node.op->name, all_.graph.plateName(mixed.tag)))
        .atSite(all_.graph.variable(mixed.origin).site);
  };
  TrackedAxes followed = followAxes(node, plates, reject);
  return {{axes, applyBatched(node, std::move(operands), all_.graph.shapeOf(axes))}, followed};
}

} // namespace ppl::ir
