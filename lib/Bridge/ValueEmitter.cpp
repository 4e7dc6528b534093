#include "Bridge/ValueEmitter.h"

#include "Dialect/PPL/IR/Ops.h"
#include "Distributions/Traced.h"
#include "Tensor/Graph/Walks.h"
#include "Tensor/Limits.h"

namespace ppl::ir {

using core::Node;
using core::nodeOf;
using core::Op;
using mlir::Value;

namespace {

/// The op just made or, if an equal one was made before, that one.
Value reuseEqual(std::map<std::vector<const void *>, Value> &made, mlir::Operation *op) {
  std::vector<const void *> key{op->getName().getAsOpaquePointer(),
                                op->getAttrDictionary().getAsOpaquePointer(),
                                op->getResult(0).getType().getAsOpaquePointer()};
  for (Value operand : op->getOperands())
    key.push_back(operand.getAsOpaquePointer());
  auto [entry, isNew] = made.try_emplace(key, op->getResult(0));
  if (!isNew)
    op->erase();
  return entry->second;
}

/// A constant scalar as an argument of a constructor, or null.
mlir::Attribute asLiteral(mlir::Builder &builder, const Tensor &tensor) {
  const Node &node = nodeOf(tensor);
  if (node.op != Op::Constant || !node.shape.empty())
    return {};
  if (node.dtype == DType::Real)
    return builder.getF64FloatAttr(node.reals()[0]);
  return builder.getIntegerAttr(toType(builder.getContext(), node.dtype), node.integers()[0]);
}

} // namespace

ValueEmitter::ValueEmitter(mlir::MLIRContext *context, mlir::Block *block,
                           const core::Recording *recording)
    : builder_(context), recording_(recording), blocks_{block} {
  builder_.setInsertionPointToEnd(block);
}

ValueEmitter::~ValueEmitter() {
  while (blocks_.size() > 1)
    closeBlock();
}

void ValueEmitter::openBlock(std::span<const Tensor> placeholders) {
  builder_.setInsertionPointToEnd(blocks_.emplace_back(new mlir::Block));
  for (const Tensor &placeholder : placeholders)
    bind(placeholder, blocks_.back()->addArgument(typeOf(placeholder), locate()));
}

std::unique_ptr<mlir::Block> ValueEmitter::closeBlock() {
  std::unique_ptr<mlir::Block> block(blocks_.pop_back_val());
  builder_.setInsertionPointToEnd(blocks_.back());
  return block;
}

void ValueEmitter::hoist(mlir::Operation *op) {
  auto *deepest = blocks_.begin();
  // A region may read values from outside too.
  op->walk([&](mlir::Operation *user) {
    for (Value operand : user->getOperands())
      if (auto *block = llvm::find(blocks_, operand.getParentBlock()); block != blocks_.end())
        deepest = std::max(deepest, block);
  });
  if (*deepest != op->getBlock())
    op->moveBefore(*deepest, (*deepest)->end());
}

Value ValueEmitter::hoisted(Value value) {
  if (mlir::Operation *op = value.getDefiningOp(); blocks_.size() > 1 && op && mlir::isPure(op))
    hoist(op);
  return value;
}

mlir::Location ValueEmitter::locate(Location location) {
  return toLocation(builder_.getContext(),
                    location.known() ? location : core::LocationScope::current());
}

mlir::RankedTensorType ValueEmitter::typeOf(const Tensor &tensor) {
  return toType(builder_.getContext(), tensor.dtype(), tensor.shape());
}

void ValueEmitter::bind(const Tensor &tensor, Value value) {
  values_[&nodeOf(tensor)] = value;
  held_.push_back(core::resolved(tensor));
  core::limits::operations.enforce(std::ssize(held_));
  // Room for the next ops, and for the tables to double.
  if (constexpr size_t batch = 1024, bytesInTables = 128; held_.size() % batch == 0)
    core::requireMemory(held_.size() * bytesInTables);
}

void ValueEmitter::declareData(const Tensor &leaf, bool hasRank) {
  if (!hasRank) {
    auto type = mlir::UnrankedTensorType::get(toType(builder_.getContext(), leaf.dtype()));
    return bind(leaf, hoisted(DataOp::create(builder_, locate(), type, nodeOf(leaf).key,
                                             mlir::ValueRange())));
  }
  entries_[nodeOf(leaf).key] = leaf;
  emit(leaf);
}

Value ValueEmitter::emit(const Tensor &tensor) {
  if (!tensor.defined())
    return {};
  if (auto found = values_.find(&nodeOf(tensor)); found != values_.end()) {
    if (!llvm::is_contained(blocks_, found->second.getParentBlock()))
      throw Error(ErrorKind::BadUsage, "a tensor from one step of a scan is used after the scan; "
                                       "return it from the body, as a carry or an output");
    return found->second;
  }
  if (nodeOf(tensor).operands.empty()) {
    bind(tensor, hoisted(emitLeaf(tensor)));
    return emit(tensor);
  }
  // Leaves wait until an op asks for them, since static sizes become part of a type.
  auto skip = [&](const Node &node) { return node.operands.empty() || values_.contains(&node); };
  for (const Tensor &next : core::topologicalOrder({&core::resolved(tensor), 1}, skip))
    if (!values_.contains(&nodeOf(next)))
      bind(next, hoisted(emitPrimitive(next)));
  return emit(tensor);
}

llvm::SmallVector<Value> ValueEmitter::emit(std::span<const Tensor> tensors) {
  llvm::SmallVector<Value> values;
  for (const Tensor &tensor : tensors)
    values.push_back(emit(tensor));
  return values;
}

ValueEmitter::Sizes ValueEmitter::emit(const Shape &shape) {
  Sizes sizes;
  for (const Size &size : shape) {
    sizes.numbers.push_back(size.isSymbolic() ? Size::unknown : size.peek());
    if (size.isSymbolic())
      sizes.operands.push_back(emit(Tensor(size)));
  }
  return sizes;
}

Value ValueEmitter::emitData(const Node &entry, DType dtype) {
  mlir::Type type = toType(builder_.getContext(), dtype, entry.shape);
  const std::pair key(builder_.getStringAttr(entry.key), type);
  if (auto found = data_.find(key); found != data_.end())
    return found->second;
  auto isOwn = [](const Size &size) {
    return size.isSymbolic() && nodeOf(size).op == Op::DataSize;
  };
  const Sizes sizes = llvm::any_of(entry.shape, isOwn) ? Sizes() : emit(entry.shape);
  return data_[key] = hoisted(
             DataOp::create(builder_, locate(entry.location), type, entry.key, sizes.operands));
}

Value ValueEmitter::emitLeaf(const Tensor &leaf) {
  const Node &node = nodeOf(leaf);
  if (node.op == Op::Data)
    return emitData(node, node.dtype);
  if (node.op == Op::DataSize) {
    const Tensor &entry = (recording_ ? recording_->entries() : entries_).at(node.key);
    Value operand =
        values_.contains(&nodeOf(entry)) ? emit(entry) : emitData(nodeOf(entry), DType::Real);
    return SizeOp::create(builder_, locate(), operand, node.attributes[0]);
  }
  if (!node.hasValue())
    throw Error(ErrorKind::BadUsage,
                "a tensor from another compilation is used in this one, where it means nothing");
  mlir::DenseElementsAttr elements = toAttribute(builder_.getContext(), leaf);
  Value &value = constants_[elements];
  if (!value)
    value = createConstant(builder_, locate(node.location), elements);
  return value;
}

Value ValueEmitter::emitBroadcast(const Tensor &tensor, const Shape &shape,
                                  mlir::Location location) {
  Value value = emit(tensor);
  auto type = toType(builder_.getContext(), tensor.dtype(), shape);
  if (value.getType() == type && tensor.shape().peek() == shape.peek())
    return value;
  return hoisted(reuseEqual(
      pure_, BroadcastOp::create(builder_, location, type, value, emit(shape).operands)));
}

template <class CallOp>
Value ValueEmitter::emitCall(const Description &description, mlir::Type type) {
  llvm::SmallVector<llvm::StringRef> names;
  llvm::SmallVector<mlir::Attribute> literals;
  llvm::SmallVector<Value> operands;
  for (const Argument &argument : description.arguments) {
    mlir::Attribute literal;
    if (const auto *x = std::get_if<Tensor>(&argument.value);
        x && core::isTraced(description.name) && core::isFunctionArgument(argument.name) &&
        !values_.contains(&nodeOf(*x)))
      bind(*x, hoisted(reuseEqual(pure_, ArgumentOp::create(builder_, locate(), typeOf(*x),
                                                            emit(x->shape()).operands))));
    std::visit(
        [&]<class T>(const T &value) {
          if constexpr (std::same_as<T, int64_t>) {
            literal = builder_.getI64IntegerAttr(value);
          } else if constexpr (std::same_as<T, Shape>) {
            Sizes sizes = emit(value);
            literal = builder_.getDenseI64ArrayAttr(sizes.numbers);
            operands.append(sizes.operands);
          } else {
            if constexpr (std::same_as<T, Tensor>)
              literal = asLiteral(builder_, value);
            if (!literal)
              operands.push_back(emit(value));
          }
        },
        argument.value);
    names.push_back(argument.name);
    literals.push_back(literal ? literal : builder_.getUnitAttr());
  }
  return hoisted(reuseEqual(pure_, CallOp::create(builder_, locate(), type, description.name,
                                                  builder_.getStrArrayAttr(names),
                                                  builder_.getArrayAttr(literals), operands)));
}

Value ValueEmitter::emit(const Distribution &distribution) {
  return emitCall<DistOp>(distribution.describe(), builder_.getType<DistType>());
}

Value ValueEmitter::emit(const Constraint &constraint) {
  return emitCall<SupportOp>(constraint.describe(), builder_.getType<SupportType>());
}

Value ValueEmitter::emit(const Transform &transform) {
  return emitCall<TransformOp>(transform.describe(), builder_.getType<TransformType>());
}

llvm::SmallVector<Value> ValueEmitter::emit(std::span<const PlateFrame> plates) {
  auto optional = [&](std::optional<int64_t> number) {
    return number ? builder_.getI64IntegerAttr(*number) : mlir::IntegerAttr();
  };
  llvm::SmallVector<Value> values;
  for (const PlateFrame &plate : plates) {
    Sizes size = emit(Shape{plate.size});
    values.push_back(hoisted(reuseEqual(
        pure_, PlateOp::create(builder_, locate(plate.location), builder_.getType<PlateType>(),
                               plate.name, size.operands, size.numbers, optional(plate.dim),
                               optional(plate.iteration)))));
  }
  return values;
}

} // namespace ppl::ir
