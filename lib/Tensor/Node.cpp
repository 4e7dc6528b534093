#include "Tensor/Node.h"

#include "Tensor/Recording.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

namespace ppl::detail {

namespace {

/// 32 GiB of elements. A larger request is a mistake in a shape, and gets an Error.
constexpr int64_t maxElements = int64_t{1} << 32;

std::shared_ptr<Node> makeNode(Op op) {
  auto node = std::make_shared<Node>();
  node->op = op;
  node->location = LocationScope::current();
  if (const Recording *recording = Recording::current())
    node->recording = recording->id();
  return node;
}

Shape staticShape(const Shape &shape) { return Shape(shape.peek()); }

thread_local bool deferring = false;

} // namespace

Deferral::Deferral(bool on) : outer_(std::exchange(deferring, on)) {}

Deferral::~Deferral() { deferring = outer_; }

Node::~Node() {
  // Takes over the operands of nodes that die with this one, so that nothing recurses on depth.
  std::vector<Tensor> dying = std::move(operands);
  while (!dying.empty()) {
    Tensor last = std::move(dying.back());
    dying.pop_back();
    const auto &pointer = NodeAccess::pointer(last);
    if (pointer.use_count() != 1)
      continue;
    auto &orphans = const_cast<Node &>(*pointer).operands;
    std::move(orphans.begin(), orphans.end(), std::back_inserter(dying));
    orphans.clear();
  }
}

Element *Node::allocate() {
  count = 1;
  for (const Size &size : shape)
    if (__builtin_mul_overflow(count, size.peek(), &count) || count > maxElements)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("a tensor of shape {} is too large", shape.str()));
  Element *room = &single;
  if (count > 1) {
    storage = std::make_shared_for_overwrite<Element[]>(count);
    room = storage.get();
  }
  elements = room;
  return room;
}

void Node::shareElements(const Node &other) {
  count = other.count;
  storage = other.storage;
  single = other.single;
  elements = storage ? storage.get() : &single;
}

const Tensor &resolved(const Tensor &tensor) {
  const Node *node = rawNode(tensor);
  if (!node)
    throw Error(ErrorKind::BadUsage, "a tensor is used before it has been given a value");
  if (node->dependence & OnData)
    if (Recording *recording = Recording::current();
        recording && recording->id() != node->recording)
      return recording->resolve(tensor);
  return tensor;
}

std::optional<double> literalOf(const Tensor &tensor) {
  const Node &node = nodeOf(tensor);
  return node.op == Op::Constant && node.shape.empty() ? std::optional(node.asReal(0))
                                                       : std::nullopt;
}

Tensor apply(Op op, std::vector<Tensor> operands, std::vector<int64_t> attributes) {
  const Primitive &rules = primitive(op);
  std::shared_ptr<Node> node = makeNode(op);
  bool concrete = true;
  for (Tensor &operand : operands) {
    if (const Tensor &current = resolved(operand); &current != &operand)
      operand = current;
    const Node &source = *rawNode(operand);
    node->dependence |= source.dependence;
    concrete &= source.hasValue();
  }
  node->operands = std::move(operands);
  node->attributes = std::move(attributes);
  rules.infer(*node);
  if (concrete && deferring && !node->shape.empty())
    node->dependence |= OnData;
  else if (concrete)
    rules.evaluate(*node);
  if (node->dtype != DType::Real || !rules.derivative)
    node->dependence &= ~OnVariable;
  if (node->dependence == OnNothing) {
    node->op = Op::Constant;
    node->operands = std::vector<Tensor>();
    node->attributes.clear();
  }
  return NodeAccess::wrap(std::move(node));
}

Tensor makeConstant(DType dtype, const Shape &shape, const std::function<void(Element *)> &fill) {
  std::shared_ptr<Node> node = makeNode(Op::Constant);
  node->dtype = dtype;
  // A constant of this shape would be wrong for other data, so the sizes are noted.
  for (const Size &size : shape)
    node->shape.append(static_cast<int64_t>(size));
  checkSizes(node->shape);
  fill(node->allocate());
  return NodeAccess::wrap(std::move(node));
}

Tensor makeScalar(DType dtype, Element element) {
  auto node = std::make_shared<Node>();
  node->dtype = dtype;
  *node->allocate() = element;
  return NodeAccess::wrap(std::move(node));
}

static std::shared_ptr<Node> makeLeaf(Op op, Dependence dependence, const Tensor &value) {
  const Node &source = nodeOf(value);
  if (!source.hasValue())
    throw Error(ErrorKind::LatentBranch, "a tensor that depends on a latent has no numbers yet");
  std::shared_ptr<Node> node = makeNode(op);
  node->dependence = dependence;
  node->dtype = source.dtype;
  node->shape = staticShape(source.shape);
  node->shareElements(source);
  return node;
}

Tensor valueOf(const Tensor &tensor) {
  if (nodeOf(tensor).dependence == OnNothing)
    return tensor;
  return NodeAccess::wrap(makeLeaf(Op::Constant, OnNothing, tensor));
}

Tensor makeVariable(const Tensor &value) {
  return NodeAccess::wrap(makeLeaf(Op::Variable, OnVariable, value));
}

/// Makes a node the size of an axis of an entry. It is a leaf, as an operand would make a cycle.
static Size makeDataSize(std::shared_ptr<Node> size, const Node &entry, int64_t axis,
                         int64_t rank) {
  size->dependence = OnData;
  size->dtype = DType::Int;
  size->key = entry.key;
  size->attributes = {axis, rank};
  return NodeAccess::wrap(std::move(size));
}

Tensor makeDataLeaf(const std::string &key, const Tensor &value) {
  std::shared_ptr<Node> node = makeLeaf(Op::Data, OnData, value);
  node->key = key;
  Shape sizes = std::exchange(node->shape, {});
  for (int64_t axis = 0; axis < sizes.rank(); ++axis)
    node->shape.append(
        makeDataSize(makeLeaf(Op::DataSize, OnData, sizes[axis]), *node, axis, sizes.rank()));
  return NodeAccess::wrap(std::move(node));
}

Tensor makeDataLeaf(const std::string &key, DType dtype, std::span<const int64_t> sizes) {
  std::shared_ptr<Node> node = makeNode(Op::Data);
  node->dependence = OnData;
  node->dtype = dtype;
  node->key = key;
  for (int64_t size : sizes)
    node->shape.append(size != Size::unknown ? Size(size)
                                             : makeDataSize(makeNode(Op::DataSize), *node,
                                                            node->shape.rank(), std::ssize(sizes)));
  return NodeAccess::wrap(std::move(node));
}

Tensor makeAlias(const Tensor &tensor) {
  const Node &source = nodeOf(tensor);
  std::shared_ptr<Node> node = makeNode(Op::Cast);
  node->dependence = source.dependence | OnData;
  node->dtype = source.dtype;
  node->shape = source.shape;
  node->operands = {resolved(tensor)};
  node->attributes = {static_cast<int64_t>(source.dtype)};
  if (source.hasValue())
    node->shareElements(source);
  return NodeAccess::wrap(std::move(node));
}

Tensor makePlaceholder(DType dtype, Shape shape, Dependence dependence) {
  std::shared_ptr<Node> node = makeNode(Op::Placeholder);
  node->dependence = dependence;
  node->dtype = dtype;
  node->shape = std::move(shape);
  return NodeAccess::wrap(std::move(node));
}

bool sameValue(const Tensor &a, const Tensor &b) {
  const Node &x = *rawNode(a);
  const Node &y = *rawNode(b);
  if (x.count != y.count || x.shape.peek() != y.shape.peek())
    return false;
  if (x.elements == y.elements)
    return true;
  bool integers = x.dtype != DType::Real && y.dtype != DType::Real;
  for (int64_t i = 0; i < x.count; ++i) {
    bool same = integers ? x.integers()[i] == y.integers()[i]
                         : x.asReal(i) == y.asReal(i) ||
                               (std::isnan(x.asReal(i)) && std::isnan(y.asReal(i)));
    if (!same)
      return false;
  }
  return true;
}

} // namespace ppl::detail
