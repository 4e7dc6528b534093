//   %c = fadd <12 x double> %a, %b    =>    %c0 = fadd <4 x double> %a0, %b0
//                                           %c1 = fadd <4 x double> %a1, %b1
//                                           %c2 = fadd <4 x double> %a2, %b2
//
// LLVM's code generator would split them too. But it packs the masks of a wide vector into bytes
// and unpacks them at each use, and it takes a vector of three or five registers apart into
// scalars.

#include "JIT/Native/SplitVectors.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

#include <bit>
#include <numeric>

namespace ppl::detail {

namespace {

using llvm::Instruction;
using llvm::Value;
using Parts = llvm::SmallVector<Value *, 4>;

unsigned lanesOf(const Value *value) {
  auto *type = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return type ? type->getNumElements() : 1;
}

bool isMaskedAccess(const Instruction &instruction) {
  const auto *call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return call && (call->getIntrinsicID() == llvm::Intrinsic::masked_load ||
                  call->getIntrinsicID() == llvm::Intrinsic::masked_store);
}

/// Turns a load or a store of the first few lanes into plain ones, each of a power of two lanes.
/// AVX's masked store takes a dozen cycles on many processors, and no load can take its value
/// early.
void unmask(llvm::CallInst &access) {
  const bool isStore = access.getType()->isVoidTy();
  Value *vector = access.getArgOperand(isStore ? 0 : 2), *start = access.getArgOperand(isStore);
  auto *mask = llvm::dyn_cast<llvm::Constant>(access.getArgOperand(isStore ? 2 : 1));
  if (!mask)
    return;
  unsigned live = 0;
  for (unsigned lane = 0; lane < lanesOf(mask); ++lane)
    if (mask->getAggregateElement(lane)->isOneValue() && live++ != lane)
      return;
  llvm::IRBuilder<> build(&access);
  llvm::Type *element = vector->getType()->getScalarType();
  const llvm::Align alignment(sizeof(double));
  for (unsigned first = 0, count = 0; first < live; first += count) {
    count = std::bit_floor(live - first);
    Value *at = build.CreateConstGEP1_32(element, start, first);
    if (isStore) {
      build.CreateAlignedStore(
          build.CreateShuffleVector(vector, llvm::createSequentialMask(first, count, 0)), at,
          alignment);
      continue;
    }
    Value *piece =
        build.CreateAlignedLoad(llvm::FixedVectorType::get(element, count), at, alignment);
    piece = build.CreateShuffleVector(piece,
                                      llvm::createSequentialMask(0, count, lanesOf(mask) - count));
    llvm::SmallVector<int, 16> blend = llvm::createSequentialMask(0, lanesOf(mask), 0);
    std::iota(blend.begin() + first, blend.begin() + first + count, lanesOf(mask));
    vector = build.CreateShuffleVector(vector, piece, blend);
  }
  if (!isStore)
    access.replaceAllUsesWith(vector);
  access.eraseFromParent();
}

class Splitter {
public:
  Splitter(llvm::Function &function, unsigned width)
      : build_(function.getContext(), llvm::InstSimplifyFolder(function.getDataLayout())),
        width_(width) {}

  void run(llvm::Function &function) {
    std::vector<Instruction *> wide;
    auto isWideValue = [&](const Value *value) { return isWide(value); };
    for (llvm::BasicBlock *block : llvm::ReversePostOrderTraversal(&function))
      for (Instruction &instruction : *block)
        if (isWide(&instruction) || llvm::any_of(instruction.operand_values(), isWideValue))
          wide.push_back(&instruction);

    std::vector<Instruction *> replaced;
    for (Instruction *instruction : wide) {
      build_.SetInsertPoint(instruction);
      Parts parts = split(*instruction);
      if (parts.empty()) {
        keepWhole(*instruction);
        continue;
      }
      replaced.push_back(instruction);
      if (isWide(instruction))
        parts_[instruction] = std::move(parts);
      else if (!instruction->use_empty())
        instruction->replaceAllUsesWith(parts.front());
    }
    for (Instruction *instruction : replaced)
      if (auto *phi = llvm::dyn_cast<llvm::PHINode>(instruction))
        for (auto [value, block] : llvm::zip(phi->incoming_values(), phi->blocks()))
          for (unsigned i = 0; i < countOf(phi); ++i)
            llvm::cast<llvm::PHINode>(partOf(phi, i))->addIncoming(partOf(value, i), block);
    for (Instruction *instruction : replaced)
      instruction->dropAllReferences();
    for (Instruction *instruction : replaced)
      instruction->eraseFromParent();
  }

private:
  bool isWide(const Value *value) const {
    return lanesOf(value) > width_ && lanesOf(value) % width_ == 0;
  }
  unsigned countOf(const Value *value) const { return isWide(value) ? lanesOf(value) / width_ : 1; }
  llvm::Type *partType(const Value *value) const {
    return llvm::FixedVectorType::get(value->getType()->getScalarType(), width_);
  }

  Value *extractPart(Value *value, unsigned i) {
    return build_.CreateShuffleVector(value, llvm::createSequentialMask(i * width_, width_, 0));
  }

  /// A value that is not wide is the same in all parts.
  Value *partOf(Value *value, unsigned i) {
    if (!isWide(value))
      return value;
    return llvm::isa<llvm::Constant>(value) ? extractPart(value, i) : parts_.at(value)[i];
  }

  /// Leaves an instruction as it is, between a join of its operands and a cut of its result.
  void keepWhole(Instruction &instruction) {
    for (llvm::Use &operand : instruction.operands())
      if (auto found = parts_.find(operand); found != parts_.end())
        operand.set(llvm::concatenateVectors(build_, found->second));
    if (!isWide(&instruction))
      return;
    build_.SetInsertPoint(instruction.getNextNode());
    for (unsigned i = 0; i < countOf(&instruction); ++i)
      parts_[&instruction].push_back(extractPart(&instruction, i));
  }

  /// The parts of an instruction's result. Empty if there is no rule for it.
  Parts split(Instruction &instruction) {
    if (auto *shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(&instruction))
      return splitShuffle(*shuffle);
    if (llvm::isa<llvm::ExtractElementInst, llvm::InsertElementInst>(instruction))
      return splitElement(instruction);
    if (llvm::isa<llvm::PHINode>(instruction)) {
      Parts parts(countOf(&instruction));
      for (Value *&part : parts)
        part = build_.CreatePHI(partType(&instruction), instruction.getNumOperands());
      return parts;
    }
    if (llvm::isa<llvm::BitCastInst>(instruction) && instruction.getType()->isIntegerTy())
      return {bitsOf(instruction.getOperand(0), instruction.getType())};
    return actsOnEachLane(instruction) ? splitLanewise(instruction) : Parts();
  }

  static bool actsOnEachLane(const Instruction &instruction) {
    if (const auto *call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction))
      return llvm::isTriviallyVectorizable(call->getIntrinsicID()) || isMaskedAccess(instruction);
    if (llvm::isa<llvm::CastInst>(instruction))
      return lanesOf(&instruction) == lanesOf(instruction.getOperand(0));
    return llvm::isa<llvm::UnaryOperator, llvm::BinaryOperator, llvm::CmpInst, llvm::SelectInst,
                     llvm::FreezeInst, llvm::LoadInst, llvm::StoreInst>(instruction);
  }

  Parts splitLanewise(Instruction &instruction) {
    const bool isStore = instruction.getType()->isVoidTy();
    Value *vector = isStore ? instruction.getOperand(0) : &instruction;
    llvm::Type *type = isStore ? instruction.getType() : partType(vector);
    auto *call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    Parts parts, previous;
    for (unsigned i = 0; i < countOf(vector); ++i) {
      Parts operands;
      for (Value *operand : call ? call->args() : instruction.operands())
        operands.push_back(operand->getType()->isPointerTy() && instruction.mayReadOrWriteMemory()
                               ? build_.CreateConstGEP1_32(partType(vector), operand, i)
                               : partOf(operand, i));
      // What is computed from broadcasts alone is the same in every register.
      if (operands == previous)
        parts.push_back(parts.back());
      else if (call)
        parts.push_back(build_.CreateIntrinsic(type, call->getIntrinsicID(), operands));
      else
        parts.push_back(copy(instruction, type, operands));
      previous = std::move(operands);
    }
    return parts;
  }

  Value *copy(const Instruction &instruction, llvm::Type *type, const Parts &operands) {
    Instruction *part = build_.Insert(instruction.clone());
    part->mutateType(type);
    for (auto [operand, value] : llvm::zip(part->operands(), operands))
      operand.set(value);
    const llvm::Align ofElement(sizeof(double));
    if (auto *load = llvm::dyn_cast<llvm::LoadInst>(part))
      load->setAlignment(std::min(load->getAlign(), ofElement));
    if (auto *store = llvm::dyn_cast<llvm::StoreInst>(part))
      store->setAlignment(std::min(store->getAlign(), ofElement));
    return part;
  }

  /// The bits of a wide vector as one integer, as a test of all its lanes takes them.
  Value *bitsOf(Value *vector, llvm::Type *type) {
    const unsigned bits = type->getIntegerBitWidth() / countOf(vector);
    Value *all = llvm::Constant::getNullValue(type);
    for (unsigned i = 0; i < countOf(vector); ++i) {
      Value *own = build_.CreateBitCast(partOf(vector, i), build_.getIntNTy(bits));
      all =
          build_.CreateOr(all, build_.CreateShl(build_.CreateZExt(own, type), uint64_t{i} * bits));
    }
    return all;
  }

  Parts splitElement(Instruction &instruction) {
    auto *index = llvm::dyn_cast<llvm::ConstantInt>(std::prev(instruction.op_end())->get());
    Value *vector = instruction.getOperand(0);
    if (!index || index->uge(lanesOf(vector)))
      return {};
    const uint64_t part = index->getZExtValue() / width_, lane = index->getZExtValue() % width_;
    if (llvm::isa<llvm::ExtractElementInst>(instruction))
      return {build_.CreateExtractElement(partOf(vector, part), lane)};
    Parts parts;
    for (unsigned i = 0; i < countOf(vector); ++i)
      parts.push_back(partOf(vector, i));
    parts[part] = build_.CreateInsertElement(parts[part], instruction.getOperand(1), lane);
    return parts;
  }

  Parts splitShuffle(llvm::ShuffleVectorInst &shuffle) {
    const unsigned length = lanesOf(&shuffle) / countOf(&shuffle);
    Parts parts;
    llvm::ArrayRef<int> previous;
    for (size_t i = 0; i < countOf(&shuffle); ++i) {
      const llvm::ArrayRef<int> mask = shuffle.getShuffleMask().slice(i * length, length);
      parts.push_back(mask == previous ? parts.back() : pick(shuffle, mask));
      previous = mask;
    }
    return llvm::is_contained(parts, nullptr) ? Parts() : parts;
  }

  /// Some lanes of a shuffle's result, or null if they come from more than two registers.
  Value *pick(llvm::ShuffleVectorInst &shuffle, llvm::ArrayRef<int> lanes) {
    const auto all = static_cast<int>(lanesOf(shuffle.getOperand(0)));
    const int each = isWide(shuffle.getOperand(0)) ? static_cast<int>(width_) : all;
    Parts sources;
    llvm::SmallVector<int> mask;
    for (int lane : lanes) {
      if (lane == llvm::PoisonMaskElem) {
        mask.push_back(lane);
        continue;
      }
      Value *source = partOf(shuffle.getOperand(lane / all), lane % all / each);
      if (!llvm::is_contained(sources, source))
        sources.push_back(source);
      mask.push_back(lane % each + (source == sources.front() ? 0 : each));
    }
    if (sources.size() > 2)
      return nullptr;
    sources.resize(2, llvm::PoisonValue::get(partOf(shuffle.getOperand(0), 0)->getType()));
    return build_.CreateShuffleVector(sources[0], sources[1], mask);
  }

  llvm::IRBuilder<llvm::InstSimplifyFolder> build_;
  unsigned width_;
  llvm::DenseMap<Value *, Parts> parts_;
};

} // namespace

void splitVectors(llvm::Function &function, unsigned width) {
  if (function.isDeclaration() || width < 2)
    return;
  llvm::EliminateUnreachableBlocks(function);
  Splitter(function, width).run(function);
  for (Instruction &instruction : llvm::make_early_inc_range(llvm::instructions(function)))
    if (isMaskedAccess(instruction))
      unmask(llvm::cast<llvm::CallInst>(instruction));
}

} // namespace ppl::detail
