#pragma once

#include "Dialect/Loop/IR/Ops.h"

namespace ppl::codegen {

/// A position in a flat memref: `constant + variable`, where the latter is an index or null.
struct Position {
  mlir::Value memory;
  int64_t constant = 0;
  mlir::Value variable;

  Position operator+(int64_t step) const { return {memory, constant + step, variable}; }
};

/// Builds ops that work alike on scalars and on vectors of any number of lanes. One lane means a
/// scalar. All memory holds f64, and integers pass through it by their bits.
class LaneBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  using Combine = loop::Combine;
  using Value = mlir::Value;

  static int64_t lanesOf(Value value);
  static mlir::Type widen(mlir::Type element, int64_t lanes);

  /// Constants go at the start of this block.
  void setEntry(mlir::Block *entry);
  Value index(int64_t number);
  Value splat(mlir::TypedAttr element, int64_t lanes);
  /// A constant vector of i64.
  Value integers(llvm::ArrayRef<int64_t> numbers);
  /// An index or an i64, or a vector of the latter, as a vector of i64.
  Value integers(Value value, int64_t lanes);
  /// True in the first `count` lanes.
  Value firstLanes(int64_t count, int64_t lanes);
  /// As above, for a count that is known only at run time.
  Value firstLanes(Value count, int64_t lanes);
  Value identity(Combine combine, mlir::Type element, int64_t lanes);

  Value broadcast(Value value, int64_t lanes);
  /// Extracts `count` lanes from lane `first` on. A scalar is returned as it is.
  Value extract(Value value, int64_t first, int64_t count = 1);
  /// The lane at an index.
  Value extract(Value value, Value lane);
  Value join(mlir::ValueRange scalars);
  Value select(Value condition, Value a, Value b);
  /// One of two positions in the same memory.
  Position select(Value condition, const Position &a, const Position &b);
  Value combine(Combine combine, Value a, Value b);
  /// Combines all lanes, in halves.
  Value fold(Combine combine, Value value);
  /// A scalar op of arith, math or ppl, on operands of any lanes.
  Value elementwise(mlir::Operation *op, mlir::ValueRange operands);

  /// Moves a position by `stride` times an index or an i64.
  Position advance(Position position, Value steps, int64_t stride);
  /// As above, for a stride that is known only at run time. A null stride means 1.
  Position advance(Position position, Value steps, Value stride);
  /// Consecutive elements. With a mask, the other lanes are not touched, and load as zero.
  Value load(const Position &position, mlir::Type element, int64_t lanes, Value mask = {});
  void store(const Position &position, Value value, Value mask = {});
  /// Asks for the cache line of a position, which may be past the end of its memory.
  void prefetch(const Position &position);
  /// Allocates `size` elements on the stack.
  Position slot(int64_t size);
  /// The address of a position, as an i64.
  Value addressOf(const Position &position);
  /// Stores integers in an array on the stack, and returns a pointer to it.
  Value listOf(mlir::ValueRange integers);

  /// A loop of `count` iterations whose index goes up by `step`. A single one needs no loop, and
  /// has a null index.
  void repeat(int64_t count, int64_t step, llvm::function_ref<void(Value)> body);
  /// A loop whose index goes up by `step` from zero to below `end`.
  void repeatUntil(Value end, int64_t step, llvm::function_ref<void(Value)> body);
  /// A loop from zero to below `end`, which stops early unless `flag` gives a positive integer.
  void repeatWhile(Value end, llvm::function_ref<Value()> flag,
                   llvm::function_ref<void(Value)> body);
  void when(Value condition, llvm::function_ref<void()> body);
  /// A branch that is taken if any lane is true, and is marked as unlikely.
  void whenRarely(Value condition, llvm::function_ref<void()> body);

private:
  Value constant(mlir::TypedAttr value);
  Value indexOf(const Position &position);
  Value asType(Value value, mlir::Type element);
  Value truncate(Value real);

  mlir::Block *entry_ = nullptr;
  llvm::DenseMap<mlir::Attribute, Value> constants_;
};

} // namespace ppl::codegen
