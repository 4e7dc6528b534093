#include "Dialect/Loop/Transforms/Layouts.h"

namespace ppl::loop {

namespace {

/// Rewrites an address in [outer][size][stride] for [outer][stride][size], if it can.
bool swapAxes(Address &address, int64_t size, int64_t stride) {
  struct Range {
    void add(int64_t distance) { (distance < 0 ? first : last) += distance; }
    int64_t first, last;
  };
  const int64_t block = size * stride, offset = address.offset.typical;
  Range along{offset % block / stride, offset % block / stride};
  Range within{offset % stride, offset % stride};
  address.offset = offset - offset % block + within.first * size + along.first;
  for (Address::Term &term : address.terms) {
    const int64_t step = term.stride.typical;
    if (step % block == 0)
      continue;
    ForOp loop = ForOp::of(term.index);
    if (!loop || loop.isOpen())
      return false;
    const bool isAlong = step % stride == 0;
    (isAlong ? along : within)
        .add((isAlong ? step / stride : step) * (static_cast<int64_t>(loop.getExtent()) - 1));
    term.stride = isAlong ? step / stride : step * size;
  }
  return along.first >= 0 && along.last < size && within.first >= 0 && within.last < stride;
}

//   for %i < 100 { for %k < 3 { load %x[3 * %i + %k] } }    =>    for %j < 300 { load %x[%j] }
void joinWithInner(ForOp outer) {
  auto inner = llvm::hasSingleElement(*outer.getBody())
                   ? llvm::dyn_cast<ForOp>(outer.getBody()->front())
                   : ForOp();
  auto isPlain = [](ForOp loop) {
    return !loop.getSequential() && !loop.getThreads() && !loop.getChunked() &&
           !loop.getUnrolled() && loop.getLanes() == 1 && loop.getAbreast() == 1;
  };
  if (!inner || !isPlain(outer) || !isPlain(inner))
    return;
  Accesses joined;
  for (mlir::Value index : {outer.getIndex(), inner.getIndex()})
    for (mlir::Operation *user : index.getUsers()) {
      std::optional<Address> address = addressOf(user);
      auto store = llvm::dyn_cast<StoreOp>(user);
      if (!address || (store && store.getValue() == index) || user->hasAttr("packed"))
        return;
      const std::optional<Count> row = address->strideAlong(outer);
      if (!row || *row != *address->strideAlong(inner) * inner.getExactExtent())
        return;
      llvm::erase_if(address->terms,
                     [&](const Address::Term &term) { return term.index == outer.getIndex(); });
      joined.emplace_back(user, *address);
    }
  assign(joined);
  const Count extent = outer.getExactExtent() * inner.getExactExtent();
  inner.setExtent(extent.typical);
  noteCounts(inner, "extent", extent);
  inner->moveBefore(outer);
  outer.erase();
}

} // namespace

std::optional<Address> addressOf(mlir::Operation *op) {
  if (auto load = llvm::dyn_cast<LoadOp>(op))
    return Address::of(load);
  if (auto store = llvm::dyn_cast<StoreOp>(op))
    return Address::of(store);
  return std::nullopt;
}

std::optional<Accesses> accessesOf(mlir::Value buffer) {
  Accesses accesses;
  for (mlir::Operation *user : buffer.getUsers())
    if (std::optional<Address> address = addressOf(user))
      accesses.emplace_back(user, *address);
    else
      return std::nullopt;
  return accesses;
}

void assign(const Accesses &accesses) {
  for (const auto &[op, address] : accesses)
    if (auto load = llvm::dyn_cast<LoadOp>(op))
      address.assignTo(load);
    else
      address.assignTo(llvm::cast<StoreOp>(op));
}

std::optional<Accesses> withAxisLast(Accesses accesses, int64_t stride) {
  if (accesses.empty() || stride <= 1)
    return std::nullopt;
  const Count all = exactSizeOf(accesses.front().second.buffer);
  // The axis ends where the least stride that steps over all of it starts.
  int64_t reach = stride;
  for (const Address &address : llvm::make_second_range(accesses))
    for (const auto &[step, index] : address.terms)
      if (ForOp loop = ForOp::of(index); loop && step == stride)
        reach = std::max(reach, stride * static_cast<int64_t>(loop.getExtent()));
  int64_t block = all.typical;
  for (const Address &address : llvm::make_second_range(accesses))
    for (const Count &step : address.strides())
      if (std::abs(step.typical) >= reach)
        block = std::min(block, std::abs(step.typical));
  if (all.isOpen() || block < reach || block % stride != 0 || all.typical % block != 0)
    return std::nullopt;
  for (Address &address : llvm::make_second_range(accesses))
    if (address.isOpen() || !swapAxes(address, block / stride, stride))
      return std::nullopt;
  return accesses;
}

void joinRows(KernelOp kernel) { kernel.walk(joinWithInner); }

} // namespace ppl::loop
