#include "JIT/Programs/Profile.h"

#include "Dialect/Loop/Transforms/Costs.h"
#include "Dialect/PPL/IR/Conversions.h"
#include "Dialect/PPL/Transforms/Passes.h"
#include "JIT/Programs/Lifting.h"
#include "JIT/Session.h"
#include "Tensor/Graph/Primitive.h"

#include <cmath>
#include <map>

namespace ppl::detail {

namespace {

double instructionsOf(loop::CallOp call, double width) {
  double elements = 0;
  for (mlir::Value buffer : call.getBuffers())
    elements += static_cast<double>(loop::sizeOf(buffer));
  const Op op = *findPrimitive(call.getCallee());
  if (!op->kernel.reuse)
    return elements * op->cost;
  return elements * static_cast<double>(op->kernel.reuse(call.getSizes().data())) / (2 * width);
}

double instructionsOf(mlir::Operation *op, double width) {
  auto call = llvm::dyn_cast<loop::CallOp>(op);
  double count =
      call ? instructionsOf(call, width) : static_cast<double>(loop::instructionCount(op));
  for (auto round = op->getParentOfType<loop::ForOp>(); round;
       round = round->getParentOfType<loop::ForOp>())
    count *= std::ceil(static_cast<double>(round.getExtent()) /
                       std::min(width, static_cast<double>(round.getLanes())));
  return count;
}

} // namespace

Profile Profile::of(const Program &program, const Data &data) {
  Session session(program);
  const PipelineOptions options{.data = data, .target = codegen::Target::host()};
  session.run(options, Stage::Model, Stage::Loops);

  Profile profile;
  profile.rewrites = liftNotes(session.model(/*atBind=*/true), ir::rewritesAttribute);

  std::map<std::string, Line> lines;
  double total = 0;
  for (loop::KernelOp kernel : session.module().getOps<loop::KernelOp>())
    kernel.walk([&](mlir::Operation *op) {
      // Constants and buffers are no work.
      if (op->getNumOperands() == 0)
        return;
      const Location location = ir::fromLocation(op->getLoc());
      const double count = instructionsOf(op, static_cast<double>(options.target.width));
      lines.try_emplace(location.str(), Line{location}).first->second.share += count;
      total += count;
    });
  for (const auto &[name, line] : lines)
    profile.lines.push_back({line.location, line.share / total});
  std::ranges::sort(profile.lines, std::greater(), &Line::share);
  return profile;
}

} // namespace ppl::detail
