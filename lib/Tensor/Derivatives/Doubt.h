#pragma once

// The three-valued answers of Pinning.h: never, always, or a condition on the data.

#include "Tensor/Graph/Node.h"

namespace ppl::detail {

/// Whether a node has numbers that no other data will replace.
bool hasFinalValue(const Node &node);

/// The circumstances in which something may be true of an element.
class Doubt {
public:
  /// Never.
  Doubt() = default;
  static Doubt always();
  /// True only if terms happen to cancel. This counts only under a root, as in a distance of zero.
  static Doubt faint();
  /// True where x is zero, and true if x has an infinite element. No gradient passes through x.
  static Doubt whereZero(const Tensor &x);
  static Doubt ifInfinite(const Tensor &x);

  friend Doubt operator|(Doubt a, const Doubt &b);
  /// An upper bound on the conjunction: it is the narrower of the two.
  friend Doubt operator&(const Doubt &a, const Doubt &b);
  bool operator==(const Doubt &) const = default;

  /// True for all elements if it is true for any. An operation that moves elements needs this.
  Doubt anywhere() const;
  Doubt withoutFaint() const;
  /// A boolean that broadcasts to the elements; undefined for never.
  Tensor condition() const;

private:
  struct Clue {
    enum class Kind : uint8_t { ThisZero, AnyZero, AnyInfinite };
    bool operator==(const Clue &other) const {
      return kind == other.kind && rawNode(tensor) == rawNode(other.tensor);
    }
    Kind kind;
    Tensor tensor;
  };

  explicit Doubt(Clue clue) : clues_{std::move(clue)} {}

  bool isAlways_ = false;
  bool isFaint_ = false;
  std::vector<Clue> clues_;
};

} // namespace ppl::detail
