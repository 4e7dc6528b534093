#include "Tensor/Graph/Node.h"
#include "Tensor/Limits.h"
#include "Tensor/SizeObserver.h"
#include "ppl/Tensor/Elementwise.h"
#include "ppl/Tensor/Grad.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ostream>

namespace ppl {

using namespace detail;

Size::Size(const Tensor &scalar, std::source_location location) {
  LocationScope scope{Location(location)};
  const Node &node = nodeOf(scalar);
  if (!node.shape.empty())
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("a size must be a scalar, but its shape is {}", node.shape.str()));
  if (node.dependence & OnStep)
    throw Error(ErrorKind::LatentBranch,
                "a size or a position depends on the step of a scan, which compiled code needs to "
                "be the same in all; index with x[t], or use a mask");
  if (node.dependence & OnLatent)
    throw Error(ErrorKind::LatentBranch, "a size depends on a latent, but compiled code needs "
                                         "sizes that the data fixes; use a mask instead");
  if (node.dtype == DType::Real && node.hasValue() &&
      !(floor(scalar) == scalar && abs(scalar) < 0x1p63).item<bool>())
    throw Error(ErrorKind::BadData,
                fmt::format("a size must be a whole number, but it is {}", node.asReal(0)));
  Tensor integer = node.dtype == DType::Int ? scalar : cast(scalar, DType::Int);
  const Node &whole = nodeOf(integer);
  if (whole.hasValue() && whole.integers()[0] == unknown)
    throw Error(ErrorKind::BadUsage,
                fmt::format("{} is too large for a size or a position", unknown));
  if (whole.dependence != OnNothing)
    origin_ = std::move(integer);
  else
    number_ = whole.integers()[0];
}

Size &Size::operator+=(const Size &other) { return *this = *this + other; }
Size &Size::operator-=(const Size &other) { return *this = *this - other; }
Size &Size::operator*=(const Size &other) { return *this = *this * other; }

Size::operator int64_t() const { return isSymbolic() ? origin_.item<int64_t>() : number_; }

int64_t Size::peekOrigin() const {
  const Node &node = nodeOf(origin_);
  return node.hasValue() ? node.integers()[0] : unknown;
}

static bool isStatic(const Size &size, int64_t number) {
  return !size.isSymbolic() && size.peek() == number;
}

/// Applies Op::Add, Op::Sub or Op::Mul. Unlike an integer tensor, a size cannot become a real.
static Size combine(Op op, const Size &a, const Size &b) {
  int64_t x = a.peek();
  int64_t y = b.peek();
  int64_t result = 0;
  bool overflows = op == Op::Add   ? __builtin_add_overflow(x, y, &result)
                   : op == Op::Sub ? __builtin_sub_overflow(x, y, &result)
                                   : __builtin_mul_overflow(x, y, &result);
  if (overflows && x != Size::unknown && y != Size::unknown)
    throw Error(ErrorKind::TooLarge,
                fmt::format("the sizes {} and {} give one that is too large", x, y));
  return a.isSymbolic() || b.isSymbolic() ? Size(apply(op, {a, b})) : Size(result);
}

Size detail::addSizes(const Size &a, const Size &b) {
  if (isStatic(a, 0) || isStatic(b, 0))
    return isStatic(a, 0) ? b : a;
  return combine(Op::Add, a, b);
}

Size detail::subtractSizes(const Size &a, const Size &b) {
  return isStatic(b, 0) ? a : combine(Op::Sub, a, b);
}

Size detail::multiplySizes(const Size &a, const Size &b) {
  if (isStatic(a, 1) || isStatic(b, 1))
    return isStatic(a, 1) ? b : a;
  return combine(Op::Mul, a, b);
}

int64_t detail::peekCount(const Shape &shape) {
  Size product = 1;
  for (const Size &size : shape) {
    if (size.peek() == Size::unknown)
      return Size::unknown;
    product *= size.peek();
  }
  return product.peek();
}

Size Shape::numel() const {
  Size product = 1;
  for (const Size &size : sizes_)
    product = product * size;
  return product;
}

const Size &Shape::operator[](AxisNumber axis) const { return sizes_[resolveAxis(axis, rank())]; }

static void checkCount(const Shape &shape, int64_t count) {
  if (count < 0 || count > shape.rank())
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the shape {} has too few axes", shape.str()));
}

Shape Shape::first(int64_t count) const {
  checkCount(*this, count);
  return Shape(std::span(sizes_).first(count));
}

Shape Shape::last(int64_t count) const {
  checkCount(*this, count);
  return Shape(std::span(sizes_).last(count));
}

Shape Shape::with(AxisNumber axis, const Size &size) const {
  Shape result = *this;
  result.sizes_[resolveAxis(axis, rank())] = size;
  return result;
}

std::vector<int64_t> Shape::peek() const {
  std::vector<int64_t> numbers;
  numbers.reserve(sizes_.size());
  for (const Size &size : sizes_)
    numbers.push_back(size.peek());
  return numbers;
}

std::string detail::describe(const Size &size) {
  return size.peek() == Size::unknown ? "?" : std::to_string(size.peek());
}

std::string Shape::str() const {
  std::string text;
  for (const Size &size : sizes_)
    text += (text.empty() ? "" : ", ") + describe(size);
  return "[" + text + "]";
}

bool Shape::operator==(const Shape &other) const {
  return std::ranges::equal(sizes_, other.sizes_, [](int64_t a, int64_t b) { return a == b; });
}

std::ostream &operator<<(std::ostream &stream, const Shape &shape) { return stream << shape.str(); }
std::ostream &operator<<(std::ostream &stream, const Size &size) {
  return stream << describe(size);
}

static void trustToAgree(const Size &a, const Size &b) {
  // A bare Size::unknown is the ? of a type, which any size fits.
  auto isAny = [](const Size &size) { return isStatic(size, Size::unknown); };
  if (SizeObserver *observer = SizeObserver::current(); observer && !isAny(a) && !isAny(b))
    observer->agree(a, b);
}

/// The size that two broadcast to. Of two that agree, the better known wins.
static const Size *broadcastSizes(const Size &a, const Size &b) {
  if (isStaticOne(a) || isStaticOne(b))
    return isStaticOne(a) ? &b : &a;
  int64_t x = a.peek();
  int64_t y = b.peek();
  if (x == Size::unknown || y == Size::unknown)
    trustToAgree(a, b);
  if (x == y)
    return a.isSymbolic() && !b.isSymbolic() ? &b : &a;
  if (x == 1 || x == Size::unknown)
    return &b;
  return y == 1 || y == Size::unknown ? &a : nullptr;
}

Shape broadcastShapes(const Shape &a, const Shape &b) {
  if (a.empty() || b.empty())
    return a.empty() ? b : a;
  int64_t common = std::min(a.rank(), b.rank());
  Shape result = (a.rank() > b.rank() ? a : b).dropLast(common);
  for (int64_t axis = -common; axis < 0; ++axis) {
    const Size *size = broadcastSizes(a[axis], b[axis]);
    if (!size)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("the shapes {} and {} do not broadcast together", a.str(), b.str()));
    result.append(*size);
  }
  return result;
}

bool detail::compatible(const Size &a, const Size &b) {
  if (a.peek() != Size::unknown && b.peek() != Size::unknown)
    return a.peek() == b.peek();
  trustToAgree(a, b);
  return true;
}

bool detail::compatible(const Shape &a, const Shape &b) {
  return std::ranges::equal(a, b, [](const Size &x, const Size &y) { return compatible(x, y); });
}

bool detail::broadcastsTo(const Shape &from, const Shape &to) {
  if (from.rank() > to.rank())
    return false;
  for (int64_t axis = -from.rank(); axis < 0; ++axis)
    if (from[axis].peek() != 1 && !compatible(from[axis], to[axis]))
      return false;
  return true;
}

bool detail::identical(const Shape &a, const Shape &b) {
  return std::ranges::equal(a, b, [](const Size &x, const Size &y) {
    if (!x.isSymbolic() || !y.isSymbolic())
      return x.isSymbolic() == y.isSymbolic() && x.peek() == y.peek();
    return &nodeOf(x) == &nodeOf(y);
  });
}

void detail::checkSizes(const Shape &shape) {
  limits::rank.enforce(shape.rank());
  int64_t product = 1;
  for (const Size &size : shape) {
    int64_t number = size.peek();
    if (number == 0 || (number == Size::unknown && size.isSymbolic()))
      continue;
    if (number < 0)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("the shape {} has a negative size", shape.str()));
    if (__builtin_mul_overflow(product, number, &product))
      throw Error(ErrorKind::TooLarge, fmt::format("the shape {} is too large", shape.str()));
  }
}

int64_t detail::resolveAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("there is no axis {} in a tensor of rank {}", axis, rank));
  return axis < 0 ? axis + rank : axis;
}

} // namespace ppl
