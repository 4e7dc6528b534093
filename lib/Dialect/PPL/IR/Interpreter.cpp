#include "Dialect/PPL/IR/Interpreter.h"

#include "Dialect/PPL/IR/Ops.h"
#include "Dialect/PPL/IR/SiteShapes.h"
#include "Distributions/Registry.h"
#include "Tensor/Limits.h"
#include "Tensor/Node.h"
#include "ppl/Effects/Scan.h"
#include "ppl/Tensor/Operations.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <deque>

namespace ppl::ir {

namespace {

using mlir::Value;
using mlir::ValueRange;

[[noreturn]] void reject(const std::string &cause) { throw Error(ErrorKind::BadProgram, cause); }

bool mayBeSize(const Tensor &x) {
  return x.rank() == 0 && x.dtype() == DType::Int && !core::dependsOnLatent(x) &&
         !core::dependsOnStep(x);
}

template <class NamedOp>
StepNames stepNamesOf(NamedOp op) {
  if (!op.getStepNames())
    return nullptr;
  auto names = op.getStepNames()->template getAsValueRange<mlir::StringAttr>();
  return std::make_shared<std::vector<std::string>>(names.begin(), names.end());
}

/// The primitive that a `ppl.kernel` names. Those that have ops of their own come earlier.
core::Op findKernel(std::string_view name) {
  for (auto op = core::Op::SolveTriangular; op != core::Op::Recurrence;) {
    op = static_cast<core::Op>(static_cast<int>(op) + 1);
    if (core::primitive(op).kind == core::OpKind::Kernel && core::primitive(op).name == name)
      return op;
  }
  reject(llvm::formatv("there is no kernel '{0}'", name));
}

class Interpreter {
public:
  Interpreter(ModelVisitor &visitor, size_t ops, bool executes = false)
      : visitor_(visitor), executes_(executes) {
    positions_.reserve(ops);
  }

  void run(mlir::Operation *op) {
    location_ = fromLocation(op->getLoc());
    core::LocationScope scope(location_);
    // One with a dialect's prefix is a note for another tool. Any other was meant to have an
    // effect.
    for (mlir::NamedAttribute attribute : op->getDiscardableAttrs())
      if (!attribute.getName().strref().contains('.'))
        reject(llvm::formatv("'{0}' has no attribute '{1}'", op->getName(),
                             attribute.getName().strref()));
    if (scanDepth_ > 0 && llvm::isa<InputOp, OutputOp, ObjectiveOp, ParamOp>(op))
      reject(llvm::formatv("'{0}' cannot be in a scan; move it out", op->getName()));
    llvm::TypeSwitch<mlir::Operation *>(op)
        .Case<ScanOp, DataOp, InputOp, OutputOp, ObjectiveOp, CheckOp, AssumeOp, DistOp, SupportOp,
              TransformOp, PlateOp>([&](auto known) { runStatement(known); })
        .Case<SampleOp, FactorOp, DeterministicOp, ParamOp>([&](auto site) { runSite(site); })
        .Default([&](mlir::Operation *) { defineComputed(op); });
  }

private:
  using Meaning = std::variant<Tensor, Distribution, Constraint, Transform, PlateFrame>;

  template <class T>
  const T &get(Value value) const {
    auto found = positions_.find(value);
    if (found == positions_.end())
      reject("a value is used before the op that defines it");
    return std::get<T>(meanings_[found->second]);
  }
  void set(Value value, Meaning meaning) {
    if (auto [entry, isNew] = positions_.try_emplace(value, meanings_.size()); isNew)
      meanings_.push_back(std::move(meaning));
    else
      meanings_[entry->second] = std::move(meaning);
  }
  Tensor tensor(Value value) const { return value ? get<Tensor>(value) : Tensor(); }
  std::vector<Tensor> tensors(ValueRange values) const {
    std::vector<Tensor> list;
    for (Value value : values)
      list.push_back(tensor(value));
    return list;
  }

  /// Numbers, in which each dynamic one stands for the next of `operands`.
  Shape sizes(llvm::ArrayRef<int64_t> numbers, ValueRange operands) {
    size_t open = llvm::count(numbers, Size::unknown);
    if (open != operands.size())
      reject(llvm::formatv("there must be one size operand for each ?, as in sizes(%n), but there "
                           "are {0} for {1}",
                           operands.size(), open));
    Shape shape;
    auto next = operands.begin();
    for (int64_t number : numbers)
      shape.append(number == Size::unknown ? visitor_.size(tensor(*next++)) : Size(number));
    return shape;
  }
  template <class OpType>
  Shape resultShape(OpType op) {
    Shape shape = sizes(op.getType().getShape(), op.getSizes());
    core::checkSizes(shape);
    return shape;
  }

  void define(Value value, const Tensor &result) {
    auto type = llvm::dyn_cast<mlir::RankedTensorType>(value.getType());
    if (!type)
      reject("the argument of a loop's body must be a tensor of known rank");
    if (dtypeOf(type) != result.dtype() || !core::compatible(Shape(sizesOf(type)), result.shape()))
      throw Error(ErrorKind::ShapeMismatch,
                  llvm::formatv("the result is declared as {0}, but it is {1}", type,
                                toType(value.getContext(), result.dtype(), result.shape())));
    set(value, result);
  }

  void defineComputed(mlir::Operation *op) {
    Tensor result = compute(op);
    define(op->getResult(0), result);
  }

  Tensor compute(mlir::Operation *op) {
    auto isTensor = [](mlir::Type type) { return llvm::isa<mlir::RankedTensorType>(type); };
    if (op->getNumResults() != 1 || (op->getNumRegions() > 0 && !llvm::isa<RecurrenceOp>(op)))
      reject(llvm::formatv("a model cannot use '{0}'", op->getName()));
    for (mlir::TypeRange types :
         {mlir::TypeRange(op->getOperands()), mlir::TypeRange(op->getResults())})
      if (auto other = llvm::find_if_not(types, isTensor); other != types.end())
        reject(llvm::formatv("'{0}' has a value of type {1}, but a model computes on tensors of "
                             "known rank; a scalar is a tensor<f64>",
                             op->getName(), *other));
    if (op->getName().getStringRef() == "arith.constant")
      return toTensor(op->getAttr("value"));

    Tensor x = op->getNumOperands() ? tensor(op->getOperand(0)) : Tensor();
    auto axis = [&](auto op) { return core::resolveAxis(op.getAxis(), x.rank()); };
    return llvm::TypeSwitch<mlir::Operation *, Tensor>(op)
        .Case([&](SizeOp op) { return Tensor(x.size(axis(op))); })
        .Case([&](BroadcastOp op) { return expand(x, resultShape(op)); })
        .Case([&](ReshapeOp op) { return reshape(x, resultShape(op)); })
        .Case([&](TransposeOp op) { return permute(x, op.getOrder().vec()); })
        .Case([&](SliceOp op) {
          Shape range = sizes(op.getStaticRange(), op.getRange());
          return core::apply(core::Op::Slice, {x, range[0], range[1]}, {axis(op)});
        })
        .Case([&](ArgumentOp op) {
          return core::makePlaceholder(dtypeOf(op.getType()), resultShape(op));
        })
        .Case([&](IotaOp op) { return arange(resultShape(op)[0]); })
        .Case([&](AssembleOp op) { return assemble(op); })
        .Case([&](GatherOp op) { return gather(x, axis(op), tensor(op.getIndex())); })
        .Case([&](ScatterAddOp op) {
          std::vector<Tensor> operands{x, tensor(op.getIndex())};
          llvm::append_range(operands, resultShape(op));
          return core::apply(core::Op::ScatterAdd, operands, {axis(op)});
        })
        .Case([&](SumOp op) { return sum(x, op.getAxes().vec()); })
        .Case([&](ProdOp op) { return prod(x, op.getAxes().vec()); })
        .Case([&](MaxOp op) { return max(x, op.getAxes().vec()); })
        .Case([&](CumsumOp op) {
          return core::apply(core::Op::Cumsum, {x}, {axis(op), op.getBackwards()});
        })
        .Case([&](MatmulOp op) { return matmul(x, tensor(op.getRhs())); })
        .Case([&](CholeskyOp) { return cholesky(x); })
        .Case([&](SolveTriangularOp op) {
          return solveTriangular(x, tensor(op.getRhs()), {.transpose = op.getTransposed()});
        })
        .Case([&](ChainOp) { return core::apply(core::Op::Chain, tensors(op->getOperands())); })
        .Case([&](KernelOp op) {
          const core::Op kernel = findKernel(op.getCallee());
          if (kernel != core::Op::GroupRows && kernel != core::Op::TriangularFactors &&
              !llvm::all_of(op.getArguments().getTypes(),
                            [](mlir::Type type) { return dtypeOf(type) == DType::Real; }))
            reject(llvm::formatv("the kernel '{0}' takes tensors of f64", op.getCallee()));
          return core::apply(kernel, tensors(op.getArguments()), op.getOptions().vec());
        })
        .Case([&](RecurrenceOp op) { return recurrence(op); })
        .Default([&](mlir::Operation *) { return elementwise(op); });
  }

  /// The end of a loop's body, which must take and yield this many values.
  static YieldOp yieldOf(mlir::Block &body, size_t arguments, size_t carries, size_t outputs) {
    auto yield = body.empty() ? YieldOp() : llvm::dyn_cast<YieldOp>(body.back());
    if (!yield || body.getNumArguments() != arguments || yield.getNext().size() != carries ||
        yield.getOutputs().size() != outputs)
      reject(llvm::formatv("the body must end in a ppl.yield with {0} next values, one for each "
                           "carry, and {1} outputs",
                           carries, outputs));
    return yield;
  }

  Tensor recurrence(RecurrenceOp op) {
    std::vector<Tensor> operands = tensors(op.getArguments());
    if (operands.empty() || op.getType().getRank() == 0)
      reject("a recurrence needs a carry, and a result with an axis of steps");
    YieldOp yield = yieldOf(*op.getBody(), operands.size(), 1, 0);
    auto body = std::make_shared<core::Body>();
    for (Value argument : op.getBody()->getArguments()) {
      auto type = llvm::dyn_cast<mlir::RankedTensorType>(argument.getType());
      if (!type || !type.hasStaticShape())
        reject("sizes in a recurrence must be static; run --ppl-specialize with the data first");
      Tensor value = core::makeStepValue(dtypeOf(type), Shape(sizesOf(type)));
      define(argument,
             body->carry.defined() ? body->inputs.emplace_back(value) : body->carry = value);
    }
    for (mlir::Operation &inner : op.getBody()->without_terminator()) {
      core::LocationScope scope(fromLocation(inner.getLoc()));
      defineComputed(&inner);
    }
    body->next = tensor(yield.getNext()[0]);
    operands.insert(operands.begin() + 1, resultShape(op)[0]);
    return core::apply(core::Op::Recurrence, operands, {op.getBackwards()}, body);
  }

  /// The model has been verified.
  void executeScan(ScanOp op) {
    mlir::Block &body = *op.getBody();
    auto step = [&](const std::vector<Tensor> &carry, const Tensor &index) {
      set(body.getArgument(0), index);
      for (auto [argument, value] : llvm::zip(body.getArguments().drop_front(), carry))
        set(argument, value);
      for (mlir::Operation &inner : body.without_terminator())
        run(&inner);
      auto yield = llvm::cast<YieldOp>(body.back());
      return core::ScanStep{tensors(yield.getNext()), tensors(yield.getOutputs())};
    };
    const core::ScanStep last = core::scan(sizes(op.getStaticLength(), op.getLength())[0],
                                           tensors(op.getInits()), step, {}, {});
    for (auto [value, result] : llvm::zip(op.getResults(), last.outputs))
      define(value, result);
  }

  void runStatement(ScanOp op) {
    if (executes_)
      return executeScan(op);
    Scan scan{location_,
              {sizes(op.getStaticLength(), op.getLength())[0], core::makeStepIndex()},
              scanDepth_ > 0};
    if (int64_t length = scan.loop.length.peek(); length < 1 && length != Size::unknown)
      throw Error(ErrorKind::BadUsage,
                  llvm::formatv("a scan needs at least one step, but its length is {0}", length));
    core::limits::scans.enforce(scanDepth_ + 1);
    mlir::Block &body = *op.getBody();
    size_t carries = op.getInits().size();
    YieldOp yield = yieldOf(body, carries + 1, carries, op.getNumResults());
    define(body.getArgument(0), scan.loop.index);
    for (const Tensor &init : tensors(op.getInits())) {
      scan.loop.carries.push_back({core::makeStepValue(init.dtype(), init.shape()), init, {}});
      define(body.getArgument(scan.loop.carries.size()), scan.loop.carries.back().previous);
    }

    visitor_.enterScan(scan);
    ++scanDepth_;
    for (mlir::Operation &inner : body.without_terminator())
      run(&inner);
    --scanDepth_;
    for (auto [carry, value] : llvm::zip(scan.loop.carries, yield.getNext())) {
      carry.next = tensor(value);
      if (carry.next.dtype() != carry.init.dtype() ||
          !core::compatible(carry.next.shape(), carry.init.shape()))
        throw Error(ErrorKind::ShapeMismatch,
                    llvm::formatv("a carry starts as {0}, so it cannot go on as {1}",
                                  toType(op.getContext(), carry.init.dtype(), carry.init.shape()),
                                  toType(op.getContext(), carry.next.dtype(), carry.next.shape())));
    }
    for (const Tensor &output : tensors(yield.getOutputs()))
      scan.addOutput(output);
    for (auto [value, result] : llvm::zip(op.getResults(), visitor_.exitScan(scan)))
      define(value, result);
  }

  Tensor assemble(AssembleOp op) {
    Shape starts = sizes(op.getStaticStarts(), op.getStarts());
    if (op.getParts().empty() || starts.rank() != std::ssize(op.getParts()))
      reject("there must be one start for each part");
    int64_t axis = core::resolveAxis(op.getAxis(), op.getType().getRank());
    std::vector<Tensor> operands{resultShape(op)[axis]};
    for (auto [part, start] : llvm::zip(tensors(op.getParts()), starts)) {
      if (part.dtype() != dtypeOf(op.getType()))
        reject("the parts must have the element type of the result");
      operands.insert(operands.end(), {part, start});
    }
    return core::apply(core::Op::Assemble, operands, {axis});
  }

  Tensor elementwise(mlir::Operation *op) const {
    std::vector<Tensor> operands = tensors(op->getOperands());
    for (const Tensor &operand : operands)
      if (!core::compatible(operand.shape(), operands[0].shape()))
        throw Error(ErrorKind::ShapeMismatch,
                    llvm::formatv("the operands of '{0}' have the shapes {1} and {2}",
                                  op->getName(), operands[0].shape().str(), operand.shape().str()));
    Tensor result = operands.empty() ? Tensor() : interpretElementwise(op, operands);
    if (!result.defined())
      reject(llvm::formatv("a model cannot use '{0}' to make a {1}", op->getName(),
                           op->getResult(0).getType()));
    return result;
  }

  void runStatement(DataOp op) {
    DataType type{dtypeOf(op.getType())};
    if (auto ranked = llvm::dyn_cast<mlir::RankedTensorType>(op.getType()))
      type.sizes = sizesOf(ranked);
    if (!op.getSizes().empty())
      type = DataType::of(type.dtype,
                          sizes(type.sizes.value_or(std::vector<int64_t>()), op.getSizes()));
    set(op, visitor_.data(op.getName().str(), type));
  }

  void runStatement(InputOp op) {
    if (!inputNames_.insert(op.getName()).second)
      reject(llvm::formatv("an earlier input also has the name '{0}'", op.getName()));
    Tensor placeholder = makeUnknown(dtypeOf(op.getType()), resultShape(op));
    define(op, visitor_.input(op.getName().str(), placeholder));
  }

  void runStatement(OutputOp op) {
    visitor_.namedOutput({op.getName().str(), tensor(op.getValue()), stepNamesOf(op)});
  }

  void runStatement(ObjectiveOp op) {
    if (std::exchange(hasObjective_, true))
      reject("a model has at most one objective");
    visitor_.objective(tensor(op.getValue()));
  }

  void runStatement(CheckOp op) {
    Check check{checkKind(op.getKind()),
                op.getStatement().str(),
                op.getSite().value_or("").str(),
                location_,
                tensor(op.getHolds()),
                tensor(op.getValue()),
                static_cast<int64_t>(op.getEventRank()),
                stepNamesOf(op)};
    if (check.eventRank > check.value.rank())
      reject(llvm::formatv("the event_rank is {0}, but the value has the rank {1}", check.eventRank,
                           check.value.rank()));
    broadcastShapes(check.holds.shape(), check.value.shape().dropLast(check.eventRank));
    visitor_.check(check);
  }

  void runStatement(AssumeOp op) {
    core::Deferral evaluate(false);
    Assumption assumption{tensor(op.getValue()), toTensor(op.getExpected()), location_};
    if (core::dependsOnLatent(assumption.value) || core::dependsOnStep(assumption.value))
      reject("only what depends on data alone can be assumed");
    core::Deferral defer;
    visitor_.assume(assumption);
  }

  template <class CallOp>
  Description describe(CallOp op) {
    Description description{op.getCallee().str(), {}};
    ValueRange operands = op.getArguments();
    int depth = 0;
    for (Value operand : operands)
      depth = std::max(depth, depths_.lookup(operand));
    core::limits::wrapping.enforce(depth + 1);
    depths_[op] = depth + 1;

    auto take = [&](size_t count) {
      return std::exchange(operands, operands.drop_front(count)).take_front(count);
    };
    for (auto [name, literal] : llvm::zip(op.getNames(), op.getLiterals())) {
      Argument &argument = description.arguments.emplace_back();
      argument.name = llvm::cast<mlir::StringAttr>(name).str();
      if (auto flag = llvm::dyn_cast<mlir::BoolAttr>(literal))
        argument.value = Tensor(flag.getValue());
      else if (auto integer = llvm::dyn_cast<mlir::IntegerAttr>(literal))
        argument.value.emplace<int64_t>(integer.getInt());
      else if (auto real = llvm::dyn_cast<mlir::FloatAttr>(literal))
        argument.value = Tensor(real.getValueAsDouble());
      else if (auto shape = llvm::dyn_cast<mlir::DenseI64ArrayAttr>(literal))
        argument.value = sizes(shape, take(llvm::count(shape.asArrayRef(), Size::unknown)));
      else
        setArgument(argument, take(1).front());
    }
    return description;
  }

  void setArgument(Argument &argument, Value value) {
    mlir::Type type = value.getType();
    if (llvm::isa<DistType>(type))
      argument.value = get<Distribution>(value);
    else if (llvm::isa<SupportType>(type))
      argument.value = get<Constraint>(value);
    else if (llvm::isa<TransformType>(type))
      argument.value = get<Transform>(value);
    else if (llvm::isa<mlir::RankedTensorType>(type))
      argument.value =
          mayBeSize(tensor(value)) ? Tensor(visitor_.size(tensor(value))) : tensor(value);
    else
      reject(llvm::formatv("the argument '{0}' is of type {1}, but must be a tensor of known rank, "
                           "a distribution, a support or a transform",
                           argument.name, type));
  }

  void runStatement(DistOp op) { set(op, core::makeDistribution(describe(op))); }
  void runStatement(SupportOp op) { set(op, core::makeConstraint(describe(op))); }
  void runStatement(TransformOp op) { set(op, core::makeTransform(describe(op))); }

  void runStatement(PlateOp op) {
    PlateFrame plate{op.getName().str(), location_, sizes(op.getStaticSize(), op.getSize())[0],
                     op.getDim(), op.getIteration()};
    checkPlate(plate);
    set(op, plate);
  }

  std::vector<PlateFrame> plates(ValueRange values) const {
    std::vector<PlateFrame> list;
    for (Value value : values)
      list.push_back(get<PlateFrame>(value));
    return list;
  }

  template <class ScoredOp>
  void readScore(ScoredOp op, Site &site) const {
    site.plates = plates(op.getPlates());
    site.scales = tensors(op.getScales());
    site.masks = tensors(op.getMasks());
    site.unexpanded = op.getUnexpanded();
    site.widens = op.getWidens();
    site.subtracted = op.getSubtracted();
    site.stepNames = stepNamesOf(op);
  }

  void read(SampleOp op, Site &site) const {
    readScore(op, site);
    site.fn = get<Distribution>(op.getDist());
    site.observed = op.getObserved() != nullptr;
    site.given = tensor(site.observed ? op.getObserved() : op.getReplayed());
    site.exact = op.getExact();
    site.trusted = op.getTrusted();
    site.enumerate = op.getEnumerate();
  }

  void read(FactorOp op, Site &site) const {
    readScore(op, site);
    site.kind = Site::Kind::Factor;
    site.own = tensor(op.getValue());
  }

  void read(DeterministicOp op, Site &site) const {
    site.kind = Site::Kind::Deterministic;
    site.unobserved = op.getUnobserved();
    site.stepNames = stepNamesOf(op);
    site.plates = plates(op.getPlates());
    site.own = tensor(op.getLike() ? op.getLike() : op.getValue());
    site.given = op.getLike() ? tensor(op.getValue()) : Tensor();
    site.exact = true;
  }

  void read(ParamOp op, Site &site) const {
    site.kind = Site::Kind::Param;
    site.scales = tensors(op.getScales());
    site.masks = tensors(op.getMasks());
    site.support = get<Constraint>(op.getSupport());
    site.own = tensor(op.getValue());
    site.given = tensor(op.getReplayed());
    site.exact = true;
  }

  template <class SiteOp>
  void runSite(SiteOp op) {
    Site site;
    site.name = op.getName().str();
    site.location = location_;
    try {
      if (!executes_ && !siteNames_.insert(site.name).second)
        throw Error(ErrorKind::DuplicateSite, "an earlier site has the same name");
      read(op, site);
      resolveShapes(site);
      if (op->getNumResults() == 0) {
        visitor_.site(site);
        return;
      }
      const DType dtype = dtypeOf(op->getResult(0).getType());
      if (executes_)
        return define(op->getResult(0), cast(visitor_.site(site), dtype));
      site.result = makeResult(site, dtype);
      if (scanDepth_ > 0 && site.isFree())
        site.result = core::makeStepValue(site.result.dtype(), site.result.shape());
      define(op->getResult(0), visitor_.site(site));
    } catch (Error &error) {
      error.atSite(site.name, location_);
      throw;
    }
  }

  ModelVisitor &visitor_;
  bool executes_;
  Location location_;
  /// In order, so that a long model is also freed in order, which is several times as fast.
  std::deque<Meaning> meanings_;
  llvm::DenseMap<Value, size_t> positions_;
  llvm::DenseMap<Value, int> depths_;
  llvm::StringSet<> siteNames_;
  llvm::StringSet<> inputNames_;
  bool hasObjective_ = false;
  int scanDepth_ = 0;
};

} // namespace

void interpret(mlir::Operation *model, ModelVisitor &visitor, mlir::Operation *end) {
  core::Deferral defer;
  mlir::Block &body = model->getRegion(0).front();
  auto ops = llvm::make_range(body.begin(), end ? end->getIterator() : body.end());
  Interpreter interpreter(visitor, llvm::range_size(ops));
  for (mlir::Operation &op : ops)
    interpreter.run(&op);
  visitor.finish();
}

void execute(mlir::Operation *model, ModelVisitor &visitor) {
  mlir::Block &body = model->getRegion(0).front();
  Interpreter interpreter(visitor, body.getOperations().size(), /*executes=*/true);
  for (mlir::Operation &op : body)
    interpreter.run(&op);
  visitor.finish();
}

} // namespace ppl::ir
