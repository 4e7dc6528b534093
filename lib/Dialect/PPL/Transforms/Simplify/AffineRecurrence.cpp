#include "Dialect/PPL/Transforms/Simplify/AffineRecurrence.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Tensor/Regions/Recurrence.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

/// The steps in a block: as many as a processor can issue while it waits for one result.
constexpr int64_t blockLength = 4;
constexpr int64_t fewestSteps = 32;
constexpr double largestFactor = 0x1p64;

/// factor * carry + term. A tensor that does not read the carry has no factor.
struct Line {
  Tensor factor;
  Tensor term;
};

std::optional<Line> lineOf(const Node &node, const std::vector<Line> &x) {
  auto reads = [&](size_t i) { return x[i].factor.defined(); };
  // Applies the node with each operand that reads the carry replaced by its factor or its term.
  auto applyTo = [&](Tensor Line::*part) {
    std::vector<Tensor> operands;
    for (size_t i = 0; i < x.size(); ++i)
      operands.push_back(reads(i) ? x[i].*part : x[i].term);
    return reapply(node, std::move(operands));
  };
  if (node.op == Op::Add || node.op == Op::Sub) {
    auto factor = [&](size_t i) { return reads(i) ? x[i].factor : 0.0; };
    return Line{reapply(node, {factor(0), factor(1)}), applyTo(&Line::term)};
  }
  // Both arms of a `where` must read the carry, or dropping it would become 0 times a possible NaN.
  if ((node.op == Op::Mul && reads(0) != reads(1)) || (node.op == Op::Div && !reads(1)) ||
      (node.op == Op::Where && reads(1) && reads(2))) {
    Line line{applyTo(&Line::factor), applyTo(&Line::term)};
    if (node.op != Op::Where && literalOf(x[reads(0) ? 0 : 1].term) == 0)
      line.term = 0.0;
    return line;
  }
  return std::nullopt;
}

} // namespace

std::optional<AffineRecurrence> AffineRecurrence::of(const Tensor &recurrence) {
  const Node &node = *rawNode(recurrence);
  const Body &body = *node.body;
  const Tensor &steps = node.results[0];
  if (node.results.size() != 1 || steps.dtype() != DType::Real || steps.rank() != 1 ||
      steps.size(0).peek() < fewestSteps || !dependsOnLatent(recurrence))
    return std::nullopt;
  std::unordered_map<const Node *, Line> lines{{rawNode(body.parameters[0]), {1.0, 0.0}}};
  for (const Tensor &x : topologicalOrder(body.results)) {
    std::vector<Line> operands;
    for (const Tensor &next : rawNode(x)->operands)
      operands.push_back(lines.at(rawNode(next)));
    std::optional<Line> line = std::ranges::any_of(operands, &Tensor::defined, &Line::factor)
                                   ? lineOf(*rawNode(x), operands)
                                   : Line{{}, x};
    if (!line)
      return std::nullopt;
    lines.try_emplace(rawNode(x), *line);
  }
  const Line &next = lines.at(rawNode(body.results[0]));
  if (!next.factor.defined())
    return std::nullopt;
  return AffineRecurrence{node.operands[Body::firstOperand], inEveryStep(recurrence, next.factor),
                          inEveryStep(recurrence, next.term), node.attributes[0] != 0};
}

bool AffineRecurrence::isSafeInBlocks(Bounds &bounds) const {
  Interval range = bounds.of(factors);
  return peekCount(factors.shape()) == 1 || std::max(-range.low, range.high) <= largestFactor;
}

// The first block holds only the first carry, at its end. So each later one follows from the end of
// the one before and from a whole block of inputs.
Tensor AffineRecurrence::blocks() const {
  int64_t steps = terms.size(0).peek();
  int64_t count = (steps + 2 * (blockLength - 1)) / blockLength;
  Body body{{makeStepValue(DType::Real, {blockLength})}};
  std::vector<Tensor> operands{count, expand(init, {blockLength})};
  auto read = [&](const Tensor &input) {
    operands.push_back(input);
    return body.parameters.emplace_back(
        makeStepValue(DType::Real, input.shape().last(input.rank() - 1)));
  };
  auto readInBlocks = [&](const Tensor &x) {
    Tensor padding = expand(0.0, {count * blockLength - steps});
    return read(reshape(backwards ? cat({padding, x}) : cat({x, padding}), {count, blockLength}));
  };
  auto place = [&](int64_t step) { return backwards ? blockLength - 1 - step : step; };
  auto at = [&](const Tensor &x, int64_t step) {
    return x.rank() == 0 ? x : select(x, 0, place(step));
  };

  Tensor factor =
      peekCount(factors.shape()) == 1 ? read(reshape(factors, {1})) : readInBlocks(factors);
  Tensor term = readInBlocks(terms);
  Tensor last = at(body.parameters[0], blockLength - 1);
  Line sofar{at(factor, 0), at(term, 0)};
  std::vector<Tensor> carries(blockLength);
  for (int64_t step = 0; step < blockLength; ++step) {
    if (step > 0)
      sofar = {at(factor, step) * sofar.factor, at(factor, step) * sofar.term + at(term, step)};
    carries[place(step)] = sofar.factor * last + sofar.term;
  }
  body.results = {stack(carries)};
  return apply(Op::Recurrence, std::move(operands), {backwards, 0}, std::make_shared<Body>(body));
}

Tensor AffineRecurrence::stepsOf(const Tensor &blocks) const {
  int64_t steps = terms.size(0).peek();
  int64_t start =
      backwards ? peekCount(blocks.shape()) - (blockLength - 1) - steps : blockLength - 1;
  return slice(flatten(blocks), 0, start, start + steps);
}

Tensor AffineRecurrence::runningSum() const {
  const Tensor first = unsqueeze(init, 0);
  const Tensor all =
      backwards ? cat({slice(terms, 0, 1), first}) : cat({first, slice(terms, 0, 0, -1)});
  return apply(Op::Cumsum, {all}, {0, backwards});
}

} // namespace ppl::ir
