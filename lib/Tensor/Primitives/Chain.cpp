// A chain is computed by two kernels, whose arrays Dense/Chains.h describes: chain_sweep runs
// forwards and gives the value, and chain_slopes runs backwards. All that treats the elements of a
// table alike, such as the exponentials, is left to ordinary operations, which fuse with those that
// make the table.

#include "Tensor/Primitives/Chain.h"

#include "Tensor/Dense/Builds.h"
#include "Tensor/Dense/Chains.h"
#include "Tensor/Graph/Batching.h"
#include "Tensor/Primitives/Rules.h"
#include "Tensor/SizeObserver.h"

#include <fmt/core.h>

#include <limits>
#include <numbers>

namespace ppl::detail {

using namespace rules;
using dense::Chains;

namespace {

/// The operands of a chain are the logarithms and the gates of each table in turn. Table i has
/// i + 1 axes after those of the batch.
enum TableName : uint8_t { First, Emissions, Transitions, TableCount };

int64_t ownRank(size_t table) { return static_cast<int64_t>(table) + 1; }

/// Both kernels take the logarithms, their exponentials and the gates of each table, as [outer...,
/// state..., step, chain]. Their attribute for a table tells which parts it has, and one that it
/// lacks is passed as another. chain_slopes also takes the result of chain_sweep, and the adjoints.
extern const Op ChainSweep, ChainSlopes;
enum Parts : uint8_t { HasLogs = 1, HasGates = 2 };
constexpr size_t arraysOfTable = 3, sweptAt = arraysOfTable * TableCount;

bool isEverywhere(const Tensor &x, double number) {
  const Node &source = nodeOf(sourceOf(x));
  return source.op == Op::Constant && source.count == 1 && source.asReal(0) == number;
}

Shape shapeOfTable(const Node &chain, size_t table) {
  return broadcastShapes(chain.operands[2 * table].shape(), chain.operands[2 * table + 1].shape());
}

Shape allOnes(int64_t rank) { return Shape(std::vector<int64_t>(rank, 1)); }

/// A table less what brings its greatest logarithm to zero, and the exponential of that.
struct Shifted {
  Tensor shift;
  Tensor log;
  Tensor exponential;
};

Shifted shifted(const Tensor &logs, const Axes &axes) {
  Tensor top = max(logs, axes, {.keepDims = true});
  Tensor shift = where(isFinite(top), top, 0.0);
  Tensor rest = logs - shift;
  return {shift, rest, exp(rest)};
}

/// Of two states, only the lesser needs an exponential. One of NaN sends the sweep to the
/// logarithms.
Shifted shiftedStates(const Tensor &logs) {
  constexpr int64_t axis = -3;
  if (logs.size(axis).isSymbolic() || logs.size(axis).peek() != 2)
    return shifted(logs, axis);
  Tensor a = slice(logs, axis, 0, 1), b = slice(logs, axis, 1, 2);
  Tensor isSecond = a < b;
  Tensor top = where(isSecond, b, a);
  Tensor isProper = isFinite(top);
  Tensor shift = where(isProper, top, 0.0);
  Tensor greater = where(isProper, 1.0, std::numeric_limits<double>::quiet_NaN());
  Tensor lesser = exp(-abs(a - b));
  return {shift, cat({a - shift, b - shift}, axis),
          cat({where(isSecond, lesser, greater), where(isSecond, greater, lesser)}, axis)};
}

/// An Op::Chain in terms of the kernels.
class Sweeps {
public:
  explicit Sweeps(const Node &chain);

  Tensor logTotal() const;
  /// The adjoint of the gates of a table. It has one chain if all share the table in their lanes.
  Tensor slopes(size_t table, const Tensor &adjoint) const;

private:
  bool isShared(size_t table) const;

  const Node &chain_;
  /// The batch is either in the lanes, or outer if it is too small to fill them.
  Shape outer_, inLanes_;
  std::vector<Tensor> arrays_;
  std::vector<int64_t> parts_;
  Tensor swept_, shifts_ = 0.0;
};

Sweeps::Sweeps(const Node &chain) : chain_(chain) {
  const int64_t count = peekCount(chain.shape);
  (count != Size::unknown && count < Chains::widest ? outer_ : inLanes_) = chain.shape;
  const Size steps = shapeOfTable(chain, Emissions)[-1];
  for (size_t table = First; table < TableCount; ++table) {
    const Shape own = shapeOfTable(chain, table).last(ownRank(table));
    const Shape lanes = isShared(table) ? allOnes(inLanes_.rank()) : inLanes_;
    auto arranged = [&](const Tensor &x) {
      return reshape(rotateAxes(expand(x, outer_ + lanes + own), lanes.rank(), own.rank()),
                     outer_ + own + (table == First ? Shape{1} : Shape()) + Shape{lanes.numel()});
    };
    const Tensor &logs = chain.operands[2 * table], &gates = chain.operands[2 * table + 1];
    if (isEverywhere(logs, 0)) {
      arrays_.insert(arrays_.end(), arraysOfTable, arranged(gates));
      parts_.push_back(HasGates);
      continue;
    }
    const Shifted all =
        table == Transitions ? shifted(arranged(logs), {-4, -3}) : shiftedStates(arranged(logs));
    const bool hasGates = !isEverywhere(gates, 1);
    arrays_.insert(arrays_.end(), {all.log, all.exponential, hasGates ? arranged(gates) : all.log});
    parts_.push_back(hasGates ? HasLogs | HasGates : HasLogs);
    const Tensor each = reshape(all.shift, outer_ + all.shift.shape().last(2));
    shifts_ += sum(expand(each, each.shape().with(-2, table == First ? Size(1) : steps)), -2);
  }
  swept_ = apply(ChainSweep, arrays_, parts_);
}

bool Sweeps::isShared(size_t table) const {
  return table == Transitions &&
         std::ranges::all_of(shapeOfTable(chain_, table).first(inLanes_.rank()), isStaticOne);
}

Tensor Sweeps::logTotal() const {
  const Size count = inLanes_.numel();
  auto part = [&](const Size &start) {
    return apply(Op::Slice, {swept_, start, count}, {outer_.rank()});
  };
  return reshape(log(part(0)) + (std::numbers::ln2 * part(count) + shifts_), chain_.shape);
}

Tensor Sweeps::slopes(size_t table, const Tensor &adjoint) const {
  std::vector<Tensor> operands = arrays_;
  operands.insert(operands.end(), {swept_, reshape(adjoint, outer_ + Shape{inLanes_.numel()})});
  auto sizeOf = [&](size_t i) {
    const Shape &shape = arrays_[arraysOfTable * i].shape();
    return shape.last(shape.rank() - outer_.rank()).numel();
  };
  Size start = 0;
  for (size_t before = First; before < table; ++before)
    start = start + sizeOf(before);
  const Tensor flat = apply(Op::Slice, {apply(ChainSlopes, operands, parts_), start, sizeOf(table)},
                            {outer_.rank()});
  const Shape own = shapeOfTable(chain_, table).last(ownRank(table));
  const Shape lanes = isShared(table) ? allOnes(inLanes_.rank()) : inLanes_;
  return rotateAxes(reshape(flat, outer_ + own + lanes), outer_.rank() == 0 ? own.rank() : 0,
                    lanes.rank());
}

void requireStates(const Size &states) {
  if (states.peek() == 0)
    mismatch("a chain needs at least one state");
  if (SizeObserver *observer = SizeObserver::current())
    observer->order(1, states);
}

void inferChain(Node &node) {
  const int64_t batch = node.operands[0].rank() - 1;
  bool fits = batch >= 0;
  for (size_t i = 0; i < node.operands.size(); ++i)
    fits &= node.operands[i].rank() == batch + ownRank(i / 2);
  const Shape first = shapeOfTable(node, First), emissions = shapeOfTable(node, Emissions),
              transitions = shapeOfTable(node, Transitions);
  if (!fits || !compatible(first[-1], emissions[-2]) ||
      !compatible(transitions.last(3).first(2), first.last(1) + first.last(1)) ||
      !(isStaticOne(transitions[-1]) || compatible(transitions[-1], emissions[-1])))
    mismatch("a chain needs first weights [..., states], emissions [..., states, steps] and "
             "transitions [..., states, states, steps or 1], but the shapes are {}, {} and {}",
             first.str(), emissions.str(), transitions.str());
  requireStates(first[-1]);
  node.shape = broadcastShapes(broadcastShapes(first.first(batch), emissions.first(batch)),
                               transitions.first(batch));
}

void evaluateChain(Node &node) {
  Deferral now(false);
  node.shareElements(nodeOf(Sweeps(node).logTotal()));
}

Adjoint reverseChain(T result, const Adjoint &adjoint, size_t operand) {
  const Node &node = nodeOf(result);
  // The simplifier makes one pair of sweeps of those that the operands ask for.
  const Tensor byGates = Sweeps(node).slopes(operand / 2, expand(adjoint.selected(), node.shape));
  if (operand % 2 == 1)
    return {byGates, adjoint.live.defined() ? byGates != 0 : Tensor(), true};
  const Tensor byLogs = mulOrZero(node.operands[operand + 1], byGates);
  // An entry that no path passes through may be -inf, and have any slope upstream.
  return {byLogs, byLogs != 0, true};
}

/// The slopes of each chain times the tangents. For that, no chains may share their slopes.
Tensor forwardChain(T result, Tangents tangents, Pinning &pinning) {
  const Node &node = nodeOf(result);
  std::vector<Tensor> operands = node.operands;
  for (Tensor &x : std::span(operands).subspan(2 * Transitions))
    x = expand(x, node.shape + x.shape().last(ownRank(Transitions)));
  const Tensor apart = reapply(node, std::move(operands));
  Tensor total = zeros(node.shape);
  for (size_t i = 0; i < tangents.size(); ++i)
    if (tangents[i].defined()) {
      const Adjoint slope = pinning.derivative(apart, {ones(node.shape)}, i, false);
      total += sum(derivatives::zeroUnless(slope.live, slope.value * tangents[i]),
                   Axes::last(ownRank(i / 2)));
    }
  return total;
}

/// Transitions that are a broadcast along the batch, or along the steps, lose those axes. Once no
/// derivative follows, the value is taken from the sweep that the derivatives use.
Tensor expandChain(const Node &node, const std::vector<Tensor> &given, bool isFinal) {
  if (isFinal)
    return Sweeps(nodeOf(reapply(node, given))).logTotal();
  std::vector<Tensor> operands = given;
  bool isNarrower = false;
  for (Tensor &x : std::span(operands).subspan(2 * Transitions))
    if (nodeOf(x).op == Op::Broadcast) {
      const Tensor source = withRank(nodeOf(x).operands[0], x.rank());
      const Shape shape = source.shape().with(-3, x.size(-3)).with(-2, x.size(-2));
      if (extentsOf(shape) != extentsOf(x)) {
        x = expand(source, shape);
        isNarrower = true;
      }
    }
  return isNarrower ? reapply(node, std::move(operands)) : Tensor();
}

std::optional<int64_t> batchAxes(const Node &node, size_t, int64_t axis) {
  return keptIf(axis < node.shape.rank(), axis);
}

// The kernels.

const Shape &shapeOfArrays(const Node &kernel, size_t table) {
  return kernel.operands[arraysOfTable * table].shape();
}

/// The sizes that both kernels have in common.
template <class Number>
struct SweepSizes {
  Number sweptSize() const {
    const Number all = Chains::sweptSize(states, steps, count);
    return isAlone ? all + Chains::sizeIfAlone(states, steps, linkSteps) : all;
  }
  Number tableSize(size_t table) const {
    return table == Transitions ? states * states * linkSteps * linkCount
           : table == Emissions ? states * steps * count
                                : states * count;
  }
  Number slopesSize() const {
    return tableSize(First) + tableSize(Emissions) + tableSize(Transitions);
  }

  Number states, steps, count, linkSteps, linkCount;
  bool isAlone;
};

template <class Number>
SweepSizes<Number> sizesOf(const Node &kernel) {
  const Shape &emissions = shapeOfArrays(kernel, Emissions),
              &links = shapeOfArrays(kernel, Transitions);
  return {Number(emissions[-3]), Number(emissions[-2]), Number(emissions[-1]),
          Number(links[-2]),     Number(links[-1]),     isStaticOne(emissions[-1])};
}

void inferSweep(Node &node) {
  const Shape &emissions = shapeOfArrays(node, Emissions),
              &links = shapeOfArrays(node, Transitions);
  auto require = [&](bool holds) {
    if (!holds)
      mismatch("the operands of {} do not fit each other", node.op->name);
  };
  require(emissions.rank() >= 3 && links.rank() == emissions.rank() + 1);
  const SweepSizes<Size> sizes = sizesOf<Size>(node);
  const Shape outer = emissions.dropLast(3);
  require(compatible(shapeOfArrays(node, First), emissions.with(-2, 1)) &&
          compatible(links.dropLast(2), outer + Shape{sizes.states, sizes.states}) &&
          (isStaticOne(sizes.linkSteps) || compatible(sizes.linkSteps, sizes.steps)) &&
          (isStaticOne(sizes.linkCount) || compatible(sizes.linkCount, sizes.count)));
  for (size_t i = 0; i < sweptAt; ++i)
    require(compatible(node.operands[i].shape(), shapeOfArrays(node, i / arraysOfTable)));
  for (int64_t parts : node.attributes)
    require(parts >= HasLogs && parts <= (HasLogs | HasGates));
  requireStates(sizes.states);
  node.shape = outer + Shape{sizes.sweptSize()};
  if (node.op == ChainSweep)
    return;
  require(compatible(node.operands[sweptAt].shape(), node.shape) &&
          compatible(node.operands[sweptAt + 1].shape(), outer + Shape{sizes.count}));
  node.shape = outer + Shape{sizes.slopesSize()};
}

std::optional<int64_t> outerAxes(const Node &node, size_t, int64_t axis) {
  return keptIf(axis < node.shape.rank() - 1, axis);
}

ArrayKernel::Call describeSweep(const Node &node) {
  const SweepSizes<Extent> n = sizesOf<Extent>(node);
  ArrayKernel::Call call{{countOf(node.shape.dropLast(1)), n.states, n.steps, n.count, n.linkSteps,
                          n.linkCount, int{n.isAlone}},
                         Chains::workSize(n.states)};
  call.sizes.insert(call.sizes.end(), node.attributes.begin(), node.attributes.end());
  if (n.isAlone)
    call.work += Chains::sizeIfAlone(n.states, n.steps, Extent(0));
  return call;
}

template <bool Backward>
void runSweep(Element *const *x, const int64_t *given) {
  const SweepSizes<int64_t> n{given[1], given[2], given[3], given[4], given[5], given[6] != 0};
  const int64_t *parts = given + 7;
  const dense::Build &build = *dense::supportedBuilds().back();
  Element *const *outputs = x + sweptAt + (Backward ? 2 : 0);
  for (int64_t i = 0; i < given[0]; ++i) {
    double *slopes = Backward ? &outputs[0]->real + i * n.slopesSize() : nullptr;
    auto tableOf = [&](size_t table, int64_t steps, int64_t count) {
      auto array = [&](size_t j, Parts part) -> const double * {
        return parts[table] & part ? &x[arraysOfTable * table + j]->real + i * n.tableSize(table)
                                   : nullptr;
      };
      return Chains::Table{array(0, HasLogs),
                           array(1, HasLogs),
                           array(2, HasGates),
                           Backward ? std::exchange(slopes, slopes + n.tableSize(table)) : nullptr,
                           steps,
                           count};
    };
    const Chains chains{tableOf(First, 1, n.count),
                        tableOf(Emissions, n.steps, n.count),
                        tableOf(Transitions, n.linkSteps, n.linkCount),
                        n.states,
                        n.steps,
                        n.count,
                        n.isAlone,
                        &x[sweptAt]->real + i * n.sweptSize(),
                        &outputs[1]->real};
    if (Backward)
      build.sweepBackward(chains, &x[sweptAt + 1]->real + i * n.count);
    else
      build.sweepForward(chains);
  }
}

Tensor exampleChain(ExampleInput x) {
  return chain({x({5, 3}), {}}, {x({5, 3, 4}), x({5, 3, 4})}, {{}, x({1, 3, 3, 1})});
}

// clang-format off
constexpr Primitive table[] = {
    kernel({.name = "chain", .arity = 2 * TableCount, .infer = inferChain, .evaluate = evaluateChain,
            .reverse = reverseChain, .forward = forwardChain, .pins = &pins::chain,
            .axis = batchAxes, .batch = batchWithLead, .expand = expandChain, .example = exampleChain}),
    // These have no derivative, so a chain has no second one.
    kernel({.name = "chain_sweep", .arity = sweptAt, .attributes = TableCount, .infer = inferSweep,
            .axis = outerAxes, .batch = batchInFull, .kernel = {describeSweep, runSweep<false>},
            .example = [](ExampleInput x) { return Sweeps(nodeOf(exampleChain(x))).logTotal(); }}),
    kernel({.name = "chain_slopes", .arity = sweptAt + 2, .attributes = TableCount, .infer = inferSweep,
            .axis = outerAxes, .batch = batchInFull, .kernel = {describeSweep, runSweep<true>},
            .example = [](ExampleInput x) {
              return Sweeps(nodeOf(exampleChain(x))).slopes(Emissions, x({5}));
            }}),
};
// clang-format on

constinit const Op ChainSweep = row(table, "chain_sweep"), ChainSlopes = row(table, "chain_slopes");

} // namespace

extern constinit const Family chainFamily = table;

constinit const Op Op::Chain = row(table, "chain");

Tensor chain(const GatedLog &first, const GatedLog &emissions, const GatedLog &transitions) {
  std::vector<Tensor> operands;
  for (const GatedLog *table : {&first, &emissions, &transitions}) {
    const Shape unit = allOnes((table->log.defined() ? table->log : table->gate).rank());
    operands.push_back(table->log.defined() ? table->log : zeros(unit));
    operands.push_back(table->gate.defined() ? table->gate : ones(unit));
  }
  return apply(Op::Chain, std::move(operands));
}

Tensor chain(const GatedLog &emissions, const GatedLog &transitions) {
  const Shape &nodes = emissions.log.shape(), &links = transitions.log.shape();
  if (nodes.rank() < 2 || links.rank() != nodes.rank() + 1 ||
      !compatible(links.dropLast(1), nodes.with(-1, nodes[-2])) ||
      !(isStaticOne(links[-1]) || compatible(links[-1], nodes[-1])) || nodes[-1].peek() == 0)
    mismatch("a chain needs emissions [..., states, steps] and transitions [..., states, states, "
             "steps or 1], but the shapes are {} and {}",
             nodes.str(), links.str());
  if (!compatible(emissions.gate.shape(), nodes) || !compatible(transitions.gate.shape(), links))
    mismatch("the gates of a chain need the shapes of their tables");
  auto later = [](const GatedLog &x) {
    return GatedLog{slice(x.log, -1, 1), slice(x.gate, -1, 1)};
  };
  return chain({select(emissions.log, -1, 0), select(emissions.gate, -1, 0)}, later(emissions),
               isStaticOne(links[-1]) ? transitions : later(transitions));
}

} // namespace ppl::detail
