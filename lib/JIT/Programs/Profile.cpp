#include "JIT/Programs/Profile.h"

#include "Dialect/Loop/Transforms/Costs.h"
#include "Dialect/PPL/IR/Conversions.h"
#include "Dialect/PPL/Transforms/Passes.h"
#include "JIT/GradientKernel.h"
#include "JIT/Programs/Lifting.h"
#include "JIT/Session.h"
#include "Tensor/Graph/Primitive.h"

#include <cmath>
#include <map>

namespace ppl::detail {

namespace {

/// In elements: a page. A few arrays of this size stay in any first-level cache.
constexpr int64_t largestNearArray = 512;

struct Work {
  double instructions = 0;
  /// Of far arrays.
  double elements = 0;
};

Work workOf(loop::CallOp call, double width) {
  Work work;
  double elements = 0;
  for (mlir::Value buffer : call.getBuffers()) {
    const int64_t size = loop::sizeOf(buffer);
    elements += static_cast<double>(size);
    work.elements += static_cast<double>(size > largestNearArray ? size : 0);
  }
  const Op op = *findPrimitive(call.getCallee());
  work.instructions =
      op->kernel.reuse
          ? elements * static_cast<double>(op->kernel.reuse(call.getSizes().data())) / (2 * width)
          : elements * op->cost;
  return work;
}

std::optional<loop::Address> addressOf(mlir::Operation *op) {
  if (auto load = llvm::dyn_cast<loop::LoadOp>(op))
    return loop::Address::of(load);
  if (auto store = llvm::dyn_cast<loop::StoreOp>(op))
    return loop::Address::of(store);
  return std::nullopt;
}

/// Whether an access takes an instruction for each lane of a loop.
bool isLaneByLane(mlir::Operation *op, const loop::Address &address, loop::ForOp round) {
  auto load = llvm::dyn_cast<loop::LoadOp>(op);
  const std::optional<loop::Count> stride = address.strideAlong(round);
  return !(load && load.getPacked()) && (!stride || std::abs(stride->typical) > 1);
}

/// That of all runs of an op in one gradient.
Work workOf(mlir::Operation *op, double width) {
  const std::optional<loop::Address> address = addressOf(op);
  auto call = llvm::dyn_cast<loop::CallOp>(op);
  Work work = call ? workOf(call, width)
                   : Work{static_cast<double>(loop::instructionCount(op)),
                          address && loop::sizeOf(address->buffer) > largestNearArray ? 1.0 : 0.0};
  // An element that the innermost loops do not leave is moved once for all their iterations.
  bool moves = !address;
  for (auto round = op->getParentOfType<loop::ForOp>(); round;
       round = round->getParentOfType<loop::ForOp>()) {
    const auto length = static_cast<double>(round.getLength());
    const double lanes = address && isLaneByLane(op, *address, round)
                             ? 1
                             : std::min(width, static_cast<double>(round.getLanes()));
    work.instructions *= std::ceil(length / lanes);
    moves = moves || address->strideAlong(round) != 0;
    work.elements *= moves ? length : 1;
  }
  return work;
}

void forEachWork(loop::KernelOp kernel, int width,
                 llvm::function_ref<void(mlir::Operation *, const Work &)> visit) {
  kernel.walk([&](mlir::Operation *op) {
    // Constants and buffers are no work.
    if (op->getNumOperands() > 0)
      visit(op, workOf(op, static_cast<double>(width)));
  });
}

} // namespace

double countInstructions(Session &session, int width) {
  double count = 0;
  forEachWork(*session.module().getOps<loop::KernelOp>().begin(), width,
              [&](mlir::Operation *, const Work &work) { count += work.instructions; });
  return count;
}

Profile Profile::of(const Program &program, const Data &data, const std::string &processor) {
  Session session(program);
  const PipelineOptions options{.data = data,
                                .plain = suitsPlainCode(session),
                                .target = processor.empty() ? codegen::Target::host()
                                                            : codegen::Target::portable(processor)};
  session.run(options, Stage::Model, Stage::Loops);

  Profile profile;
  profile.rewrites = liftNotes(session.model(/*atBind=*/true), ir::rewritesAttribute);

  loop::KernelOp kernel = *session.module().getOps<loop::KernelOp>().begin();
  profile.memory =
      static_cast<double>(sizeof(double) * (*kernel.getPreparedSize() + *kernel.getScratchSize()));
  std::map<std::string, Line> lines;
  forEachWork(kernel, options.target.width, [&](mlir::Operation *op, const Work &work) {
    const Location location = ir::fromLocation(op->getLoc());
    lines.try_emplace(location.str(), Line{location}).first->second.share += work.instructions;
    profile.instructions += work.instructions;
    profile.traffic += sizeof(double) * work.elements;
  });
  for (const auto &[name, line] : lines)
    profile.lines.push_back({line.location, line.share / profile.instructions});
  std::ranges::sort(profile.lines, std::greater(), &Line::share);
  return profile;
}

} // namespace ppl::detail
