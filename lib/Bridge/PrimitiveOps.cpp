// The op that stands for each primitive. Dialect/PPL/IR/Computation.cpp reads them back.

#include "Bridge/ValueEmitter.h"
#include "Dialect/PPL/IR/Externals.h"
#include "Dialect/PPL/IR/Ops.h"
#include "Tensor/Regions/Carries.h"
#include "Tensor/Regions/While.h"
#include "Tensor/Regions/WithGradient.h"

namespace ppl::ir {

using core::Node;
using core::nodeOf;
using core::Op;
using mlir::Value;

/// Writes a primitive that is not elementwise.
class ValueEmitter::PrimitiveWriter {
public:
  PrimitiveWriter(ValueEmitter &values, const Tensor &tensor)
      : values_(values), tensor_(tensor), node_(nodeOf(tensor)),
        location_(values.locate(node_.location)) {
    // Arguments are evaluated in no fixed order, so they are emitted before the op.
    for (size_t i = 0; i < node_.operands.size(); ++i)
      if (core::operandRole(node_, i) != core::OperandRole::Size)
        at(i);
  }

  Value write() {
    using W = PrimitiveWriter &;
    // clang-format off
    static const std::unordered_map<Op, Value (*)(W)> ownOps = {
        {Op::Broadcast, [](W w) { return w.create<BroadcastOp>(w.at(0), w.sizes()); }},
        {Op::Reshape, [](W w) { return w.create<ReshapeOp>(w.at(0), w.sizes()); }},
        {Op::Transpose, [](W w) { return w.create<TransposeOp>(w.at(0), w.node_.attributes); }},
        {Op::Slice, [](W w) { return w.slice(); }},
        {Op::Iota, [](W w) { return w.create<IotaOp>(mlir::ValueRange(w.sizes())); }},
        {Op::Assemble, [](W w) { return w.assemble(); }},
        {Op::Gather, [](W w) { return w.create<GatherOp>(w.at(0), w.at(1), w.axis()); }},
        {Op::ScatterAdd, [](W w) { return w.create<ScatterAddOp>(w.at(0), w.at(1), w.axis(), w.sizes()); }},
        {Op::Sum, [](W w) { return w.create<SumOp>(w.at(0), w.node_.attributes); }},
        {Op::Prod, [](W w) { return w.create<ProdOp>(w.at(0), w.node_.attributes); }},
        {Op::Max, [](W w) { return w.create<MaxOp>(w.at(0), w.node_.attributes); }},
        {Op::Cumsum, [](W w) { return w.create<CumsumOp>(w.at(0), w.axis(), w.flag(1)); }},
        {Op::Matmul, [](W w) { return w.create<MatmulOp>(w.at(0), w.at(1)); }},
        {Op::Cholesky, [](W w) { return w.create<CholeskyOp>(w.at(0)); }},
        {Op::SolveTriangular, [](W w) { return w.create<SolveTriangularOp>(w.at(0), w.at(1), w.flag(0)); }},
        {Op::Result, [](W w) -> Value { return w.at(0).getDefiningOp()->getResult(w.axis()); }},
        {Op::Recurrence, [](W w) { return w.recurrence(); }},
        {Op::While, [](W w) { return w.whileLoop(); }},
        {Op::WithGradient, [](W w) { return w.withGradient(); }},
    };
    // clang-format on
    if (const auto own = ownOps.find(node_.op); own != ownOps.end())
      return own->second(*this);
    if (node_.op->kind != core::OpKind::Kernel)
      core::refuseMissingRule(node_.op, "op in the IR");
    const Value result = create<KernelOp>(llvm::StringRef(node_.op->name),
                                          values_.emit(node_.operands), node_.attributes);
    if (node_.body)
      Externals::attach(result.getDefiningOp<KernelOp>(), node_.body);
    return result;
  }

private:
  Value at(size_t i) { return values_.emit(node_.operands[i]); }
  llvm::SmallVector<Value> sizes() { return values_.emit(node_.shape).operands; }
  int64_t axis() const { return node_.attributes[0]; }
  bool flag(size_t i) const { return node_.attributes[i] != 0; }

  template <class OpType>
  Value create(auto... arguments) {
    return OpType::create(values_.builder_, location_, values_.typeOf(tensor_), arguments...);
  }

  Value slice() {
    const Sizes range = values_.emit(Shape{node_.operands[1], node_.operands[2]});
    return create<SliceOp>(at(0), axis(), range.operands, range.numbers);
  }

  Value assemble() {
    llvm::SmallVector<Value> parts;
    Shape positions;
    for (size_t i = 1; i < node_.operands.size(); i += 2) {
      parts.push_back(at(i));
      positions.append(node_.operands[i + 1]);
    }
    const Sizes starts = values_.emit(positions);
    return create<AssembleOp>(parts, axis(), starts.operands, starts.numbers, sizes());
  }

  llvm::SmallVector<mlir::Type> resultTypes() {
    return llvm::map_to_vector(node_.results,
                               [&](const Tensor &x) -> mlir::Type { return values_.typeOf(x); });
  }

  /// The block of a region that yields these.
  std::unique_ptr<mlir::Block> block(std::span<const Tensor> placeholders,
                                     std::span<const Tensor> next,
                                     std::span<const Tensor> outputs) {
    values_.openBlock(placeholders);
    const llvm::SmallVector<Value> first = values_.emit(next), second = values_.emit(outputs);
    YieldOp::create(values_.builder_, location_, first, second);
    return values_.closeBlock();
  }

  Value recurrence() {
    const Sizes length = values_.emit(Shape{node_.operands[0]});
    auto op = RecurrenceOp::create(values_.builder_, location_, resultTypes(),
                                   values_.emit(std::span(node_.operands).subspan(1)),
                                   length.operands, flag(0));
    // The region is isolated, so its constants are its own.
    mlir::Block &body = op.getBodyRegion().emplaceBlock();
    ValueEmitter inner(op.getContext(), &body, values_.recording_);
    for (const Tensor &parameter : node_.body->parameters)
      inner.bind(parameter, body.addArgument(inner.typeOf(parameter), location_));
    const llvm::SmallVector<Value> results = inner.emit(node_.body->results);
    const size_t carries = core::carryCount(node_);
    YieldOp::create(inner.builder_, location_, llvm::ArrayRef(results).take_front(carries),
                    llvm::ArrayRef(results).drop_front(carries));
    return op.getResult(0);
  }

  Value whileLoop() {
    const core::WhileLoop loop = core::WhileLoop::of(node_, node_.operands);
    std::vector<Tensor> inits, placeholders, next;
    for (const core::Carry &carry : loop.carries) {
      inits.push_back(carry.init);
      placeholders.push_back(carry.previous);
      next.push_back(carry.next);
    }
    const Sizes limit = values_.emit(Shape{loop.limit});
    std::unique_ptr<mlir::Block> body = block(placeholders, next, {});
    auto op = WhileOp::create(values_.builder_, location_, resultTypes(), limit.operands,
                              limit.numbers, values_.emit(inits), loop.keepsHistory);
    op.getBodyRegion().push_back(body.release());
    return op.getResult(0);
  }

  Value withGradient() {
    const core::OwnGradient own(node_);
    std::unique_ptr<mlir::Block> body = block(own.placeholders, {}, own.gradients);
    const Value result =
        create<WithGradientOp>(mlir::ValueRange(values_.emit(std::span(own.operands).subspan(1))));
    result.getDefiningOp()->getRegion(0).push_back(body.release());
    return result;
  }

  ValueEmitter &values_;
  const Tensor &tensor_;
  const Node &node_;
  mlir::Location location_;
};

/// Integers that are only ever used as reals are declared as reals, so that the program also takes
/// data that has fractions there.
static bool isDataAsReal(const Node &node) {
  return node.op == Op::Cast && node.dtype == DType::Real &&
         nodeOf(node.operands[0]).op == Op::Data && node.operands[0].dtype() != DType::Real;
}

Value ValueEmitter::emitPrimitive(const Tensor &tensor) {
  const Node &node = nodeOf(tensor);
  if (isDataAsReal(node))
    return emitData(nodeOf(node.operands[0]), DType::Real);
  if (node.op->kind != core::OpKind::Elementwise)
    return PrimitiveWriter(*this, tensor).write();
  const mlir::Location location = locate(node.location);
  llvm::SmallVector<Value> operands;
  for (const Tensor &operand : node.operands)
    operands.push_back(emitBroadcast(operand, node.shape, location));
  return createElementwise(builder_, location, node.op, node.attributes, operands);
}

} // namespace ppl::ir
