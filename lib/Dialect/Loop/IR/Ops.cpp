#include "Dialect/Loop/IR/Ops.h"

#include "Dialect/PPL/IR/Dialect.h"

#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

#include "Dialect/Loop/IR/Dialect.cpp.inc"
#include "Dialect/Loop/IR/Enums.cpp.inc"
#include "Model/Abi.h"
#include "Tensor/Graph/Primitive.h"

using namespace mlir;

namespace ppl::loop {

/// `[3 + 5 * %i + 1 * %k]`
static ParseResult parseAddress(OpAsmParser &parser, IntegerAttr &offset,
                                DenseI64ArrayAttr &strides,
                                SmallVectorImpl<OpAsmParser::UnresolvedOperand> &indices) {
  int64_t start = 0;
  SmallVector<int64_t> list;
  if (parser.parseLSquare() || parser.parseInteger(start))
    return failure();
  while (succeeded(parser.parseOptionalPlus()))
    if (parser.parseInteger(list.emplace_back()) || parser.parseStar() ||
        parser.parseOperand(indices.emplace_back()))
      return failure();
  offset = parser.getBuilder().getI64IntegerAttr(start);
  strides = parser.getBuilder().getDenseI64ArrayAttr(list);
  return parser.parseRSquare();
}

static void printAddress(OpAsmPrinter &printer, Operation *, IntegerAttr offset,
                         ArrayRef<int64_t> strides, ValueRange indices) {
  printer << '[' << offset.getInt();
  for (auto [stride, index] : llvm::zip(strides, indices))
    printer << " + " << stride << " * " << index;
  printer << ']';
}

static LogicalResult verifyAddress(Operation *op, const Address &address) {
  auto local = address.buffer.getDefiningOp<LocalOp>();
  if (isa<FoldOp>(op) && !(local && local.getCombine()))
    return op->emitOpError("needs a local whose stores combine");
  if (auto store = dyn_cast<StoreOp>(op)) {
    std::optional<Combine> own = local ? local.getCombine() : std::nullopt;
    if ((isLogarithm(own) || isLogarithm(store.getCombine())) && own != store.getCombine())
      return op->emitOpError("must be by a logarithm exactly if its local is for that one");
  }
  // The bounds check covers only loop indices, since --ppl-guard checks computed ones.
  auto first = static_cast<double>(address.offset.typical), last = first;
  bool isOpen = address.isOpen() || exactSizeOf(address.buffer).isOpen();
  for (auto [count, index] : address.terms) {
    const int64_t stride = count.typical;
    if (ForOp loop = ForOp::of(index); loop && loop.getExtent() > 0) {
      isOpen |= loop.isOpen();
      uint64_t steps = loop.getExtent() - 1;
      // A packed load's index moves by whole blocks.
      steps -= op->hasAttr("packed") ? steps % loop.getLanes() : 0;
      (stride < 0 ? first : last) += static_cast<double>(stride) * static_cast<double>(steps);
    }
  }
  if (!isOpen && first < 0)
    return op->emitOpError("reaches before the start of its buffer");
  if (!isOpen && last >= static_cast<double>(sizeOf(address.buffer)))
    return op->emitOpError("reaches past the end of its buffer");
  return success();
}

} // namespace ppl::loop

#define GET_OP_CLASSES
#include "Dialect/Loop/IR/Ops.cpp.inc"

namespace ppl::loop {

void LoopDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Dialect/Loop/IR/Ops.cpp.inc"
      >();
}

LogicalResult KernelOp::verifyRegions() {
  auto isScalar = [](Type type) {
    return type.isF64() || type.isSignlessInteger(64) || type.isSignlessInteger(1);
  };
  auto verifyOp = [&](Operation *op) -> WalkResult {
    if (op->getDialect() == (*this)->getDialect() ||
        (op->getNumRegions() == 0 && op->getNumResults() == 1 &&
         isScalar(op->getResult(0).getType()) && llvm::all_of(op->getOperandTypes(), isScalar) &&
         isPure(op)))
      return success();
    return op->emitOpError("cannot be in a kernel, whose arithmetic is on scalars");
  };
  if (getBody()->empty() || !isa<ReturnOp>(getBody()->back()))
    return emitOpError("must end in a loop.return");
  return failure(getBody()->walk(verifyOp).wasInterrupted());
}

void ForOp::build(OpBuilder &builder, OperationState &state, const Count &extent) {
  state.getOrAddProperties<Properties>().extent = builder.getI64IntegerAttr(extent.typical);
  if (extent.isOpen())
    state.addAttribute("open.extent", formulasOf(builder.getContext(), extent));
  state.addRegion()->emplaceBlock().addArgument(builder.getI64Type(), state.location);
}

ForOp ForOp::of(Value index) {
  auto argument = dyn_cast<BlockArgument>(index);
  return argument ? dyn_cast<ForOp>(argument.getOwner()->getParentOp()) : ForOp();
}

int64_t ForOp::getLength() {
  // A chunk's length is rounded up to this, which is a multiple of its lanes.
  constexpr int64_t granule = 64;
  uint64_t length = getExtent();
  if (getChunked())
    length = llvm::alignTo(llvm::divideCeil(length, threadedLoopRound(*this).getExtent()), granule);
  return static_cast<int64_t>(length);
}

ParseResult ForOp::parse(OpAsmParser &parser, OperationState &state) {
  Builder &builder = parser.getBuilder();
  auto &properties = state.getOrAddProperties<Properties>();
  OpAsmParser::Argument index;
  index.type = builder.getI64Type();
  if (parser.parseArgument(index) || parser.parseLess() ||
      parser.parseAttribute(properties.extent, index.type))
    return failure();
  for (auto [keyword, number] : {std::pair("lanes", &properties.lanes),
                                 {"tail", &properties.tail},
                                 {"abreast", &properties.abreast},
                                 {"threads", &properties.threads}})
    if (succeeded(parser.parseOptionalKeyword(keyword)) &&
        parser.parseAttribute(*number, index.type))
      return failure();
  if (succeeded(parser.parseOptionalKeyword("masked")))
    properties.masked = builder.getUnitAttr();
  if (succeeded(parser.parseOptionalKeyword("spread")))
    properties.spread = builder.getUnitAttr();
  if (succeeded(parser.parseOptionalKeyword("chunked")))
    properties.chunked = builder.getUnitAttr();
  if (succeeded(parser.parseOptionalKeyword("unrolled")))
    properties.unrolled = builder.getUnitAttr();
  if (succeeded(parser.parseOptionalKeyword("sequential")))
    properties.sequential = builder.getUnitAttr();
  if (succeeded(parser.parseOptionalKeyword("backwards")))
    properties.backwards = builder.getUnitAttr();
  if (OpAsmParser::UnresolvedOperand condition; succeeded(parser.parseOptionalKeyword("while")))
    if (parser.parseOperand(condition) ||
        parser.resolveOperand(condition, MemRefType::get({1}, index.type), state.operands))
      return failure();
  return failure(parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
                 parser.parseRegion(*state.addRegion(), index));
}

void ForOp::print(OpAsmPrinter &printer) {
  printer << ' ' << getIndex() << " < " << getExtent();
  if (getLanes() > 1)
    printer << " lanes " << getLanes();
  if (getTail())
    printer << " tail " << *getTail();
  if (getAbreast() > 1)
    printer << " abreast " << getAbreast();
  if (getThreads())
    printer << " threads " << *getThreads();
  printer << (getMasked() ? " masked" : "") << (getSpread() ? " spread" : "")
          << (getChunked() ? " chunked" : "") << (getUnrolled() ? " unrolled" : "")
          << (getSequential() ? " sequential" : "") << (getBackwards() ? " backwards" : "");
  if (getCondition())
    printer << " while " << getCondition();
  printer.printOptionalAttrDictWithKeyword((*this)->getRawDictionaryAttrs().getValue());
  printer << ' ';
  printer.printRegion(getBodyRegion(), /*printEntryBlockArgs=*/false);
}

LogicalResult CallOp::verify() {
  const std::optional<ppl::detail::Op> op = ppl::detail::findPrimitive(getCallee());
  if (!op || !(*op)->kernel.run)
    return emitOpError("names no primitive with an array kernel");
  for (auto outer = (*this)->getParentOfType<ForOp>(); outer;
       outer = outer->getParentOfType<ForOp>())
    if (!outer.getSequential())
      return emitOpError("cannot be in a loop that is not sequential");
  return success();
}

LogicalResult LocalOp::verify() {
  if (isLogarithm(getCombine()) &&
      (sizeOf(*this) != 1 || !getType().getElementType().isF64() || getOffset()))
    return emitOpError("must be one real in registers to sum logarithms");
  return success();
}

static LogicalResult verifyThreaded(ForOp loop) {
  if (!isa<KernelOp>(loop->getParentOp()))
    return loop.emitOpError("must be outermost to have threads");
  WalkResult walk = loop.walk([&](Operation *op) -> WalkResult {
    for (Value operand : op->getOperands())
      if (!loop.defines(operand) && !isa<MemRefType>(operand.getType()) &&
          !matchPattern(operand, m_Constant()))
        return op->emitOpError("cannot use a number from outside a loop with threads");
    return success();
  });
  return failure(walk.wasInterrupted());
}

static LogicalResult verifyAbreast(ForOp loop) {
  WalkResult walk = loop.getBody()->walk([](Operation *op) {
    auto inner = dyn_cast<ForOp>(op);
    auto local = dyn_cast<LocalOp>(op);
    return WalkResult(failure((inner && inner.getAbreast() > 1) || (local && local.getOffset())));
  });
  if (walk.wasInterrupted())
    return loop.emitOpError("cannot run abreast round another such loop, or a local in memory");
  return success();
}

static LogicalResult verifyLanes(ForOp loop) {
  const uint64_t lanes = loop.getLanes();
  const std::optional<uint64_t> tail = loop.getTail();
  if ((tail || loop.getMasked()) && lanes == 1)
    return loop.emitOpError("must have lanes to have a tail or be masked");
  if (loop.getMasked() && (tail || loop.getSpread() || loop.getUnrolled()))
    return loop.emitOpError("cannot have a tail, be spread or be unrolled if it is masked");
  if (loop.getChunked() && !llvm::isPowerOf2_64(lanes))
    return loop.emitOpError("needs a power of two lanes to be chunked");
  if (!tail)
    return success();
  const bool holdsRest = !loop.isOpen() && !loop.getChunked() &&
                         loop.getExtent() < ppl::detail::longExtent &&
                         loop.getExtent() % lanes <= *tail;
  if (*tail == 1 || *tail > lanes || (lanes % *tail != 0 && !holdsRest))
    return loop.emitOpError(
        "needs a tail of several lanes that divides its own, or holds all that is left");
  return success();
}

LogicalResult ForOp::verify() {
  if (getBody()->getNumArguments() != 1 || !getIndex().getType().isSignlessInteger(64))
    return emitOpError("needs one index, of type i64");
  if (isOpen() && (getUnrolled() || getChunked() || getThreads()))
    return emitOpError("cannot be unrolled, be chunked or have threads if its extent is open");
  if (getSequential() && (getLanes() > 1 || getUnrolled()))
    return emitOpError("cannot have lanes or be unrolled if it is sequential");
  if (failed(verifyLanes(*this)))
    return failure();
  int manners = (getLanes() > 1) + getUnrolled() + getSequential();
  if (getThreads() ? manners > 0 || getAbreast() > 1 : manners > 0 && getAbreast() > 1)
    return emitOpError("can only have threads, or run abreast, if it is otherwise plain");
  if (getChunked() && (threadedLoopRound(*this) != (*this)->getParentOp() || getUnrolled()))
    return emitOpError("must be rolled, and directly in a loop with threads, to be chunked");
  if ((getThreads() && failed(verifyThreaded(*this))) ||
      (getAbreast() > 1 && failed(verifyAbreast(*this))))
    return failure();
  if (getCondition() && (!getSequential() || getBackwards() ||
                         getCondition().getType() != MemRefType::get({1}, getIndex().getType())))
    return emitOpError("must be sequential, run forwards and read one integer to have a condition");
  if (getSequential())
    return success();
  if (getBackwards())
    return emitOpError("must be sequential to run backwards");
  for (auto outer = (*this)->getParentOfType<ForOp>(); outer;
       outer = outer->getParentOfType<ForOp>())
    if (outer.getLanes() > 1 && getLanes() > 1)
      return emitOpError("cannot have lanes inside a loop that has them");
  return success();
}

bool Address::isOpen() const {
  return offset.isOpen() ||
         llvm::any_of(terms, [](const Term &term) { return term.stride.isOpen(); });
}

void Address::noteIn(Operation *op) const {
  noteCounts(op, "offset", offset);
  noteCounts(op, "strides", strides());
}

Counts Address::strides() const {
  return llvm::to_vector(llvm::map_range(terms, [](const Term &term) { return term.stride; }));
}

SmallVector<Value> Address::indices() const {
  return llvm::to_vector(llvm::map_range(terms, [](const Term &term) { return term.index; }));
}

std::optional<Count> Address::strideAlong(ForOp loop) const {
  Count stride;
  for (const Term &term : terms) {
    if (!ForOp::of(term.index) && loop.defines(term.index))
      return std::nullopt;
    if (term.index == loop.getIndex())
      stride = stride + term.stride;
  }
  return stride;
}

Value Address::load(OpBuilder &builder, mlir::Location location) const {
  auto op = LoadOp::create(builder, location, cast<MemRefType>(buffer.getType()).getElementType(),
                           buffer, offset.typical, typicalOf(strides()), indices(), false);
  noteIn(op);
  return op;
}

Value Address::fold(OpBuilder &builder, mlir::Location location) const {
  auto op = FoldOp::create(builder, location, cast<MemRefType>(buffer.getType()).getElementType(),
                           buffer, offset.typical, typicalOf(strides()), indices());
  noteIn(op);
  return op;
}

static CombineAttr toAttribute(Builder &builder, std::optional<Combine> combine) {
  return combine ? CombineAttr::get(builder.getContext(), *combine) : CombineAttr();
}

void Address::store(OpBuilder &builder, mlir::Location location, Value value,
                    std::optional<Combine> combine) const {
  noteIn(StoreOp::create(builder, location, value, toAttribute(builder, combine), buffer,
                         offset.typical, typicalOf(strides()), indices()));
}

Value createLocal(OpBuilder &builder, mlir::Location location, Type element, const Count &size,
                  std::optional<Combine> combine, int64_t lanes) {
  auto op = LocalOp::create(builder, location, MemRefType::get({size.typical}, element),
                            toAttribute(builder, combine), lanes, IntegerAttr());
  noteCounts(op, "size", size);
  return op;
}

Value createData(OpBuilder &builder, mlir::Location location, Type element, StringRef key,
                 const Count &start, ArrayRef<Count> extents, ArrayRef<Count> strides) {
  const Count size = std::accumulate(extents.begin(), extents.end(), Count(1), std::multiplies<>());
  auto op = DataOp::create(builder, location, MemRefType::get({size.typical}, element), key,
                           start.typical, typicalOf(extents), typicalOf(strides), IntegerAttr());
  noteCounts(op, "size", size);
  noteCounts(op, "start", start);
  noteCounts(op, "extents", extents);
  noteCounts(op, "strides", strides);
  return op;
}

Count exactSizeOf(Value buffer) {
  return readCount(buffer.getDefiningOp(), "size", sizeOf(buffer));
}

bool hasOpenUse(Value buffer) {
  return llvm::any_of(buffer.getUsers(), [](Operation *user) {
    return llvm::TypeSwitch<Operation *, bool>(user)
        .Case<LoadOp, StoreOp, FoldOp>([](auto access) { return Address::of(access).isOpen(); })
        .Default(false);
  });
}

bool isLong(Value buffer) {
  return sizeOf(buffer) >= ppl::detail::longExtent || exactSizeOf(buffer).isOpen();
}

int64_t sizeOf(Value buffer) { return cast<MemRefType>(buffer.getType()).getNumElements(); }

std::optional<Combine> logarithmOf(Value buffer) {
  auto local = buffer.getDefiningOp<LocalOp>();
  return local && isLogarithm(local.getCombine()) ? local.getCombine() : std::nullopt;
}

ForOp threadedLoopRound(Operation *op) {
  auto loop = op->getParentOfType<ForOp>();
  return !loop || loop.getThreads() ? loop : threadedLoopRound(loop);
}

ForOp outermostRepeating(const Address &address, ForOp loop) {
  for (;;) {
    auto outer = dyn_cast<ForOp>(loop->getParentOp());
    auto movesIt = [&](const Address::Term &term) {
      return outer.defines(term.index) && !loop.defines(term.index);
    };
    if (!outer || outer.defines(address.buffer) || llvm::any_of(address.terms, movesIt))
      return loop;
    loop = outer;
  }
}

} // namespace ppl::loop
