#include "JIT/Executable.h"

#include "Codegen/NumberTable.h"
#include "Dialect/Loop/IR/Ops.h"
#include "Dialect/PPL/IR/Externals.h"
#include "Dialect/PPL/Transforms/Passes.h"
#include "JIT/Programs/Lifting.h"
#include "JIT/Programs/Profile.h"
#include "JIT/Session.h"
#include "JIT/Stopwatch.h"
#include "Tensor/Extent.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Tensor/Elementwise.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace ppl::detail {

namespace {

/// Reads a kernel's numbers into a plan, and keeps the formulas of those that are open.
class PlanReader {
public:
  explicit PlanReader(Binder &binder) : binder_(binder) {}

  void read(loop::KernelOp kernel) {
    MemoryPlan &plan = binder_.plan;
    set(plan.preparedSize, loop::readCount(kernel, "prepared", *kernel.getPreparedSize()));
    set(plan.scratchSize, loop::readCount(kernel, "scratch", *kernel.getScratchSize()));
    plan.arrays.resize(llvm::range_size(kernel.getOps<loop::DataOp>()));
    for (auto [array, data] : llvm::zip(plan.arrays, kernel.getOps<loop::DataOp>())) {
      array.key = data.getKey();
      set(array.offset, loop::readCount(data, "offset", *data.getOffset()));
      set(array.start, loop::readCount(data, "start", data.getStart()));
      set(array.extents, loop::readCounts(data, "extents", data.getExtents()));
      set(array.strides, loop::readCounts(data, "strides", data.getStrides()));
    }
  }

  /// The function is left without its table, so that it is the same for any.
  void takeTable(mlir::func::FuncOp function) {
    auto numbers = llvm::cast_if_present<mlir::DenseI64ArrayAttr>(
        function->removeAttr(codegen::numbersAttribute));
    if (!numbers)
      return;
    set(binder_.plan.numbers, loop::readCounts(function, codegen::numbersAttribute, numbers));
    loop::noteCounts(function, codegen::numbersAttribute, {});
  }

  void finish() {
    const std::vector<int64_t *> places = numbersOf(binder_.plan);
    for (auto [position, place] : llvm::enumerate(places))
      if (mlir::AffineExpr formula = formulas_.lookup(place))
        binder_.open.push_back({position, lift(formula)});
  }

private:
  void set(int64_t &place, const loop::Count &count) {
    place = count.typical;
    formulas_[&place] = count.exact;
  }

  void set(std::vector<int64_t> &places, const loop::Counts &counts) {
    places.resize(counts.size());
    for (auto [place, count] : llvm::zip(places, counts))
      set(place, count);
  }

  /// Recurses on the buffers before one, of which most are lifted by then.
  Tensor lift(mlir::AffineExpr formula) {
    if (auto number = llvm::dyn_cast<mlir::AffineConstantExpr>(formula))
      return static_cast<double>(number.getValue());
    if (Tensor known = lifted_.lookup(formula); known.defined())
      return known;
    if (auto symbol = llvm::dyn_cast<mlir::AffineSymbolExpr>(formula))
      return lifted_[formula] =
                 makeDataLeaf(lengthKey(static_cast<int>(symbol.getPosition())), DType::Real, {});
    auto binary = llvm::cast<mlir::AffineBinaryOpExpr>(formula);
    const Tensor a = lift(binary.getLHS());
    const Tensor b = lift(binary.getRHS());
    // A Count has only these three.
    return lifted_[formula] = formula.getKind() == mlir::AffineExprKind::Add   ? a + b
                              : formula.getKind() == mlir::AffineExprKind::Mul ? a * b
                                                                               : -floor(-a / b);
  }

  Binder &binder_;
  llvm::DenseMap<const int64_t *, mlir::AffineExpr> formulas_;
  llvm::DenseMap<mlir::AffineExpr, Tensor> lifted_;
};

DataProgram takeDataProgram(Session &session) {
  DataProgram program = liftDataProgram(session.model(/*atBind=*/true));
  session.model(/*atBind=*/true)->erase();
  return program;
}

} // namespace

Binder lowerToSizeless(Session &session, const PipelineOptions &options, Stage from,
                       double *instructions) {
  Binder binder;
  session.run(options, from, Stage::Function);
  if (options.lengths != ir::OpenLengths::None)
    binder.lengths = takeDataProgram(session);
  binder.fixings = liftNotes(session.model(), ir::fixedAttribute);
  session.run(options, Stage::Function, Stage::Loops);
  binder.atBind = takeDataProgram(session);
  PlanReader reader(binder);
  reader.read(*session.module().getOps<loop::KernelOp>().begin());
  if (instructions)
    *instructions = countInstructions(session, options.target.width);
  session.run(options, Stage::Loops, Stage::Sizeless);
  for (auto function : session.module().getOps<mlir::func::FuncOp>())
    reader.takeTable(function);
  reader.finish();
  llvm::append_range(binder.externals,
                     llvm::make_second_range(ir::Externals::of(session.context()).table));
  return binder;
}

Executable::Executable(Session &session, const PipelineOptions &options, Stage from)
    : binder_(lowerToSizeless(session, options, from, &instructions_)) {
  Stopwatch watch;
  found_ = findOrCompile(session, options);
  codeSeconds_ = watch.lap();
}

} // namespace ppl::detail
