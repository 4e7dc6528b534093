#include "Dialect/PPL/IR/Interpreter.h"

#include "Dialect/PPL/IR/Computation.h"
#include "Dialect/PPL/IR/SiteShapes.h"
#include "Distributions/Registry.h"
#include "Tensor/Graph/Node.h"
#include "Tensor/Limits.h"
#include "ppl/Effects/Scan.h"
#include "ppl/Tensor/Operations.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace ppl::ir {

namespace {

using mlir::Value;
using mlir::ValueRange;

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

/// Adds the statements to the ops that compute tensors.
class Interpreter : Computation {
public:
  Interpreter(ModelVisitor &visitor, size_t ops, bool executes = false)
      : Computation(visitor, ops), executes_(executes) {}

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

    visitor().enterScan(scan);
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
    for (auto [value, result] : llvm::zip(op.getResults(), visitor().exitScan(scan)))
      define(value, result);
  }

  void runStatement(DataOp op) {
    DataType type{dtypeOf(op.getType())};
    if (auto ranked = llvm::dyn_cast<mlir::RankedTensorType>(op.getType()))
      type.sizes = sizesOf(ranked);
    if (!op.getSizes().empty())
      type = DataType::of(type.dtype,
                          sizes(type.sizes.value_or(std::vector<int64_t>()), op.getSizes()));
    set(op, visitor().data(op.getName().str(), type));
  }

  void runStatement(InputOp op) {
    if (!inputNames_.insert(op.getName()).second)
      reject(llvm::formatv("an earlier input also has the name '{0}'", op.getName()));
    Tensor placeholder = makeUnknown(dtypeOf(op.getType()), resultShape(op));
    define(op, visitor().input(op.getName().str(), placeholder));
  }

  void runStatement(OutputOp op) {
    visitor().namedOutput({op.getName().str(), tensor(op.getValue()), stepNamesOf(op)});
  }

  void runStatement(ObjectiveOp op) {
    if (std::exchange(hasObjective_, true))
      reject("a model has at most one objective");
    visitor().objective(tensor(op.getValue()));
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
    visitor().check(check);
  }

  void runStatement(AssumeOp op) {
    core::Deferral evaluate(false);
    Assumption assumption{tensor(op.getValue()), toTensor(op.getExpected()), location_};
    if (core::dependsOnLatent(assumption.value) || core::dependsOnStep(assumption.value))
      reject("only what depends on data alone can be assumed");
    core::Deferral defer;
    visitor().assume(assumption);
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
          mayBeSize(tensor(value)) ? Tensor(visitor().size(tensor(value))) : tensor(value);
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
        visitor().site(site);
        return;
      }
      const DType dtype = dtypeOf(op->getResult(0).getType());
      if (executes_)
        return define(op->getResult(0), cast(visitor().site(site), dtype));
      site.result = makeResult(site, dtype);
      if (scanDepth_ > 0 && site.isFree())
        site.result = core::makeStepValue(site.result.dtype(), site.result.shape());
      define(op->getResult(0), visitor().site(site));
    } catch (Error &error) {
      error.atSite(site.name, location_);
      throw;
    }
  }

  bool executes_;
  Location location_;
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
