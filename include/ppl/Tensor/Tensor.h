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

// C++20 reads x[i, j] as x[j], and no overload can catch that when both are plain integers. The
// compilers' warning about it is therefore an error from here on.
#if defined(__clang__)
#pragma clang diagnostic error "-Wdeprecated-comma-subscript"
#elif defined(__GNUC__)
#pragma GCC diagnostic error "-Wcomma-subscript"
#endif

namespace ppl {

namespace detail {
struct Node;
struct NodeAccess;
template <class T>
struct AfterComma;

[[noreturn]] void refuseUnsigned(uint64_t number, Location location);

/// The number itself, unless it is unsigned and would turn negative as an int64_t.
template <class T>
const T &checkUnsigned(const T &number, Location location = {}) {
  if constexpr (std::is_unsigned_v<T> && sizeof(T) == sizeof(int64_t))
    if (static_cast<int64_t>(number) < 0)
      refuseUnsigned(number, location);
  return number; // NOLINT(bugprone-return-const-ref-from-parameter)
}
} // namespace detail

class Operand;
class Shape;
class Size;

/// In order of promotion.
enum class DType : uint8_t { Bool, Int, Real };

/// An axis, counted from the end if it is negative. Any integer converts to it, but for an unsigned
/// one from 2⁶³ on, which is an ErrorKind::BadUsage. There is no need to name it.
class AxisNumber {
public:
  template <std::convertible_to<int64_t> T>
    requires(!std::floating_point<T>)
  AxisNumber(const T &number) : number_(static_cast<int64_t>(detail::checkUnsigned(number))) {}

  operator int64_t() const { return number_; }

private:
  int64_t number_;
};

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
  /// An unsigned number from 2⁶³ on, such as `i - 1` for a size_t of 0, is an ErrorKind::BadUsage.
  template <class T>
    requires std::is_arithmetic_v<T>
  Tensor(T number) {
    if constexpr (std::is_same_v<T, bool>)
      *this = fromInteger(number, DType::Bool);
    else if constexpr (std::is_integral_v<T>)
      *this = fromInteger(static_cast<int64_t>(detail::checkUnsigned(number)), DType::Int);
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
  Size size(AxisNumber axis, std::source_location location = std::source_location::current()) const;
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
  template <class T>
  void operator[](const detail::AfterComma<T> &) const = delete; // Write x[i][j] for x[i, j].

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
  /// An unsigned number from 2⁶³ on is an ErrorKind::BadUsage.
  template <std::integral T>
  Size(T number, std::source_location location = std::source_location::current())
      : number_(static_cast<int64_t>(detail::checkUnsigned(number, location))) {}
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
  const Size &operator[](AxisNumber axis) const;
  auto begin() const { return sizes_.begin(); }
  auto end() const { return sizes_.end(); }

  /// The first or last `count` sizes, and what is left without the last `count`.
  Shape first(int64_t count) const;
  Shape last(int64_t count) const;
  Shape dropLast(int64_t count) const { return first(rank() - count); }
  /// A copy with one size replaced.
  Shape with(AxisNumber axis, const Size &size) const;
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
      : Tensor(detail::checkUnsigned(number, location)), location_(location) {}

  Location location() const { return location_; }

private:
  std::source_location location_;
};

namespace detail {
/// Acts as the T that follows a comma, except that it is no index.
template <class T>
struct AfterComma {
  operator T() const { return value; }
  T value;
};
template <class T>
  requires std::is_class_v<T>
struct AfterComma<T> : T {};

template <class T>
constexpr bool isIndexClass = std::is_base_of_v<Tensor, T> || std::is_base_of_v<Size, T>;
template <class T>
constexpr bool isIndexClass<AfterComma<T>> = true;
template <class T>
concept IndexLike = std::is_arithmetic_v<T> || (requires { sizeof(T); } && isIndexClass<T>);
} // namespace detail

/// Gives its right side, as the plain comma does, but marked so that `x[i, j]` does not compile.
template <detail::IndexLike A, detail::IndexLike B>
detail::AfterComma<B> operator,(const A &, const B &last) {
  return {last};
}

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
