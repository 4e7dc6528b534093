#include "Tensor/Graph/Node.h"

#include "Tensor/Graph/Primitive.h"
#include "Tensor/Graph/Recording.h"
#include "Tensor/Limits.h"
#include "Tensor/Numerics/Checked.h"

#include <fmt/core.h>

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <utility>

namespace ppl::detail {

namespace {

constinit thread_local uint64_t made = 0;

std::shared_ptr<Node> makeNode(Op op) {
  auto node = std::make_shared<Node>();
  node->op = op;
  node->serial = ++made;
  node->location = LocationScope::current();
  if (const Recording *recording = Recording::current())
    node->recording = recording->id();
  return node;
}

Shape staticShape(const Shape &shape) { return Shape(shape.peek()); }

thread_local bool deferring = false;

/// How many destructors of nodes are running on this thread, and the tensors that the deepest have
/// left for the outermost to release.
thread_local int destructorDepth = 0;
thread_local std::vector<Tensor> *leftToRelease = nullptr;

/// An empty axis counts as 1, since the strides of the others still multiply.
void checkAbstract(const Shape &shape) {
  limits::rank.enforce(shape.rank());
  double count = 1;
  for (const Size &size : shape)
    count *= static_cast<double>(std::max<int64_t>(size.peek(), 1));
  if (count > limits::abstractElements)
    throw Error(ErrorKind::TooLarge,
                fmt::format("the shape {} is too large: a step of a compiled model has at most {} "
                            "elements",
                            shape.str(), limits::abstractElements));
}

/// Null if the memory is not to be had.
std::shared_ptr<Element[]> makeStorage(int64_t count) {
  constexpr size_t hugePage = size_t{1} << 21;
  size_t bytes = count * sizeof(Element);
  if (bytes < 2 * hugePage)
    return std::make_shared_for_overwrite<Element[]>(count);
  // With small pages, the faults on a fresh array cost several times the arithmetic that fills it.
  bytes = (bytes + hugePage - 1) / hugePage * hugePage;
  void *room = std::aligned_alloc(hugePage, bytes);
  if (!room)
    return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(room, bytes, MADV_HUGEPAGE);
#endif
  return {static_cast<Element *>(room), [](Element *elements) { std::free(elements); }};
}

Tensor applyToReals(const Node &node) {
  std::vector<Tensor> operands = node.operands;
  for (size_t i = 0; i < operands.size(); ++i)
    if (operandRole(node, i) == OperandRole::Elements)
      operands[i] = apply(Op::Cast, {operands[i]}, {static_cast<int64_t>(DType::Real)});
  return apply(node.op, std::move(operands), node.attributes);
}

/// The numbers that formulas and sizes are full of. Their nodes are never destroyed, so a tensor
/// points to one without owning it, and threads share no reference count.
class CommonScalars {
public:
  CommonScalars() {
    for (size_t i = 0; i < reals.size(); ++i)
      realNodes_[i].allocate()->real = reals[i];
    for (DType dtype : {DType::Bool, DType::Int})
      for (int64_t number : {0, 1}) {
        Node &node = integerNodes_[dtype == DType::Int][number];
        node.dtype = dtype;
        node.allocate()->integer = number;
      }
  }

  const Node *find(DType dtype, Element element) const {
    auto bits = std::bit_cast<uint64_t>(element);
    if (dtype != DType::Real)
      return bits <= 1 ? &integerNodes_[dtype == DType::Int][bits] : nullptr;
    for (size_t i = 0; i < reals.size(); ++i)
      if (bits == std::bit_cast<uint64_t>(reals[i]))
        return &realNodes_[i];
    return nullptr;
  }

private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();
  static constexpr std::array reals{0.0, 1.0, 2.0, 0.5, -0.5, infinity, -infinity};

  Node realNodes_[reals.size()];
  Node integerNodes_[2][2];
};

} // namespace

uint64_t nodesMade() { return made; }

Deferral::Deferral(bool on) : outer_(std::exchange(deferring, on)) {}

Deferral::~Deferral() { deferring = outer_; }

Node::~Node() {
  constexpr int deepest = 32;
  if (operands.empty())
    return;
  if (destructorDepth == deepest) {
    std::ranges::move(operands, std::back_inserter(*leftToRelease));
    return;
  }
  std::vector<Tensor> left;
  if (destructorDepth++ == 0)
    leftToRelease = &left;
  // Last first, which is mostly the reverse of the order in memory.
  while (!operands.empty())
    operands.pop_back();
  while (!left.empty()) {
    Tensor last = std::move(left.back());
    left.pop_back();
  }
  if (--destructorDepth == 0)
    leftToRelease = nullptr;
}

Element *Node::allocate() {
  count = 1;
  bool overflows = false;
  for (const Size &size : shape)
    overflows |= __builtin_mul_overflow(count, size.peek(), &count);
  if (overflows || count < 0 || count > limits::storedElements)
    throw Error(ErrorKind::TooLarge,
                fmt::format("the shape {} is too large: a tensor has at most {} elements",
                            shape.str(), limits::storedElements));
  if (count > 1 && !(storage = makeStorage(count)))
    throw Error(ErrorKind::TooLarge,
                fmt::format("there is not enough memory for a tensor of shape {}", shape.str()));
  Element *room = count > 1 ? storage.get() : &single;
  elements = room;
  return room;
}

void Node::shareElements(const Node &other) {
  count = other.count;
  storage = other.storage;
  single = other.single;
  elements = storage ? other.elements : &single;
}

const Tensor &resolveData(const Tensor &tensor) {
  const Node *node = rawNode(tensor);
  if (!node)
    throw Error(ErrorKind::BadUsage, "a tensor is used before it has been given a value");
  Recording *recording = Recording::current();
  return recording && recording->id() != node->recording ? recording->resolve(tensor) : tensor;
}

std::optional<double> literalOf(const Tensor &tensor) {
  const Node &node = nodeOf(tensor);
  return node.op == Op::Constant && node.shape.empty() ? std::optional(node.asReal(0))
                                                       : std::nullopt;
}

Tensor apply(Op op, std::vector<Tensor> operands, std::vector<int64_t> attributes,
             std::shared_ptr<const Body> body) {
  if (op == Op::Result && rawNode(operands[0])->op == Op::Tuple)
    return rawNode(operands[0])->results[attributes[0]];
  std::shared_ptr<Node> node = makeNode(op);
  bool concrete = true;
  for (Tensor &operand : operands) {
    if (const Tensor &current = resolved(operand); &current != &operand)
      operand = current;
    const Node &source = *rawNode(operand);
    node->dependence |= source.dependence;
    concrete &= source.hasValue();
  }
  node->operands.swap(operands);
  node->attributes.swap(attributes);
  node->body = std::move(body);
  ruleOf(op, &Primitive::infer, "shape rule")(*node);
  const bool isTuple = !node->results.empty();
  limits::rank.enforce(node->shape.rank());
  if (concrete && deferring && (isTuple || !node->shape.empty()))
    node->dependence |= OnData;
  else if (concrete)
    try {
      ruleOf(op, &Primitive::evaluate, "kernel")(*node);
    } catch (const checked::Overflow &) {
      return applyToReals(*node);
    }
  if (!node->hasValue())
    checkAbstract(node->shape);
  if (node->dtype != DType::Real || op->has(Flat))
    node->dependence &= ~OnVariable;
  if (node->dependence == OnNothing && !isTuple) {
    node->op = Op::Constant;
    // The arguments are empty by now.
    node->operands.swap(operands);
    node->attributes.swap(attributes);
    node->body = nullptr;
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
  static const auto &common = *new CommonScalars;
  if (const Node *shared = common.find(dtype, element))
    return NodeAccess::wrap({std::shared_ptr<void>(), shared});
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

Tensor makeRecipe(const Tensor &value, std::function<Tensor()> recipe) {
  std::shared_ptr<Node> node = makeLeaf(Op::Recipe, OnData, value);
  node->recipe = std::make_unique<std::function<Tensor()>>(std::move(recipe));
  return NodeAccess::wrap(std::move(node));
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

Tensor makeDataLeaf(const std::string &key, const Tensor &value,
                    std::shared_ptr<const ColumnLabels> labels) {
  std::shared_ptr<Node> node = makeLeaf(Op::Data, OnData, value);
  node->key = key;
  node->labels = std::move(labels);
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
  checkAbstract(node->shape);
  return NodeAccess::wrap(std::move(node));
}

Tensor makeSizedLeaf(const std::string &key, DType dtype, Shape shape) {
  std::shared_ptr<Node> node = makeNode(Op::Data);
  node->dependence = OnData;
  node->dtype = dtype;
  node->key = key;
  node->shape = std::move(shape);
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
  checkAbstract(node->shape);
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
