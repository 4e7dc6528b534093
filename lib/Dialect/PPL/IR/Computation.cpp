#include "Dialect/PPL/IR/Computation.h"

#include "Dialect/PPL/IR/Externals.h"
#include "Tensor/Graph/Node.h"
#include "Tensor/Graph/Primitive.h"
#include "Tensor/Limits.h"
#include "Tensor/Primitives/Chain.h"
#include "Tensor/Regions/While.h"
#include "Tensor/Regions/WithGradient.h"
#include "ppl/Tensor/Operations.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace ppl::ir {

using mlir::Value;
using mlir::ValueRange;

void Computation::reject(const std::string &cause) { throw Error(ErrorKind::BadProgram, cause); }

const Computation::Meaning &Computation::meaningOf(Value value) const {
  auto found = positions_.find(value);
  if (found == positions_.end())
    reject("a value is used before the op that defines it");
  return meanings_[found->second];
}

void Computation::set(Value value, Meaning meaning) {
  if (auto [entry, isNew] = positions_.try_emplace(value, meanings_.size()); isNew)
    meanings_.push_back(std::move(meaning));
  else
    meanings_[entry->second] = std::move(meaning);
}

std::vector<Tensor> Computation::tensors(ValueRange values) const {
  std::vector<Tensor> list;
  for (Value value : values)
    list.push_back(tensor(value));
  return list;
}

Shape Computation::sizes(llvm::ArrayRef<int64_t> numbers, ValueRange operands) {
  size_t open = llvm::count(numbers, Size::unknown);
  if (open != operands.size())
    reject(llvm::formatv("there must be one size operand for each ?, as in sizes(%n), but there "
                         "are {0} for {1}",
                         operands.size(), open));
  Shape shape;
  auto next = operands.begin();
  for (int64_t number : numbers)
    shape.append(number == Size::unknown ? visitor_.size(tensor(*next++))
                                         : visitor_.fixedSize(number));
  return shape;
}

void Computation::define(Value value, const Tensor &result) {
  auto type = llvm::dyn_cast<mlir::RankedTensorType>(value.getType());
  if (!type)
    reject("the argument of a loop's body must be a tensor of known rank");
  auto fits = [&](int64_t declared, const Size &size) {
    return core::compatible(declared, size) || core::compatible(visitor_.fixedSize(declared), size);
  };
  if (dtypeOf(type) != result.dtype() || !std::ranges::equal(type.getShape(), result.shape(), fits))
    throw Error(ErrorKind::ShapeMismatch,
                llvm::formatv("the result is declared as {0}, but it is {1}", type,
                              toType(value.getContext(), result.dtype(), result.shape())));
  set(value, result);
}

Shape Computation::checkedSizes(llvm::ArrayRef<int64_t> numbers, ValueRange operands) {
  Shape shape = sizes(numbers, operands);
  core::checkSizes(shape);
  return shape;
}

void Computation::defineComputed(mlir::Operation *op) {
  if (llvm::isa<RecurrenceOp, WhileOp>(op)) {
    const std::vector<Tensor> results = llvm::isa<WhileOp>(op)
                                            ? whileLoop(llvm::cast<WhileOp>(op))
                                            : recurrence(llvm::cast<RecurrenceOp>(op));
    if (results.size() != op->getNumResults())
      reject(llvm::formatv("this loop has {0} results", results.size()));
    for (auto [value, result] : llvm::zip(op->getResults(), results))
      define(value, result);
    return;
  }
  Tensor result = compute(op);
  auto isOfIntegers = [](mlir::Type type) { return dtypeOf(type) == DType::Int; };
  // That is how apply() answers an overflow, but the op has no other type to take.
  if (result.dtype() == DType::Real && !result.isAbstract() && op->getNumOperands() > 0 &&
      llvm::all_of(op->getOperandTypes(), isOfIntegers) && isOfIntegers(op->getResultTypes()[0]))
    throw Error(ErrorKind::TooLarge,
                llvm::formatv("the result of '{0}' does not fit in 64 bits; convert its operands "
                              "to f64",
                              op->getName()));
  define(op->getResult(0), result);
}

Tensor Computation::compute(mlir::Operation *op) {
  auto isTensor = [](mlir::Type type) { return llvm::isa<mlir::RankedTensorType>(type); };
  if (op->getNumResults() != 1 || (op->getNumRegions() > 0 && !llvm::isa<WithGradientOp>(op)))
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
      .Case([&](ChainOp op) {
        return core::chain({tensor(op.getEmissions()), tensor(op.getEmissionGates())},
                           {tensor(op.getTransitions()), tensor(op.getTransitionGates())});
      })
      .Case([&](KernelOp op) { return kernel(op); })
      .Case([&](WithGradientOp op) { return withGradient(op); })
      .Default([&](mlir::Operation *) { return elementwise(op); });
}

YieldOp Computation::yieldOf(mlir::Block &body, size_t arguments, size_t carries, size_t outputs) {
  auto yield = body.empty() ? YieldOp() : llvm::dyn_cast<YieldOp>(body.back());
  if (!yield || body.getNumArguments() != arguments || yield.getNext().size() != carries ||
      yield.getOutputs().size() != outputs)
    reject(llvm::formatv("the body must end in a ppl.yield with {0} next values, one for each "
                         "carry, and {1} outputs",
                         carries, outputs));
  return yield;
}

Tensor Computation::kernel(KernelOp op) const {
  // In files of release 1.0, an elementwise function is a kernel "routine" with its number as the
  // option.
  constexpr std::string_view routines[] = {"atan",
                                           "normal_quantile",
                                           "log_scaled_bessel",
                                           "log_scaled_bessel_slope",
                                           "log_gamma_cdf",
                                           "log_gamma_survival",
                                           "log_gamma_cdf_slope_by_concentration",
                                           "log_gamma_survival_slope_by_concentration",
                                           "log_gamma_draw",
                                           "log_gamma_draw_slope",
                                           "poisson_draw",
                                           "binomial_draw",
                                           "von_mises_draw"};
  std::string_view name = op.getCallee();
  std::vector<int64_t> options = op.getOptions().vec();
  const bool isRoutine = name == "routine" && options.size() == 1 &&
                         static_cast<size_t>(options[0]) < std::size(routines);
  if (isRoutine)
    name = routines[std::exchange(options, {})[0]];

  const std::optional<core::Op> found = core::findPrimitive(name);
  // The primitives that have axes for options have ops of their own, which check those.
  if (!found ||
      !(isRoutine || ((*found)->kind == core::OpKind::Kernel && !(*found)->axisAttributes)))
    reject(llvm::formatv("there is no kernel '{0}'", name));
  const core::Op kernel = *found;
  auto fits = [](int8_t wanted, size_t count) {
    return wanted < 0 || std::cmp_equal(wanted, count);
  };
  if (!fits(kernel->arity, op.getNumOperands()) || !fits(kernel->attributes, options.size()))
    reject(llvm::formatv("the operands and options of {0} must number {1} and {2}", name,
                         int{kernel->arity}, int{kernel->attributes}));
  if (kernel->takes == core::Takes::Reals &&
      !llvm::all_of(op.getArguments().getTypes(),
                    [](mlir::Type type) { return dtypeOf(type) == DType::Real; }))
    reject(llvm::formatv("the kernel '{0}' takes tensors of f64", name));
  return core::apply(kernel, tensors(op.getArguments()), std::move(options), Externals::bodyOf(op));
}

std::vector<Tensor> Computation::runRegion(mlir::Operation *op,
                                           std::span<const Tensor> placeholders, size_t carries,
                                           size_t outputs) {
  mlir::Block &body = op->getRegion(0).front();
  YieldOp yield = yieldOf(body, placeholders.size(), carries, outputs);
  for (auto [argument, placeholder] : llvm::zip(body.getArguments(), placeholders))
    define(argument, placeholder);
  for (mlir::Operation &inner : body.without_terminator()) {
    core::LocationScope scope(fromLocation(inner.getLoc()));
    defineComputed(&inner);
  }
  return tensors(yield.getOperands());
}

std::vector<Tensor> Computation::recurrence(RecurrenceOp op) {
  std::vector<Tensor> operands = tensors(op.getArguments());
  auto yield = op.getBody()->empty() ? YieldOp() : llvm::dyn_cast<YieldOp>(op.getBody()->back());
  const size_t outputs =
      std::min<size_t>(yield ? yield.getOutputs().size() : 0, op.getNumResults());
  const size_t carries = op.getNumResults() - outputs;
  if (carries == 0 || operands.size() < carries ||
      llvm::cast<mlir::RankedTensorType>(op.getType(0)).getRank() == 0)
    reject("a recurrence needs a carry, and a result with an axis of steps");
  yieldOf(*op.getBody(), operands.size(), carries, outputs);
  auto body = std::make_shared<core::Body>();
  for (Value argument : op.getBody()->getArguments()) {
    auto type = llvm::dyn_cast<mlir::RankedTensorType>(argument.getType());
    if (!type || !type.hasStaticShape())
      reject("sizes in a recurrence must be static; run --ppl-specialize with the data first");
    body->parameters.push_back(core::makeStepValue(dtypeOf(type), Shape(sizesOf(type))));
  }
  body->results = runRegion(op, body->parameters, carries, outputs);
  operands.insert(
      operands.begin(),
      checkedSizes(llvm::cast<mlir::RankedTensorType>(op.getType(0)).getShape().take_front(),
                   op.getSizes())[0]);
  return core::resultsOf(
      core::apply(core::Op::Recurrence, operands, {op.getBackwards(), int64_t(outputs)}, body));
}

std::vector<Tensor> Computation::whileLoop(WhileOp op) {
  core::WhileLoop loop{sizes(op.getStaticLimit(), op.getLimit())[0], {}, op.getHistory()};
  std::vector<Tensor> placeholders;
  for (const Tensor &init : tensors(op.getInits()))
    placeholders.push_back(loop.add(init));
  if (placeholders.empty() || placeholders[0].dtype() != DType::Bool)
    reject("the first carry of a ppl.while must be of i1");
  for (auto [carry, next] :
       llvm::zip(loop.carries, runRegion(op, placeholders, placeholders.size(), 0)))
    carry.next = next;
  return core::resultsOf(loop.close());
}

Tensor Computation::withGradient(WithGradientOp op) {
  if (op.getArguments().empty())
    reject("a ppl.with_gradient needs a value");
  core::OwnGradient own(tensor(op.getOperand(0)), tensors(op.getArguments().drop_front()));
  own.gradients = runRegion(op, own.placeholders, 0, op.getNumOperands() - 1);
  return own.close();
}

Tensor Computation::assemble(AssembleOp op) {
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

Tensor Computation::elementwise(mlir::Operation *op) const {
  std::vector<Tensor> operands = tensors(op->getOperands());
  for (const Tensor &operand : operands)
    if (!core::compatible(operand.shape(), operands[0].shape()))
      throw Error(ErrorKind::ShapeMismatch,
                  llvm::formatv("the operands of '{0}' have the shapes {1} and {2}", op->getName(),
                                operands[0].shape().str(), operand.shape().str()));
  Tensor result = operands.empty() ? Tensor() : interpretElementwise(op, operands);
  if (!result.defined())
    reject(llvm::formatv("a model cannot use '{0}' to make a {1}", op->getName(),
                         op->getResult(0).getType()));
  return result;
}

} // namespace ppl::ir
