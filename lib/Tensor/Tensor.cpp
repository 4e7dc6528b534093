#include "ppl/Tensor/Tensor.h"

#include "Tensor/Graph/Node.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Tensor/Grad.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ostream>

namespace ppl {

using namespace detail;

namespace {

/// The node of a tensor whose numbers C++ is about to see.
const Node &reveal(const Tensor &tensor, Location location) {
  LocationScope scope(location);
  const Node &node = nodeOf(tensor);
  if (node.dependence & OnStep)
    throw Error(ErrorKind::LatentBranch,
                "C++ asks for a number that depends on the step of a scan, whose body is traced "
                "once for all steps; stay with tensors and use where() or cond(), or loop over "
                "markov()",
                location);
  if (node.dependence & OnLatent)
    throw Error(ErrorKind::LatentBranch,
                "C++ asks for a number that depends on a latent, so compiled code would keep just "
                "one side of any branch on it; stay with tensors and use where(), cond() or "
                "scan(), or run the "
                "model eagerly",
                location);
  if (!node.hasValue())
    throw Error(ErrorKind::BadUsage, "a size or number is needed that only the data can give",
                location);
  if (Recording *recording = Recording::current())
    recording->assume(tensor, location);
  return node;
}

const Node &revealOne(const Tensor &tensor, Location location) {
  const Node &node = reveal(tensor, location);
  if (node.count != 1)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("one number is needed, but the shape is {}", node.shape.str()),
                location);
  return node;
}

template <class Range>
Tensor fromElements(const Range &elements, DType dtype, const Shape &shape, Location location) {
  LocationScope scope(location);
  checkSizes(shape);
  if (peekCount(shape) != std::ssize(elements))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("{} elements do not fill the shape {}", elements.size(), shape.str()));
  return makeConstant(dtype, shape, [&](Element *out) {
    for (auto element : elements)
      if constexpr (std::is_floating_point_v<decltype(element)>)
        out++->real = element;
      else
        out++->integer = element;
  });
}

void printElements(std::ostream &stream, const Node &node, int64_t axis, int64_t &next) {
  if (axis == node.shape.rank()) {
    Element element = node.elements[next++];
    if (node.dtype == DType::Real)
      stream << fmt::format("{}", element.real);
    else if (node.dtype == DType::Int)
      stream << fmt::format("{}", element.integer);
    else
      stream << (element.integer ? "true" : "false");
    return;
  }
  stream << '[';
  for (int64_t i = 0; i < node.shape[axis].peek(); ++i) {
    stream << (i ? ", " : "");
    printElements(stream, node, axis + 1, next);
  }
  stream << ']';
}

} // namespace

Tensor::Tensor(const Size &size)
    : Tensor(size.isSymbolic() ? size.origin_ : Tensor(size.number_)) {}

Tensor Tensor::fromReal(double number) { return makeScalar(DType::Real, {.real = number}); }

Tensor Tensor::fromInteger(int64_t number, DType dtype) {
  return makeScalar(dtype, {.integer = number});
}

bool Tensor::isAbstract() const { return !nodeOf(*this).hasValue(); }
bool Tensor::isTracked() const { return nodeOf(*this).dependence != OnNothing; }
DType Tensor::dtype() const { return nodeOf(*this).dtype; }
const Shape &Tensor::shape() const { return nodeOf(*this).shape; }
int64_t Tensor::rank() const { return shape().rank(); }
Size Tensor::numel() const { return shape().numel(); }

Size Tensor::size(AxisNumber axis, std::source_location location) const {
  LocationScope scope{Location(location)};
  return shape()[axis];
}

double Tensor::realItem(Location location) const { return revealOne(*this, location).asReal(0); }

int64_t Tensor::integerItem(Location location, bool isSigned, size_t bytes) const {
  const Node &node = revealOne(*this, location);
  double real = node.asReal(0);
  double limit = std::ldexp(1.0, std::min(63, static_cast<int>(bytes) * 8 - isSigned));
  bool exact = node.dtype != DType::Real;
  bool fits = real >= (isSigned ? -limit : 0) && (real < limit || (exact && bytes == 8));
  if (!fits || real != std::floor(real))
    throw Error(ErrorKind::BadUsage,
                fmt::format("{} is not a whole number that fits the type asked for", real),
                location);
  return exact ? node.integers()[0] : static_cast<int64_t>(real);
}

std::vector<double> Tensor::toVector(std::source_location location) const {
  const Node &node = reveal(*this, location);
  std::vector<double> numbers(node.count);
  for (int64_t i = 0; i < node.count; ++i)
    numbers[i] = node.asReal(i);
  return numbers;
}

Tensor constant(const Operand &x) {
  reveal(x, x.location());
  return valueOf(x);
}

Tensor tensor(std::initializer_list<std::initializer_list<double>> rows,
              std::source_location location) {
  if (rows.size() == 0)
    return tensor(std::span<const double>());
  size_t columns = rows.begin()->size();
  std::vector<double> elements;
  for (auto row : rows) {
    if (row.size() != columns)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("a matrix has rows of {} and of {} elements", columns, row.size()),
                  location);
    elements.insert(elements.end(), row);
  }
  return tensor(elements, {rows.size(), columns}, location);
}

Tensor tensor(std::initializer_list<double> elements, const Shape &shape,
              std::source_location location) {
  return fromElements(elements, DType::Real, shape, location);
}

Tensor tensor(std::span<const double> elements, const Shape &shape, std::source_location location) {
  return fromElements(elements, DType::Real, shape, location);
}

Tensor tensor(std::span<const int64_t> elements, const Shape &shape,
              std::source_location location) {
  return fromElements(elements, DType::Int, shape, location);
}

Tensor tensor(std::span<const int> elements, const Shape &shape, std::source_location location) {
  return fromElements(elements, DType::Int, shape, location);
}

Tensor tensor(const std::vector<bool> &elements, const Shape &shape,
              std::source_location location) {
  return fromElements(elements, DType::Bool, shape, location);
}

Tensor tensor(std::span<const double> elements) { return tensor(elements, {elements.size()}); }
Tensor tensor(std::span<const int64_t> elements) { return tensor(elements, {elements.size()}); }
Tensor tensor(std::span<const int> elements) { return tensor(elements, {elements.size()}); }
Tensor tensor(const std::vector<bool> &elements) { return tensor(elements, {elements.size()}); }

std::ostream &operator<<(std::ostream &stream, const Tensor &tensor) {
  if (!tensor.defined())
    return stream << "<undefined>";
  const Node &node = nodeOf(tensor);
  if (!node.hasValue())
    return stream << "<abstract " << node.shape << '>';
  int64_t next = 0;
  printElements(stream, node, 0, next);
  return stream;
}

} // namespace ppl
