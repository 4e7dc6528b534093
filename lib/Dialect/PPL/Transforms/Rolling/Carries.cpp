// A trace does not show where the body of a C++ loop ends. All that is known is which step first
// needs a tensor, and by that the update of a state belongs to the step after the one that made it:
//
//   p = predict(x); observe(p);                         x = update(x, p); p = predict(x);
//   observe(p) x = update(x, p)                 is seen as
//
// The first carries x, and the second both x and p. Moving operations back by one step, so that the
// least is carried, is the retiming of a circuit for the fewest registers. The first step may
// have no update before it, and what it lacks must then be moved, to be the carry's first value.

#include "Dialect/PPL/Transforms/Rolling/Carries.h"

#include "Tensor/Graph/Interner.h"
#include "Tensor/Graph/Primitive.h"
#include "Tensor/Graph/Walks.h"

#include <algorithm>
#include <limits>

namespace ppl::ir {

using namespace ppl::detail;

namespace {

/// The choice takes time that grows with the square of a step's operations.
constexpr size_t mostOperations = 4096;
constexpr int64_t moreThanAnyCarry = int64_t{1} << 46;

/// Picks the items of the greatest total gain, where some require others. It is a minimum cut.
class Closure {
public:
  static constexpr int64_t never = std::numeric_limits<int64_t>::max() / 4;

  explicit Closure(size_t items) : source_(items), sink_(items + 1), edges_(items + 2) {}

  void gain(size_t item, int64_t amount) { connect(source_, item, amount); }
  void cost(size_t item, int64_t amount) { connect(item, sink_, amount); }
  void require(size_t item, size_t other) { connect(item, other, never); }

  /// Whether each item is in the smallest of the best sets.
  std::vector<bool> solve() {
    while (true) {
      std::vector<bool> reached(edges_.size());
      std::vector<size_t> queue{source_}, via(edges_.size());
      reached[source_] = true;
      for (size_t i = 0; i < queue.size() && !reached[sink_]; ++i)
        for (const size_t edge : edges_[queue[i]])
          if (const size_t to = ends_[edge]; room_[edge] > 0 && !reached[to]) {
            reached[to] = true;
            via[to] = edge;
            queue.push_back(to);
          }
      if (!reached[sink_])
        return reached;
      int64_t flow = never;
      for (size_t at = sink_; at != source_; at = ends_[via[at] ^ 1])
        flow = std::min(flow, room_[via[at]]);
      for (size_t at = sink_; at != source_; at = ends_[via[at] ^ 1]) {
        room_[via[at]] -= flow;
        room_[via[at] ^ 1] += flow;
      }
    }
  }

private:
  /// An edge and its reverse differ in the lowest bit of their numbers.
  void connect(size_t from, size_t to, int64_t room) {
    edges_[from].push_back(ends_.size());
    edges_[to].push_back(ends_.size() + 1);
    ends_.insert(ends_.end(), {to, from});
    room_.insert(room_.end(), {room, 0});
  }

  size_t source_, sink_;
  std::vector<std::vector<size_t>> edges_;
  std::vector<size_t> ends_;
  std::vector<int64_t> room_;
};

/// An operation on latents that each step has.
struct Operation {
  struct Read {
    size_t operation;
    /// How many steps earlier that ran.
    size_t lag;
  };

  /// In the typical step.
  Tensor tensor;
  /// How it is found in any step: as this operand of an earlier operation, or else as this root.
  std::optional<size_t> user;
  size_t position;
  std::vector<Read> reads = {};
  bool isRoot = false;
  bool isInFirstStep = true;
  /// Whether it follows from something that depends on its own past. Others need no carry.
  bool hasState = true;
};

bool isAlike(const Node &a, const Node &b) {
  return a.operands.size() == b.operands.size() && (a.operands.empty() || isSameOperation(a, b));
}

/// Each operation's node in a step, or null.
std::vector<const Node *> nodesIn(size_t step, const std::vector<Operation> &operations,
                                  const std::vector<Column> &roots) {
  std::vector<const Node *> nodes;
  for (const Operation &operation : operations) {
    const Node *node = nullptr;
    if (!operation.user)
      node = rawNode(roots[operation.position][step]);
    else if (const Node *user = nodes[*operation.user])
      node = rawNode(user->operands[operation.position]);
    nodes.push_back(node && isAlike(*node, *rawNode(operation.tensor)) ? node : nullptr);
  }
  return nodes;
}

/// The operations of a step that is late enough to be typical, users first. Empty if there is none.
std::vector<Operation> operationsOf(const std::vector<Column> &roots) {
  const size_t typical = std::min(roots[0].size() - 1, longestLag + 1);
  std::unordered_map<const Node *, size_t> stepOf;
  auto isOld = [&](const Node &node) {
    return !(node.dependence & OnLatent) || stepOf.contains(&node);
  };
  for (size_t step = 0; step <= typical; ++step)
    for (const Column &root : roots)
      for (const Tensor &tensor : topologicalOrder({&root[step], 1}, isOld))
        stepOf[rawNode(tensor)] = step;

  std::vector<Operation> operations;
  std::unordered_map<const Node *, Operation::Read> places;
  auto add = [&](const Tensor &tensor, std::optional<size_t> user, size_t position) {
    const auto found = stepOf.find(rawNode(tensor));
    if (found != stepOf.end() && found->second == typical &&
        places.try_emplace(rawNode(tensor), Operation::Read{operations.size(), 0}).second)
      operations.push_back({tensor, user, position});
  };
  for (size_t i = 0; i < roots.size(); ++i)
    add(roots[i][typical], std::nullopt, i);
  for (Operation &operation : operations)
    operation.isRoot = true;
  for (size_t i = 0; i < operations.size(); ++i) {
    const Node &node = *rawNode(operations[i].tensor);
    for (size_t k = 0; k < node.operands.size(); ++k)
      add(node.operands[k], i, k);
  }
  if (operations.size() > mostOperations)
    return {};

  for (size_t step = typical; step-- > 0;) {
    const std::vector<const Node *> nodes = nodesIn(step, operations, roots);
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (step == 0)
        operations[i].isInFirstStep = nodes[i] != nullptr;
      if (const auto found = stepOf.find(nodes[i]); found != stepOf.end() && found->second == step)
        places.try_emplace(nodes[i], Operation::Read{i, typical - step});
    }
  }
  for (Operation &operation : operations)
    for (const Tensor &operand : rawNode(operation.tensor)->operands)
      if (const auto found = places.find(rawNode(operand)); found != places.end())
        operation.reads.push_back(found->second);
  return operations;
}

void findStates(std::vector<Operation> &operations) {
  auto hasState = [&](const Operation::Read &read) { return operations[read.operation].hasState; };
  for (bool changed = true; std::exchange(changed, false);)
    for (auto next = operations.rbegin(); next != operations.rend(); ++next)
      if (next->hasState && std::ranges::none_of(next->reads, hasState)) {
        next->hasState = false;
        changed = true;
      }
}

/// What is moved also runs once too often, after the last step, so it must not be able to fail.
bool mayMove(const Node &node) {
  auto isIndex = [](const Tensor &x) { return x.dtype() == DType::Int && dependsOnLatent(x); };
  return !node.operands.empty() && node.results.empty() && node.dtype != DType::Int &&
         node.op != findPrimitive("external") && std::ranges::none_of(node.operands, isIndex);
}

/// An operation's tensor in each step from `first` on. Empty if the steps differ on the way to it.
Column columnOf(const std::vector<Operation> &operations, size_t which, ptrdiff_t first,
                const std::vector<Column> &roots) {
  std::vector<size_t> path;
  for (; operations[which].user; which = *operations[which].user)
    path.push_back(which);
  const Column &root = roots[operations[which].position];
  Column column(root.begin() + first, root.end());
  for (auto next = path.rbegin(); next != path.rend(); ++next) {
    const Operation &operation = operations[*next];
    const Node &user = *rawNode(operations[*operation.user].tensor);
    for (Tensor &tensor : column) {
      const Node &node = *rawNode(tensor);
      if (!isAlike(node, user))
        return {};
      tensor = Tensor(node.operands[operation.position]);
    }
  }
  return column;
}

} // namespace

std::vector<Column> chooseCarried(const std::vector<Column> &roots) {
  if (roots.empty())
    return {};
  std::vector<Operation> operations = operationsOf(roots);
  findStates(operations);
  const size_t count = operations.size();
  std::vector<size_t> lags(count);
  for (const Operation &operation : operations)
    for (const Operation::Read &read : operation.reads)
      lags[read.operation] = std::max(lags[read.operation], read.lag);

  // Item i moves an operation, whose value then waits one step longer. Item count + i moves all
  // that read it last, so that it waits one step less.
  Closure closure(2 * count);
  for (size_t i = 0; i < count; ++i) {
    const Operation &operation = operations[i];
    // Of two ways to carry as many numbers, the one with fewer tensors is taken.
    const int64_t size = operation.hasState ? 2 * peekCount(operation.tensor.shape()) + 1 : 0;
    closure.cost(i, mayMove(*rawNode(operation.tensor)) ? size : Closure::never);
    if (operation.hasState && !operation.isInFirstStep)
      closure.gain(i, moreThanAnyCarry);
    closure.gain(count + i, operation.isRoot && lags[i] == 0 ? 0 : size);
    for (const Operation::Read &read : operation.reads) {
      if (read.lag == 0)
        closure.require(i, read.operation);
      if (read.lag == lags[read.operation])
        closure.require(count + read.operation, i);
    }
  }
  const std::vector<bool> moved = closure.solve();

  std::vector<bool> isCarried(count);
  for (size_t i = 0; i < count; ++i) {
    if (operations[i].isRoot && moved[i])
      isCarried[i] = true;
    for (const Operation::Read &read : operations[i].reads)
      if (read.lag + moved[read.operation] > static_cast<size_t>(moved[i]))
        isCarried[read.operation] = true;
  }
  std::vector<Column> carried;
  for (size_t i = 0; i < count; ++i)
    if (isCarried[i] && operations[i].hasState)
      if (Column column = columnOf(operations, i, moved[i] ? 1 : 0, roots); !column.empty())
        carried.push_back(std::move(column));
  return carried;
}

} // namespace ppl::ir
