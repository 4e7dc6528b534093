#include "Tensor/Regions/While.h"

#include "Tensor/Graph/Batching.h"
#include "Tensor/Primitives/Rules.h"

#include <algorithm>

namespace ppl::detail {

using namespace rules;

namespace {

std::span<const Tensor> firstCarriesOf(const Node &node) {
  return std::span(node.operands).subspan(Body::firstOperand, node.body->results.size());
}

void inferWhile(Node &node) {
  const Size limit = node.operands[0];
  checkSizes({limit});
  for (const Tensor &init : firstCarriesOf(node))
    addResult(node, init.dtype(), init.shape());
  addResult(node, DType::Int, {});
  for (const Tensor &init :
       firstCarriesOf(node).first(node.attributes[0] ? node.body->results.size() : 0))
    addResult(node, init.dtype(), Shape{limit} + init.shape());
}

void evaluateWhile(Node &node) {
  Deferral now(false);
  const size_t carries = node.body->results.size();
  const int64_t limit = Size(node.operands[0]).peek();
  std::vector<Tensor> arguments, histories;
  for (const Tensor &x : std::span(node.operands).subspan(Body::firstOperand))
    arguments.push_back(valueOf(x));
  std::vector<Element *> rows;
  for (const Tensor &history : std::span(node.results).subspan(carries + 1))
    histories.push_back(
        makeConstant(history.dtype(), Shape(history.shape().peek()), [&](Element *out) {
          std::fill_n(rows.emplace_back(out), peekCount(history.shape()), Element{});
        }));
  int64_t steps = 0;
  for (; any(arguments[0]).item<bool>(); ++steps) {
    if (steps == limit)
      refuseEndlessLoop(limit);
    for (size_t i = 0; i < rows.size(); ++i)
      rows[i] = std::copy_n(nodeOf(arguments[i]).elements, nodeOf(arguments[i]).count, rows[i]);
    std::ranges::move(runStep(node, arguments), arguments.begin());
  }
  arguments.resize(carries);
  arguments.emplace_back(steps);
  arguments.insert(arguments.end(), histories.begin(), histories.end());
  setResults(node, std::move(arguments));
}

/// The members of the batch share one loop, in which each keeps its carries once it has finished.
Tensor batchWhile(Batch batch) {
  const Node &node = batch.node;
  const int64_t lead = batch.shape.rank();
  WhileLoop old = WhileLoop::of(node, node.operands);
  const size_t carries = old.carries.size();
  const Tensor steps = old.add(0);
  old.carries.back().next = steps + 1;

  WhileLoop loop{old.limit, {}, old.keepsHistory};
  auto changes = [](const Carry &carry) { return rawNode(carry.next) != rawNode(carry.previous); };
  for (size_t i = 0; i < carries; ++i) {
    const size_t at = Body::firstOperand + i;
    const bool isShared = i > 0 && !changes(old.carries[i]) && !batch.isBatched(at);
    loop.add(isShared ? batch.operands[at] : batch.inFull(at));
  }
  loop.add(expand(0, batch.shape));
  const Tensor &flags = loop.carries[0].previous;
  const Tensor isActive = any(flags, Axes::last(flags.rank() - lead));
  auto isActiveIn = [&](const Carry &carry) { return padAfter(isActive, lead, carry.init.rank()); };

  Batcher inBody(batch.shape);
  for (size_t i = Body::firstOperand + carries; i < node.operands.size(); ++i)
    inBody.replace(node.operands[i], batch.operands[i]);
  for (size_t i = 0; i <= carries; ++i) {
    const Carry &carry = loop.carries[i];
    inBody.replace(old.carries[i].previous,
                   changes(old.carries[i])
                       ? seenByStep(isActiveIn(old.carries[i]), carry.previous, carry.init)
                       : carry.previous);
  }
  for (size_t i = 0; i <= carries; ++i)
    if (Carry &carry = loop.carries[i]; changes(old.carries[i]))
      carry.next = where(isActiveIn(old.carries[i]), inBody(old.carries[i].next), carry.previous);

  // Every result needs the batch's axes in front, and each member has its own number of steps.
  const Tensor tuple = loop.close();
  std::vector<Tensor> results = resultsOf(WhileLoop::keepFirst(tuple, carries));
  results[carries] = resultOf(tuple, carries);
  for (size_t i = 0; i < results.size(); ++i)
    if (const int64_t rank = node.results[i].rank(); results[i].rank() == rank)
      results[i] = padAfter(results[i], 0, lead + rank);
    else if (i > carries)
      results[i] = rotateAxes(results[i], 1, lead);
  return makeTuple(std::move(results));
}

/// Grows two numbers until their sum has passed 5.
Tensor exampleWhile(ExampleInput x) {
  WhileLoop loop{50};
  loop.add(true);
  const Tensor size = loop.add(x({2}));
  loop.carries[1].next = size * (1.5 + x({2})) + sin(size);
  loop.carries[0].next = sum(loop.carries[1].next) < 5;
  return resultOf(loop.close(), 1);
}

// clang-format off
constexpr Primitive table[] = {
    {.name = "while", .kind = OpKind::Region, .attributes = 1, .takes = Takes::Anything,
     .role = roleInLoop, .infer = inferWhile, .evaluate = evaluateWhile,
     .reverseAll = derivatives::reverseWhile, .forward = derivatives::forwardWhile,
     .pins = &pins::loop, .batch = batchWhile, .example = exampleWhile},
};
// clang-format on

/// Whether compiled code runs a node as a loop or a call of its own. Anything else fuses with its
/// neighbours, which gains more than skipping it would.
bool isWorthSkipping(const Tensor &x) {
  const Node &node = *rawNode(x);
  if (node.op->kind != OpKind::Kernel && node.op->kind != OpKind::Region)
    return false;
  return !node.op->expand || !node.op->expand(node, node.operands, true).defined();
}

/// Moves the work that came after some node into a loop. What it reads of latents becomes a carry,
/// or closeOver() would move the work out again.
class Enclosure : public GraphRewriter {
public:
  Enclosure(WhileLoop &loop, uint64_t since) : loop_(loop), since_(since) {}

  bool stopsAt(const Node &node) const override {
    return node.serial <= since_ || !(node.dependence & OnLatent);
  }

private:
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    if (!operands.empty())
      return reapply(*rawNode(tensor), std::move(operands));
    return dependsOnLatent(tensor) ? loop_.add(tensor) : tensor;
  }

  WhileLoop &loop_;
  uint64_t since_;
};

} // namespace

extern constinit const Family whileFamily = table;

constinit const Op Op::While = row(table, "while");

WhileLoop WhileLoop::of(const Node &node, std::span<const Tensor> operands) {
  WhileLoop loop{operands[0], {}, node.attributes[0] != 0};
  std::vector<Tensor> arguments(operands.begin() + Body::firstOperand, operands.end());
  for (Tensor &argument : std::span(arguments).first(node.body->results.size()))
    argument = loop.add(argument);
  const std::vector<Tensor> next = (*node.body)(arguments);
  for (size_t i = 0; i < next.size(); ++i)
    loop.carries[i].next = next[i];
  return loop;
}

Tensor WhileLoop::add(const Tensor &init) {
  const Tensor previous = makeStepValue(init.dtype(), init.shape());
  carries.push_back({previous, init, previous});
  return previous;
}

Tensor WhileLoop::close() const {
  std::vector<Tensor> operands{limit}, placeholders, next;
  for (const Carry &carry : carries) {
    if (carry.next.dtype() > carry.init.dtype() ||
        !broadcastsTo(carry.next.shape(), carry.init.shape()))
      mismatch("a carry of a loop must keep its element type and its shape {}, but goes on with "
               "the shape {}",
               carry.init.shape().str(), carry.next.shape().str());
    operands.push_back(carry.init);
    placeholders.push_back(carry.previous);
    next.push_back(expand(cast(carry.next, carry.init.dtype()), carry.init.shape()));
  }
  std::shared_ptr<const Body> body = closeOver(placeholders, std::move(next), operands);
  return apply(Op::While, std::move(operands), {keepsHistory}, std::move(body));
}

Tensor WhileLoop::keepFirst(const Tensor &tuple, size_t kept) {
  const size_t carries = rawNode(tuple)->body->results.size();
  std::vector<Tensor> results;
  for (size_t i = 0; i < rawNode(tuple)->results.size(); ++i)
    if (i == carries || i % (carries + 1) < kept)
      results.push_back(resultOf(tuple, i));
  return makeTuple(std::move(results));
}

Tensor seenByStep(const Tensor &isActive, const Tensor &carry, const Tensor &init) {
  return carry.dtype() == DType::Int && isActive.rank() > 0 ? where(isActive, carry, init) : carry;
}

void refuseEndlessLoop(int64_t limit) {
  throw Error(
      ErrorKind::TooLarge,
      fmt::format("the condition of whileLoop still holds after its limit of {} steps", limit));
}

std::vector<Tensor> onlyIf(const Tensor &condition, std::vector<Tensor> results, uint64_t since) {
  WhileLoop loop{1};
  Enclosure enclose(loop, since);
  for (Tensor &result : results)
    result = Tensor(resolved(result));
  if (std::ranges::none_of(
          topologicalOrder(results, [&](const Node &node) { return enclose.stopsAt(node); }),
          isWorthSkipping))
    return results;
  loop.add(condition);
  loop.carries[0].next = false;
  std::vector<size_t> positions;
  for (const Tensor &result : results) {
    const Tensor inside = enclose(result);
    positions.push_back(loop.carries.size());
    loop.add(expand(cast(0, result.dtype()), result.shape()));
    loop.carries.back().next = inside;
  }
  const Tensor tuple = loop.close();
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = resultOf(tuple, positions[i]);
  return results;
}

} // namespace ppl::detail
