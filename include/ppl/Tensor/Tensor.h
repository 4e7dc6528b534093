#pragma once

#include "ppl/Tensor/Error.h"

#include <compare>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace ppl {

namespace detail {
struct Node;
struct NodeAccess;
} // namespace detail

class Operand;
class Shape;
class Size;

/// In order of promotion.
enum class DType : uint8_t { Bool, Int, Real };

/// An immutable array of doubles, 64-bit integers or booleans, with NumPy's broadcasting. Copies
/// share their storage, and any number of threads may read one.
///
/// A tensor is *tracked* if it derives from an entry of Data or from a variable(): it then
/// remembers how. While a model is being compiled its latents, and all that derives from them, are
/// *abstract*: they have a shape and no numbers.
class Tensor {
public:
  /// An undefined tensor. Any use but assignment and defined() is an error.
  Tensor() = default;
  template <class T>
    requires std::is_arithmetic_v<T>
  Tensor(T number) {
    if constexpr (std::is_same_v<T, bool>)
      *this = fromInteger(number, DType::Bool);
    else if constexpr (std::is_integral_v<T>)
      *this = fromInteger(static_cast<int64_t>(number), DType::Int);
    else
      *this = fromReal(static_cast<double>(number));
  }
  /// An integer scalar, which remembers where the size came from.
  Tensor(const Size &size);

  Tensor(const Tensor &) = default;
  Tensor(Tensor &&) noexcept = default;
  // Only variables take assignment, so `x[0] = 5` does not compile.
  Tensor &operator=(const Tensor &) & = default;
  Tensor &operator=(Tensor &&) & noexcept = default;
  ~Tensor() = default;

  bool defined() const { return node_ != nullptr; }
  bool isAbstract() const;
  bool isTracked() const;

  DType dtype() const;
  const Shape &shape() const;
  int64_t rank() const;
  /// The extent of an axis. Here and everywhere, negative axes count from the end.
  Size size(int64_t axis, std::source_location location = std::source_location::current()) const;
  /// The number of elements.
  Size numel() const;

  /// The number in a tensor of one element. An integer type takes whole numbers only.
  ///
  /// Under compile this is an error for a tensor that depends on a latent. For one that depends
  /// on data the number is noted, and bind traces the model again when it changes.
  template <class T = double>
    requires std::is_arithmetic_v<T>
  T item(std::source_location location = std::source_location::current()) const {
    if constexpr (std::is_same_v<T, bool>)
      return realItem(location) != 0;
    else if constexpr (std::is_integral_v<T>)
      return static_cast<T>(integerItem(location, std::is_signed_v<T>, sizeof(T)));
    else
      return static_cast<T>(realItem(location));
  }
  /// All elements in row-major order. Under compile, the rules of item() apply.
  std::vector<double>
  toVector(std::source_location location = std::source_location::current()) const;

  /// Indexes the first axis; the shape of the index replaces it. See index().
  Tensor operator[](const Operand &index) const;

private:
  friend struct detail::NodeAccess;
  static Tensor fromReal(double number);
  static Tensor fromInteger(int64_t number, DType dtype);
  double realItem(Location location) const;
  int64_t integerItem(Location location, bool isSigned, size_t bytes) const;

  std::shared_ptr<const detail::Node> node_;
};

/// The extent of an axis. One that came from data stays symbolic in a plate, in a shape and under
/// `+`, `-` and `*`, so that a lowered model fits data of other lengths. Converting it to a number
/// is noted, as Tensor::item() is; every other operator converts it, so `size / 2` is an integer.
class Size {
public:
  /// What peek() gives for a size that an IR file leaves open.
  static constexpr int64_t unknown = INT64_MIN;

  Size() = default;
  template <std::integral T>
  Size(T number) : number_(static_cast<int64_t>(number)) {}
  /// From a scalar that holds a whole number, such as `data["N"]`.
  Size(const Tensor &scalar, std::source_location location = std::source_location::current());

  operator int64_t() const;
  Size &operator+=(const Size &other);
  Size &operator-=(const Size &other);
  Size &operator*=(const Size &other);

  /// Whether it came from data.
  bool isSymbolic() const { return origin_.defined(); }
  /// The present number, without noting it. Use it to check or to print, never to choose what a
  /// model computes.
  int64_t peek() const { return isSymbolic() ? peekOrigin() : number_; }

private:
  friend class Tensor;
  int64_t peekOrigin() const;

  int64_t number_ = 0;
  Tensor origin_;
};

namespace detail {
template <class A, class B>
concept SizeOperands = (std::same_as<A, Size> && (std::same_as<B, Size> || std::integral<B>)) ||
                       (std::integral<A> && std::same_as<B, Size>);
Size addSizes(const Size &a, const Size &b);
Size subtractSizes(const Size &a, const Size &b);
Size multiplySizes(const Size &a, const Size &b);
} // namespace detail

template <class A, class B>
  requires detail::SizeOperands<A, B>
Size operator+(const A &a, const B &b) {
  return detail::addSizes(a, b);
}
template <class A, class B>
  requires detail::SizeOperands<A, B>
Size operator-(const A &a, const B &b) {
  return detail::subtractSizes(a, b);
}
template <class A, class B>
  requires detail::SizeOperands<A, B>
Size operator*(const A &a, const B &b) {
  return detail::multiplySizes(a, b);
}

// Without these, the operators of integers and those of tensors would fit sizes equally well.
template <std::same_as<Size> S>
bool operator==(const S &a, const S &b) {
  return int64_t{a} == int64_t{b};
}
template <std::same_as<Size> S>
std::strong_ordering operator<=>(const S &a, const S &b) {
  return int64_t{a} <=> int64_t{b};
}
template <std::same_as<Size> S>
int64_t operator/(const S &a, const S &b) {
  return int64_t{a} / int64_t{b};
}
template <std::same_as<Size> S>
int64_t operator-(const S &size) {
  return -int64_t{size};
}

/// The sizes of a tensor's axes, outermost first.
class Shape {
public:
  Shape() = default;
  Shape(std::initializer_list<Size> sizes) : sizes_(sizes) {}
  explicit Shape(std::span<const Size> sizes) : sizes_(sizes.begin(), sizes.end()) {}
  explicit Shape(std::span<const int64_t> sizes) : sizes_(sizes.begin(), sizes.end()) {}

  int64_t rank() const { return static_cast<int64_t>(sizes_.size()); }
  bool empty() const { return sizes_.empty(); }
  /// The product of the sizes.
  Size numel() const;
  /// An axis that the shape lacks is an ErrorKind::ShapeMismatch.
  const Size &operator[](int64_t axis) const;
  auto begin() const { return sizes_.begin(); }
  auto end() const { return sizes_.end(); }

  /// The first or last `count` sizes, and what is left without the last `count`.
  Shape first(int64_t count) const;
  Shape last(int64_t count) const;
  Shape dropLast(int64_t count) const { return first(rank() - count); }
  /// A copy with one size replaced.
  Shape with(int64_t axis, const Size &size) const;
  void append(const Size &size) { sizes_.push_back(size); }

  /// Size::peek() of each size.
  std::vector<int64_t> peek() const;
  /// For instance "[8, 3]".
  std::string str() const;

  /// Concatenation.
  friend Shape operator+(Shape a, const Shape &b) {
    a.sizes_.insert(a.sizes_.end(), b.begin(), b.end());
    return a;
  }
  /// Converts the sizes to numbers.
  bool operator==(const Shape &other) const;

private:
  std::vector<Size> sizes_;
};

/// The shape that both broadcast to. Throws ErrorKind::ShapeMismatch if there is none.
Shape broadcastShapes(const Shape &a, const Shape &b);

/// A function's tensor argument, together with the caller's line for error messages and the IR.
/// Tensors, numbers and sizes convert to it; there is no need to name it.
class Operand : public Tensor {
public:
  Operand(Tensor tensor, std::source_location location = std::source_location::current())
      : Tensor(std::move(tensor)), location_(location) {}
  template <class T>
    requires std::is_arithmetic_v<T> || std::same_as<T, Size>
  Operand(const T &number, std::source_location location = std::source_location::current())
      : Tensor(number), location_(location) {}

  Location location() const { return location_; }

private:
  std::source_location location_;
};

/// A real matrix from its rows. With no rows, it is an empty vector.
Tensor tensor(std::initializer_list<std::initializer_list<double>> rows,
              std::source_location location = std::source_location::current());
/// A real array of any shape from its elements, in row-major order.
Tensor tensor(std::initializer_list<double> elements, const Shape &shape,
              std::source_location location = std::source_location::current());
Tensor tensor(std::span<const double> elements, const Shape &shape,
              std::source_location location = std::source_location::current());
/// Integer and boolean arrays.
Tensor tensor(std::span<const int64_t> elements, const Shape &shape,
              std::source_location location = std::source_location::current());
Tensor tensor(std::span<const int> elements, const Shape &shape,
              std::source_location location = std::source_location::current());
Tensor tensor(const std::vector<bool> &elements, const Shape &shape,
              std::source_location location = std::source_location::current());

/// Vectors. A braced list gives reals, even if it is written in integers.
Tensor tensor(std::span<const double> elements);
Tensor tensor(std::span<const int64_t> elements);
Tensor tensor(std::span<const int> elements);
Tensor tensor(const std::vector<bool> &elements);
// Being a template, this yields to the matrix in tensor({{5}, {400}}), which fits both.
template <class = void>
Tensor tensor(std::initializer_list<double> elements) {
  return tensor(std::span(elements.begin(), elements.size()));
}

/// Prints nested lists, as JSON does; for an abstract tensor, its shape.
std::ostream &operator<<(std::ostream &stream, const Tensor &tensor);
std::ostream &operator<<(std::ostream &stream, const Shape &shape);
std::ostream &operator<<(std::ostream &stream, const Size &size);

} // namespace ppl
