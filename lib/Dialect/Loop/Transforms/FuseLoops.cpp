// Writes scheduled steps as a loop.kernel. See Steps.h and Schedule.h for how they come about.

#include "Dialect/Loop/IR/Ops.h"
#include "Dialect/Loop/Transforms/Passes.h"
#include "Dialect/Loop/Transforms/Schedule.h"
#include "Dialect/PPL/Transforms/Rewrite.h"

#include <map>

namespace ppl::loop {

#define GEN_PASS_DEF_FUSELOOPS
#include "Dialect/Loop/Transforms/Passes.h.inc"

namespace {

using mlir::Value;
using Path = std::vector<Schedule::Binding>;

size_t commonDepth(const Path &a, const Path &b) {
  auto loop = &Schedule::Binding::loop;
  return std::ranges::mismatch(a, b, {}, loop, loop).in1 - a.begin();
}

std::optional<Combine> combineOf(const Array &array) {
  if (!array.combine)
    return std::nullopt;
  return array.combine == Op::Sum    ? Combine::Add
         : array.combine == Op::Prod ? Combine::Mul
                                     : Combine::Max;
}

/// Writes steps into the block of a kernel.
class StepWriter {
public:
  StepWriter(const Steps &program, const ScheduleOptions &options, mlir::Block *block)
      : program_(program), schedule_(scheduleSteps(program, options)), owner_(block->getParentOp()),
        builder_(mlir::OpBuilder::atBlockEnd(block)), places_(program.arrays.size()) {
    findScopes();
  }

  void writeKernel() {
    writeBody(0);
    ReturnOp::create(builder_, owner_->getLoc(),
                     program_.result ? places_[*program_.result].value : constant(0.0));
  }

private:
  /// Where an array lives.
  struct Place {
    /// How many loops enclose all uses of the array. It holds only one iteration's elements.
    size_t depth = 0;
    std::optional<int> firstUser;
    bool takenWhole = false;
    /// A buffer or, for an array that needs none, its one element.
    Value value;
    /// How many stores by a computed index have been written, each of which may hit any element.
    int64_t scatters = 0;
  };

  void findScopes() {
    for (int i = 0; i < std::ssize(program_.steps); ++i) {
      auto use = [&](const Access &access) {
        Place &place = places_[access.array];
        const Array &array = program_.arrays[access.array];
        place.takenWhole |= program_.steps[i].takesArraysWhole();
        if (array.home != Array::Home::Local || array.writers.empty())
          return;
        const Path &path = schedule_.paths[i];
        place.depth =
            place.firstUser
                ? std::min(place.depth, commonDepth(schedule_.paths[*place.firstUser], path))
                : path.size();
        place.firstUser = place.firstUser.value_or(i);
      };
      llvm::for_each(program_.steps[i].reads, use);
      llvm::for_each(program_.steps[i].writes(), use);
    }
  }

  mlir::Location locate(const Step &step) {
    return ir::toLocation(builder_.getContext(), step.location);
  }

  /// Inserts at loop depth `depth`, before the deeper open loops, until the guard is destroyed.
  [[nodiscard]] mlir::OpBuilder::InsertionGuard moveOutTo(size_t depth) {
    mlir::OpBuilder::InsertionGuard guard(builder_);
    if (depth < open_.size())
      builder_.setInsertionPoint(open_[depth]);
    return guard;
  }

  Value constant(const Tensor &scalar) {
    auto attribute =
        ir::toAttribute(builder_.getContext(), scalar).getSplatValue<mlir::TypedAttr>();
    Value &value = constants_[attribute];
    if (!value) {
      auto guard = moveOutTo(0);
      value = ir::createConstant(builder_, owner_->getLoc(), attribute);
    }
    return value;
  }

  Count countOf(const Extent &extent) const {
    if (extent.isStatic())
      return extent.constant();
    mlir::MLIRContext *context = builder_.getContext();
    return {program_.typicalOf(extent),
            extent.at(mlir::getAffineConstantExpr(0, context),
                      [&](int symbol) { return mlir::getAffineSymbolExpr(symbol, context); })};
  }

  /// The sizes of what an array keeps, given a step that uses it: 1 for each axis that a loop round
  /// the array walks.
  Extents keptSizes(const Access &access, int step) const {
    Extents sizes = program_.arrays[access.array].sizes;
    for (size_t depth = 0; depth < places_[access.array].depth; ++depth)
      sizes[access.walks[schedule_.paths[step][depth].axis]] = 1;
    return sizes;
  }

  bool needsBuffer(const Access &access, int step) const {
    const Array &array = program_.arrays[access.array];
    return array.home != Array::Home::Local || array.combine || array.writers.size() != 1 ||
           places_[access.array].takenWhole || product(keptSizes(access, step)) != 1 ||
           schedule_.paths[array.writers[0]].size() != places_[access.array].depth;
  }

  Value bufferOf(const Access &access, int step) {
    const Array &array = program_.arrays[access.array];
    Place &place = places_[access.array];
    if (place.value)
      return place.value;
    auto guard = moveOutTo(place.depth);
    mlir::Location location = locate(program_.steps[step]);
    mlir::Type element = ir::toType(builder_.getContext(), std::max(array.dtype, DType::Int));
    const Count count = countOf(product(keptSizes(access, step)));
    if (array.home == Array::Home::Data)
      return place.value = createData(builder_, location, element, ir::core::nodeOf(array.leaf).key,
                                      0, count, Count(1));
    if (array.home == Array::Home::Input || array.home == Array::Home::Output) {
      auto type = mlir::MemRefType::get({count.typical}, element);
      const Count offset = countOf(array.offset);
      place.value = array.home == Array::Home::Input
                        ? Value(InputOp::create(builder_, location, type, offset.typical))
                        : OutputOp::create(builder_, location, type, offset.typical);
      noteCounts(place.value.getDefiningOp(), "size", count);
      noteCounts(place.value.getDefiningOp(), "offset", offset);
      return place.value;
    }
    return place.value = createLocal(builder_, location, element, count, combineOf(array));
  }

  /// The address in what the array keeps, which lacks the axes that the loops round it walk.
  Address addressOf(const Access &access, int step, Value index) {
    const Array &array = program_.arrays[access.array];
    const Path &path = schedule_.paths[step];
    size_t depth = places_[access.array].depth;
    const Extents kept = keptSizes(access, step);
    auto compact = [&](const Extent &distance) {
      Extent shorter = distance;
      for (int axis = 0; axis < std::ssize(kept); ++axis)
        if (const Extent &size = array.sizes[axis]; kept[axis] != size)
          shorter = shorter - distance / (array.stride(axis) * size) * (size - 1) *
                                  product(std::span(kept).subspan(axis + 1));
      return countOf(shorter);
    };

    Address address{bufferOf(access, step), compact(access.offset), {}};
    for (size_t i = depth; i < path.size(); ++i)
      if (const Extent &stride = access.strides[path[i].axis]; stride != 0)
        address.terms.push_back({compact(stride), open_[i].getIndex()});
    if (access.indexStride != 0)
      address.terms.push_back({compact(access.indexStride), index});
    return address;
  }

  /// The element at an address, if the block that is being written has loaded or stored it.
  Value &knownAt(const Access &access, const Address &address) {
    auto number = [](const void *pointer) { return reinterpret_cast<intptr_t>(pointer); };
    Integers key{number(builder_.getBlock()), places_[access.array].scatters,
                 number(address.buffer.getAsOpaquePointer()), address.offset.typical,
                 number(address.offset.exact.getAsOpaquePointer())};
    for (const auto &[stride, own] : address.terms)
      key.insert(key.end(), {stride.typical, number(stride.exact.getAsOpaquePointer()),
                             number(own.getAsOpaquePointer())});
    return elements_[key];
  }

  /// Loads an element once, in the outermost loop in which it is fixed and finished.
  Value read(const Access &access, int step, Value index) {
    const Array &array = program_.arrays[access.array];
    if (array.home == Array::Home::Literal)
      return constant(array.leaf);
    if (!needsBuffer(access, step))
      return places_[access.array].value;

    const Path &path = schedule_.paths[step];
    size_t depth = access.indexStride != 0 ? path.size() : 0;
    // A carry changes in the loop that updates it.
    if (!array.writers.empty())
      depth = std::max(depth, commonDepth(path, schedule_.paths[array.writers.back()]));
    for (size_t i = depth; i < path.size(); ++i)
      if (access.strides[path[i].axis] != 0)
        depth = i + 1;
    Address address = addressOf(access, step, index);
    auto guard = moveOutTo(depth);
    Value &value = knownAt(access, address);
    if (value)
      return value;
    mlir::Location location = locate(program_.steps[step]);
    value = address.load(builder_, location);
    if (array.dtype == DType::Bool)
      value = ir::createElementwise(builder_, location, Op::Less, {}, {constant(0), value});
    return value;
  }

  void writeCall(int i) {
    const Step &step = program_.steps[i];
    llvm::SmallVector<Value> buffers;
    for (const Access &access : step.reads)
      buffers.push_back(bufferOf(access, i));
    for (const Access &access : step.outputs)
      buffers.push_back(bufferOf(access, i));
    const Counts sizes =
        llvm::map_to_vector(step.sizes, [&](const Extent &size) { return countOf(size); });
    noteCounts(CallOp::create(builder_, locate(step), (*step.op)->name, buffers, typicalOf(sizes)),
               "sizes", sizes);
  }

  void writeStep(int i) {
    const Step &step = program_.steps[i];
    if (step.takesArraysWhole())
      return writeCall(i);
    mlir::Location location = locate(step);
    llvm::SmallVector<Value> operands;
    for (const Access &access : step.reads)
      operands.push_back(read(access, i, operands.empty() ? Value() : operands.front()));
    bool isIndexed = step.write.indexSize != 0 || step.reads.back().indexSize != 0;
    if (isIndexed && ir::dtypeOf(operands.front().getType()) != DType::Int)
      throw Error(ErrorKind::BadProgram, "an index is not an integer; run --ppl-guard first",
                  step.location);
    Value value =
        step.op ? ir::createElementwise(builder_, location, *step.op, step.attributes, operands)
                : operands.back();
    if (const auto votes = votes_.find(step.write.array); votes != votes_.end())
      return votes->second.store(builder_, location, asInteger(value), Combine::Max);
    if (!needsBuffer(step.write, i)) {
      places_[step.write.array].value = value;
      return;
    }
    const Array &array = program_.arrays[step.write.array];
    const Address address = addressOf(step.write, i, operands.front());
    places_[step.write.array].scatters += step.write.indexSize != 0;
    // The first value of a carry does not last.
    if (!array.combine && step.sequences == program_.steps[array.writers.back()].sequences)
      knownAt(step.write, address) = value;
    address.store(builder_, location, array.dtype == DType::Bool ? asInteger(value) : value,
                  combineOf(array));
  }

  Value asInteger(Value flag) {
    return ir::createElementwise(builder_, flag.getLoc(), Op::Cast,
                                 Integers{static_cast<int64_t>(DType::Int)}, flag);
  }

  Address createFlag(std::optional<Combine> combine = {}) {
    return {createLocal(builder_, owner_->getLoc(), builder_.getI64Type(), 1, combine), 0, {}};
  }

  /// The flag of a loop with a condition, as it is before the first iteration.
  Address writeStart(int condition) {
    const std::vector<int> &writers = program_.arrays[condition].writers;
    const Value starts = writers.empty()
                             ? constant(false)
                             : read(program_.steps[writers[0]].reads.front(), writers[0], {});
    const Address flag = createFlag();
    flag.store(builder_, owner_->getLoc(), asInteger(starts), std::nullopt);
    return flag;
  }

  ForOp createLoop(const Schedule::Loop &planned) {
    if (planned.sequence == Access::none)
      return ForOp::create(builder_, owner_->getLoc(), countOf(planned.extent));
    const Sequence &sequence = program_.sequences[planned.sequence];
    auto loop = ForOp::create(builder_, ir::toLocation(builder_.getContext(), sequence.location),
                              countOf(sequence.length));
    loop.setSequential(true);
    loop.setBackwards(sequence.backwards);
    return loop;
  }

  void writeBody(int loop) {
    for (Schedule::Item item : schedule_.loops[loop].body)
      item.isLoop ? writeLoop(item.index) : writeStep(item.index);
  }

  void writeLoop(int loop) {
    const Schedule::Loop &planned = schedule_.loops[loop];
    const std::optional<int> condition = planned.sequence == Access::none
                                             ? std::nullopt
                                             : program_.sequences[planned.sequence].condition;
    const Address flag = condition ? writeStart(*condition) : Address();
    open_.push_back(createLoop(planned));
    builder_.setInsertionPointToEnd(open_.back().getBody());
    if (condition) {
      open_.back().getConditionMutable().assign(flag.buffer);
      votes_.emplace(*condition, createFlag(Combine::Max));
    }
    writeBody(loop);
    if (condition)
      flag.store(builder_, owner_->getLoc(), votes_.at(*condition).load(builder_, owner_->getLoc()),
                 std::nullopt);
    builder_.setInsertionPointToEnd(open_.pop_back_val()->getBlock());
  }

  const Steps &program_;
  Schedule schedule_;
  mlir::Operation *owner_;
  mlir::OpBuilder builder_;
  std::vector<Place> places_;
  llvm::SmallVector<ForOp> open_;
  llvm::DenseMap<mlir::Attribute, Value> constants_;
  std::map<Integers, Value> elements_;
  /// By the condition of a loop, the greatest of its elements in the present iteration.
  std::map<int, Address> votes_;
};

struct FuseLoopsPass : impl::FuseLoopsBase<FuseLoopsPass> {
  using Base::Base;

  void runOnOperation() override {
    auto replace = [&](mlir::Operation *model) {
      Steps program;
      if (auto typical = model->getAttrOfType<mlir::DenseI64ArrayAttr>(ir::typicalAttribute))
        program.typicalLengths = typical.asArrayRef().vec();
      ir::interpret(model, program);
      mlir::OpBuilder builder(model);
      auto kernel = KernelOp::create(
          builder, model->getLoc(), mlir::SymbolTable::getSymbolName(model),
          program.typicalOf(program.inputSize), program.typicalOf(program.outputSize),
          mlir::IntegerAttr(), mlir::IntegerAttr());
      StepWriter(program, {fuse, width}, &kernel.getBodyRegion().emplaceBlock()).writeKernel();
      model->erase();
    };
    if (mlir::failed(ir::forEachModel(getOperation(), replace)))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::loop
