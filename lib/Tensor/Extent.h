#pragma once

// Sizes for code that serves data of any length. Such a program reads its open lengths as integer
// entries of the data, and every size in it is a polynomial in them.

#include "ppl/Tensor/Tensor.h"

#include <functional>
#include <map>

namespace ppl::detail {

/// The key of the entry that holds an open length, and the reverse.
std::string lengthKey(int symbol);
std::optional<int> lengthSymbol(const std::string &key);

/// A number, or a polynomial in lengths that are never negative. Two are equal only if they are so
/// for all lengths, and there is no order between them.
class Extent {
public:
  /// The symbols of a product, in increasing order.
  using Factors = std::vector<int>;

  Extent() = default;
  template <std::integral T>
  Extent(T number) : constant_(static_cast<int64_t>(number)) {}
  /// Throws if the size is open and no polynomial in entries that have a lengthKey().
  explicit Extent(const Size &size);
  static Extent symbol(int symbol);

  bool isStatic() const { return terms_.empty(); }
  /// Of a static one, its number.
  int64_t constant() const { return constant_; }
  /// The coefficient of each product of lengths. None is zero.
  const std::map<Factors, int64_t> &terms() const { return terms_; }
  /// Whether its coefficients show that it is at least zero.
  bool isNeverNegative() const;

  Size size() const;
  /// The polynomial on numbers of any kind, given the one for each symbol.
  template <class Number, class ValueOf>
  Number at(Number total, ValueOf valueOf) const {
    for (const auto &[factors, coefficient] : terms_) {
      Number term = valueOf(factors.front());
      for (int factor : std::span(factors).subspan(1))
        term = term * valueOf(factor);
      total = total + term * coefficient;
    }
    return total + constant_;
  }

  Extent &operator+=(const Extent &other);
  Extent &operator*=(const Extent &other) { return *this = *this * other; }
  friend Extent operator+(Extent a, const Extent &b) { return a += b; }
  friend Extent operator-(const Extent &a, const Extent &b) { return a + b * -1; }
  friend Extent operator*(const Extent &a, const Extent &b);
  /// Long division, which for numbers is that of C++.
  friend Extent operator/(const Extent &a, const Extent &b);
  friend Extent operator%(const Extent &a, const Extent &b) { return a - a / b * b; }
  friend bool operator==(const Extent &, const Extent &) = default;

  /// Some order, for keys. It is the usual one on numbers.
  static bool before(const Extent &a, const Extent &b) {
    return std::tie(a.terms_, a.constant_) < std::tie(b.terms_, b.constant_);
  }

private:
  void addTerm(const Factors &factors, int64_t coefficient);

  int64_t constant_ = 0;
  std::map<Factors, int64_t> terms_;
};

using Extents = std::vector<Extent>;

/// Whether a tensor is a polynomial in open lengths, or an integer literal.
bool isExtent(const Tensor &x);
bool isOpen(const Shape &shape);
Extents extentsOf(const Shape &shape);
inline Extents extentsOf(const Tensor &x) { return extentsOf(x.shape()); }
Shape shapeOf(const Extents &extents);
Extent product(std::span<const Extent> extents);

} // namespace ppl::detail
