//   for %i < 100 lanes 8 { for %k < 5 { load %X[5 * %i + %k] } }
//     =>    %P = data X as [13 blocks][5][8 lanes]
//           for %i < 100 lanes 8 { for %k < 5 { load %P[5 * %i + 8 * %k] packed } }

#include "Dialect/Loop/IR/Ops.h"
#include "Dialect/Loop/Transforms/Passes.h"

#include <map>

namespace ppl::loop {

#define GEN_PASS_DEF_PACKDATA
#include "Dialect/Loop/Transforms/Passes.h.inc"

namespace {

/// The copies made so far, by source, start, extents and strides.
using Copies = std::map<std::vector<int64_t>, mlir::Value>;

void pack(LoadOp load, ForOp loop, Copies &copies) {
  Address address = Address::of(load);
  auto source = address.buffer.getDefiningOp<DataOp>();
  auto isLoopIndex = [](const Address::Term &term) { return ForOp::of(term.index) != nullptr; };
  if (!source || load.getPacked() || source.getStart() != 0 ||
      source.getStrides() != llvm::ArrayRef<int64_t>{1} ||
      !llvm::all_of(address.terms, isLoopIndex))
    return;
  int64_t laneStride = *address.strideAlong(loop);
  // Terms come outermost first, so this is a row that is read from end to end.
  if (laneStride == 0 || (laneStride == 1 && address.terms.back().index == loop.getIndex()))
    return;

  auto lanes = static_cast<int64_t>(loop.getLanes());
  llvm::SmallVector<int64_t> extents{lanes};
  llvm::SmallVector<int64_t> strides{laneStride};
  int64_t size = lanes;
  for (Address::Term &term : llvm::reverse(address.terms)) {
    // The index of the lane loop steps by a whole block.
    int64_t step = term.index == loop.getIndex() ? lanes : 1;
    extents.insert(extents.begin(), llvm::divideCeil(ForOp::of(term.index).getExtent(), step));
    strides.insert(strides.begin(), term.stride * step);
    term.stride = size / step;
    size *= extents.front();
  }

  std::vector<int64_t> key{reinterpret_cast<intptr_t>(source.getOperation()), address.offset};
  llvm::append_range(key, llvm::concat<int64_t>(extents, strides));
  mlir::Value &copy = copies[key];
  if (!copy) {
    mlir::OpBuilder builder(source);
    copy = DataOp::create(builder, source.getLoc(), mlir::MemRefType::get({size}, load.getType()),
                          source.getKey(), address.offset, extents, strides, mlir::IntegerAttr());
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
