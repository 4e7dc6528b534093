#pragma once

// How the rows of a plate pass through a model's tensors. This is the proof that a share of the
// rows can be scored without the others.

#include "Dialect/PPL/IR/Statements.h"

#include <unordered_map>

namespace ppl::ir {

class RowFlow {
public:
  /// Why a tensor cannot be computed share by share.
  enum class Obstacle : uint8_t { None, Mixing, Position, Count };

  struct Facts {
    /// Adds those of another tensor.
    void add(const Facts &other);

    /// Whether it derives from the data's rows, or from the sites that are summed out in them.
    bool readsRows = false;
    /// Whether it derives from a site without rows that is summed out element by element.
    bool readsStates = false;
    Obstacle obstacle = Obstacle::None;
    /// Where that arose.
    Location location = {};
    /// Whether it lies between the subjects of a solve and its results. The solver lays the rows
    /// out by subject there, and keeps the subjects apart.
    bool isInSolver = false;
    /// Whether it is one of the zeros that stand for a solver's checks.
    bool isZero = false;
    /// Whether it derives from the argument of a traced function, and so has no value of its own.
    bool isBound = false;
    /// The innermost scan with whose step it changes, numbered from 1 in the order in which the
    /// scans begin, or 0.
    size_t scan = 0;
  };

  /// An axis holds rows if its size is this very tensor.
  explicit RowFlow(Tensor count) : count_(std::move(count)) {}

  std::optional<int64_t> rowAxis(const Shape &shape) const;

  /// Has a tensor count as a leaf with these facts.
  void declare(const Tensor &leaf, const Facts &facts);
  /// For a placeholder that stands for other tensors, as a carry does. Call settle() after the
  /// last.
  void define(const Tensor &placeholder, std::vector<Tensor> sources, size_t scan);
  void settle();

  bool isLeaf(const Tensor &x) const { return leaves_.contains(ppl::detail::rawNode(x)); }
  /// An undefined tensor has none.
  Facts of(const Tensor &x);
  Facts of(std::span<const Tensor> all);
  /// See RowLayout. They are those of the tensors that have been asked about.
  const std::vector<Tensor> &subjects() const { return subjects_; }

private:
  struct Definition {
    Tensor placeholder;
    std::vector<Tensor> sources;
  };
  /// Each holds the tensor too, so that its address is not reused.
  using ByNode = std::unordered_map<const ppl::detail::Node *, std::pair<Tensor, Facts>>;

  bool isCount(const Tensor &x) const;
  const Facts &known(const Tensor &x) const { return known_.at(ppl::detail::rawNode(x)).second; }
  Facts derive(const Tensor &x);
  Facts ofOperand(const ppl::detail::Node &node, size_t operand) const;
  Obstacle obstacleAt(const ppl::detail::Node &node) const;
  bool picksEachRow(const ppl::detail::Node &node) const;
  void noteSubjects(const Tensor &marked);

  Tensor count_;
  ByNode leaves_, known_;
  std::vector<Definition> definitions_;
  std::vector<Tensor> subjects_;
};

} // namespace ppl::ir
