#include "JIT/Native/WidenMasks.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

namespace ppl::detail {

namespace {

using llvm::Instruction;
using llvm::Value;

/// Gives each block that uses a mask a comparison of its own, unless the mask is one of that block.
void widen(Instruction &mask) {
  llvm::BasicBlock *home = mask.getParent();
  Value *flag = llvm::getSplatValue(&mask);
  llvm::SmallVector<llvm::Use *> uses;
  for (llvm::Use &use : mask.uses())
    if (auto *user = llvm::cast<Instruction>(use.getUser());
        !llvm::isa<llvm::PHINode>(user) && (flag || user->getParent() != home))
      uses.push_back(&use);
  if (uses.empty())
    return;

  llvm::IRBuilder<> build(home, *mask.getInsertionPointAfterDef());
  auto *type = llvm::cast<llvm::VectorType>(mask.getType()->getWithNewBitWidth(64));
  // Without the freeze, the code generator would fold the comparison back into the flag.
  Value *wide = flag ? build.CreateFreeze(build.CreateVectorSplat(
                           type->getElementCount(), build.CreateSExt(flag, build.getInt64Ty())))
                     : build.CreateSExt(&mask, type);
  llvm::SmallDenseMap<llvm::BasicBlock *, Value *> copies{{home, build.CreateIsNeg(wide)}};
  for (llvm::Use *use : uses) {
    llvm::BasicBlock *block = llvm::cast<Instruction>(use->getUser())->getParent();
    Value *&copy = copies[block];
    if (!copy)
      copy = llvm::IRBuilder<>(block, block->getFirstInsertionPt()).CreateIsNeg(wide);
    use->set(copy);
  }
}

} // namespace

void widenMasks(llvm::Function &function) {
  std::vector<Instruction *> masks;
  for (Instruction &instruction : llvm::instructions(function))
    if (instruction.getType()->isVectorTy() && instruction.getType()->isIntOrIntVectorTy(1))
      masks.push_back(&instruction);
  for (Instruction *mask : masks)
    widen(*mask);
}

} // namespace ppl::detail
