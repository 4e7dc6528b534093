//   for %i < 100 lanes 8 { for %k < 5 { load %X[5 * %i + %k] } }
//     =>    %P = data X as [13 blocks][5][8 lanes]
//           for %i < 100 lanes 8 { for %k < 5 { load %P[5 * %i + 8 * %k] packed } }

#include "Dialect/Loop/IR/Ops.h"
#include "Dialect/Loop/Transforms/Passes.h"

namespace ppl::loop {

#define GEN_PASS_DEF_PACKDATA
#include "Dialect/Loop/Transforms/Passes.h.inc"

namespace {

/// The copies made so far, by source, start, extents and strides.
using Copies = llvm::DenseMap<std::pair<mlir::Operation *, mlir::Attribute>, mlir::Value>;

void pack(LoadOp load, ForOp loop, Copies &copies) {
  Address address = Address::of(load);
  auto source = address.buffer.getDefiningOp<DataOp>();
  auto isLoopIndex = [](const Address::Term &term) { return ForOp::of(term.index) != nullptr; };
  if (!source || load.getPacked() || source.getStart() != 0 ||
      source.getStrides() != llvm::ArrayRef<int64_t>{1} ||
      !llvm::all_of(address.terms, isLoopIndex))
    return;
  const Count laneStride = *address.strideAlong(loop);
  // Skip loads that are the same in all lanes, or that already read whole rows in order, unless
  // whole blocks would spare every iteration a mask.
  if (laneStride == 0 ||
      (laneStride == 1 && address.terms.back().index == loop.getIndex() && !loop.getMasked()))
    return;

  auto lanes = static_cast<int64_t>(loop.getLanes());
  Counts extents{lanes};
  Counts strides{laneStride};
  Count blocks = 1;
  for (Address::Term &term : llvm::reverse(address.terms)) {
    // The index of the lane loop steps by a whole block.
    int64_t step = term.index == loop.getIndex() ? lanes : 1;
    extents.insert(extents.begin(), ForOp::of(term.index).getExactExtent().divideCeil(step));
    strides.insert(strides.begin(), term.stride * step);
    term.stride = blocks * (lanes / step);
    blocks = blocks * extents.front();
  }

  Counts all{address.offset};
  llvm::append_range(all, llvm::concat<Count>(extents, strides));
  mlir::Value &copy = copies[{source, formulasOf(load.getContext(), all)}];
  if (!copy) {
    mlir::OpBuilder builder(source);
    copy = createData(builder, source.getLoc(), load.getType(), source.getKey(), address.offset,
                      extents, strides);
  }
  Address{copy, 0, address.terms}.assignTo(load);
  load.setPacked(true);
}

struct PackDataPass : impl::PackDataBase<PackDataPass> {
  void runOnOperation() override {
    Copies copies;
    getOperation().walk([&](ForOp loop) {
      if (loop.getLanes() > 1 && !loop.getSpread())
        loop.walk([&](LoadOp load) { pack(load, loop, copies); });
    });
    getOperation().walk([](DataOp data) {
      if (data.use_empty())
        data.erase();
    });
  }
};

} // namespace
} // namespace ppl::loop
