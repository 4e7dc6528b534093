include "mlir/Pass/PassBase.td"

def FuseLoops : Pass<"ppl-fuse-loops", "::mlir::ModuleOp"> {
  let summary = "Turn a model into a kernel of fused loop nests";
  let description = [{
    Operations that walk the same axis, as seen through their operands, share a loop unless one
    reads a finished reduction over that axis or another iteration's element. Only values that cross
    from one loop to another get buffers.

    A recurrence goes inside the loop over an axis along which it is independent, such as a plate.
    The work before and after it joins its sequential loop, if that leaves the work its lanes.
  }];
  let dependentDialects = ["::ppl::loop::LoopDialect"];
  let options = [
    Option<"fuse", "fuse", "bool", "true", "Off, each operation has loops of its own">,
    Option<"width", "width", "int64_t", "8", "Doubles in a vector register">
  ];
}

def ChunkLoops : Pass<"ppl-chunk-loops", "::mlir::ModuleOp"> {
  let summary = "Cut each large nest into chunks that threads can share";
  let description = [{
    Each chunk has sums of its own, which are combined in order afterwards. The chunks depend on the
    extent alone, so every number of threads gives the same bits.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
  let options = [Option<"threads", "threads", "int", "1", "The most threads, or 0 for all">];
}

def MultiplyLogs : Pass<"ppl-multiply-logs", "::mlir::ModuleOp"> {
  let summary = "Turn a long sum of logarithms into the logarithm of a running product";
  let description = [{
    It applies to `log`, `log1p` and `softplus`, if their results are only summed: as they are, or
    after being added to other terms, scaled by constants or selected.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect"];
}

def ChooseLanes : Pass<"ppl-choose-lanes", "::mlir::ModuleOp"> {
  let summary = "Pick the loop of each nest that runs in vector lanes, and unroll small ones";
  let description = [{
    Each nest runs in the way that a model of the processor finds cheapest: which loops have lanes,
    how many registers an iteration takes, and which loops run abreast or are unrolled. A local
    changes its layout if that puts the elements of the lanes side by side. A reduction across the
    lanes gets an accumulator for each lane, and these are folded after the loop.
  }];
  let options = [Option<"width", "width", "int64_t", "8", "Doubles in a vector register">];
}

def PackData : Pass<"ppl-pack-data", "::mlir::ModuleOp"> {
  let summary = "Lay out prepared arrays in the order in which vector loops read them";
}

def PlanMemory : Pass<"ppl-plan-memory", "::mlir::ModuleOp"> {
  let summary = "Give each buffer its place among the prepared data, in scratch space or in registers";
  let description = [{
    After its last use, a long local leaves its place to the next one of the same size.
  }];
}
