#pragma once

// The graph behind Tensor.

#include "Tensor/Graph/Op.h"
#include "ppl/Tensor/Tensor.h"

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ppl::detail {

/// What a tensor derives from, as a set of bits. With none it is a constant, and keeps no graph.
enum Dependence : uint8_t {
  OnNothing = 0,
  /// Entries of Data, or their sizes: known once data is bound.
  OnData = 1,
  /// A variable(), through differentiable steps.
  OnVariable = 2,
  /// A latent or another argument of compiled code: known only in an evaluation.
  OnLatent = 4,
  /// The index or a carry of a loop that is written for one step: it has a value in each step.
  OnStep = 8,
};

struct Body;

/// What the values of a column of integers stand for.
struct ColumnLabels {
  std::vector<std::string> names;
  /// Whether the user has stated their order, so that the values are numbers too.
  bool isOrdered = false;
};

/// One element of any dtype. Booleans are the integers 0 and 1.
union Element {
  double real;
  int64_t integer;
};

struct Node {
  Node() = default;
  Node(const Node &) = delete;
  Node &operator=(const Node &) = delete;
  ~Node();

  bool hasValue() const { return elements != nullptr; }
  const double *reals() const { return &elements->real; }
  const int64_t *integers() const { return &elements->integer; }
  double asReal(int64_t i) const {
    return dtype == DType::Real ? reals()[i] : static_cast<double>(integers()[i]);
  }
  /// Sets `count`, and makes room for that many elements.
  Element *allocate();
  void shareElements(const Node &other);

  Op op = Op::Constant;
  DType dtype = DType::Real;
  uint8_t dependence = OnNothing;
  /// The Recording that was active when the node was made, or 0.
  uint32_t recording = 0;
  /// See nodesMade().
  uint64_t serial = 0;
  Location location;
  Shape shape;
  std::vector<Tensor> operands;
  /// The primitive's static arguments, such as axes.
  std::vector<int64_t> attributes;
  /// Of Op::Data and Op::DataSize.
  std::string key;
  /// Of Op::Data, or null. They go wherever the column does.
  std::shared_ptr<const ColumnLabels> labels;
  /// Of Op::Recipe.
  std::unique_ptr<std::function<Tensor()>> recipe;
  /// Of a primitive that holds a graph or a function. See Regions/Body.h.
  std::shared_ptr<const Body> body;
  /// Of a tuple, which is a node with several results: their values, or placeholders for them. Its
  /// own dtype, shape and element mean nothing, and its only users are of Op::Result.
  std::vector<Tensor> results;

  /// `count` elements in row-major order, or null if the node is abstract.
  const Element *elements = nullptr;
  int64_t count = 0;
  std::shared_ptr<Element[]> storage;
  Element single{};
};

struct NodeAccess {
  static const std::shared_ptr<const Node> &pointer(const Tensor &tensor) { return tensor.node_; }
  static Tensor wrap(std::shared_ptr<const Node> node) {
    Tensor tensor;
    tensor.node_ = std::move(node);
    return tensor;
  }
};

/// The node as it was made, for walks that must not resolve.
inline const Node *rawNode(const Tensor &tensor) { return NodeAccess::pointer(tensor).get(); }
/// resolved() for a tensor that is undefined or derives from data.
const Tensor &resolveData(const Tensor &tensor);
/// The tensor itself or, if it was derived from data before the active Recording began, its
/// counterpart for the data of that recording. Throws if the tensor is undefined.
inline const Tensor &resolved(const Tensor &tensor) {
  const Node *node = rawNode(tensor);
  return node && !(node->dependence & OnData) ? tensor : resolveData(tensor);
}
inline const Node &nodeOf(const Tensor &tensor) { return *rawNode(resolved(tensor)); }

inline bool dependsOnStep(const Tensor &tensor) { return nodeOf(tensor).dependence & OnStep; }
inline bool dependsOnLatent(const Tensor &tensor) { return nodeOf(tensor).dependence & OnLatent; }
/// The number in a constant scalar.
std::optional<double> literalOf(const Tensor &tensor);

OperandRole operandRole(const Node &node, size_t operand);

/// How many operations this thread has applied. Each later one has a greater Node::serial.
uint64_t nodesMade();

/// Applies a primitive to operands of the dtypes that it takes. The result has a value if all
/// operands do, and keeps its operands if it depends on anything. Where that value would overflow
/// the integers, the primitive is applied to the operands as reals.
Tensor apply(Op op, std::vector<Tensor> operands, std::vector<int64_t> attributes = {},
             std::shared_ptr<const Body> body = {});

/// A constant whose elements `fill` writes. Symbolic sizes are converted to numbers.
Tensor makeConstant(DType dtype, const Shape &shape, const std::function<void(Element *)> &fill);
/// Equal numbers may share one node.
Tensor makeScalar(DType dtype, Element element);
Tensor makeVariable(const Tensor &value);
/// Stands for what `recipe` computes, which must depend on data alone and equal `value`. The recipe
/// runs only if the graph is needed, by grad or by a Recording.
Tensor makeRecipe(const Tensor &value, std::function<Tensor()> recipe);
/// An untracked tensor that shares the elements of one that has some.
Tensor valueOf(const Tensor &tensor);
/// The elements of `value` as the entry `key` of some Data, with symbolic sizes.
Tensor makeDataLeaf(const std::string &key, const Tensor &value,
                    std::shared_ptr<const ColumnLabels> labels = {});
/// An abstract entry of some Data. Each size that is Size::unknown is symbolic.
Tensor makeDataLeaf(const std::string &key, DType dtype, std::span<const int64_t> sizes);
/// The same, with sizes that other entries give.
Tensor makeSizedLeaf(const std::string &key, DType dtype, Shape shape);
/// A tracked tensor that equals `tensor` but is another node, even if that is a constant.
Tensor makeAlias(const Tensor &tensor);
/// An abstract tensor that stands for something outside the graph.
Tensor makePlaceholder(DType dtype, Shape shape, Dependence dependence = OnLatent);

/// Whether two tensors with values have the same shape and the same numbers; NaN equals NaN.
bool sameValue(const Tensor &a, const Tensor &b);
/// Whether a size is the number 1, and would be for any data.
inline bool isStaticOne(const Size &size) { return !size.isSymbolic() && size.peek() == 1; }
/// Whether two shapes are equal now or, with open sizes, may be. Nothing is noted.
bool compatible(const Shape &a, const Shape &b);
bool compatible(const Size &a, const Size &b);
bool broadcastsTo(const Shape &from, const Shape &to);
/// Whether two shapes are equal for any data.
bool identical(const Shape &a, const Shape &b);
/// The present number, or "?".
std::string describe(const Size &size);
/// The number of elements now, or Size::unknown. Nothing is noted.
int64_t peekCount(const Shape &shape);
/// Throws if a size is negative, or if the product of those that are not zero overflows.
void checkSizes(const Shape &shape);
/// An axis counted from zero. Throws if a tensor of this rank has no such axis.
int64_t resolveAxis(int64_t axis, int64_t rank);
/// Adds axes of size 1 in front until x has this rank.
Tensor withRank(const Tensor &x, int64_t rank);

/// While alive, gives a known location to the nodes and errors made on this thread.
class LocationScope {
public:
  explicit LocationScope(Location location) : outer_(current_) {
    if (location.known())
      current_ = location;
  }
  explicit LocationScope(const Operand &operand) : LocationScope(operand.location()) {}
  LocationScope(const LocationScope &) = delete;
  LocationScope &operator=(const LocationScope &) = delete;
  ~LocationScope() { current_ = outer_; }

  static Location current() { return current_; }

private:
  static inline constinit thread_local Location current_;
  Location outer_;
};

/// While alive and on, apply() on this thread computes scalars only. Anything larger stays abstract
/// and counts as depending on data, so that a compiler pass leaves the work to bind.
class Deferral {
public:
  explicit Deferral(bool on = true);
  Deferral(const Deferral &) = delete;
  Deferral &operator=(const Deferral &) = delete;
  ~Deferral();

private:
  bool outer_;
};

/// A location in a file that is not C++. The name is copied.
Location makeLocation(std::string_view file, uint32_t line, uint32_t column);

} // namespace ppl::detail
