#include "JIT/Native/Digest.h"

#include "mlir/IR/Operation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/LEB128.h"

namespace ppl::detail {

namespace {

/// Writes ops as bytes, many times faster than MLIR prints them. Values, blocks, names, types and
/// attributes are numbered as they are met, and the last three are spelled out the first time.
class Encoder {
public:
  explicit Encoder(std::string &bytes) : out_(bytes) {}

  void write(mlir::Operation *op) {
    spell(op->getName());
    spell(op->getRawDictionaryAttrs());
    spell(op->getPropertiesStorage() ? op->getPropertiesAsAttribute() : mlir::Attribute());
    each(op->getOperands(), [&](mlir::Value value) { refer(value.getAsOpaquePointer()); });
    each(op->getResults(), [&](mlir::Value value) { define(value); });
    each(op->getSuccessors(), [&](mlir::Block *block) { refer(block); });
    each(op->getRegions(), [&](mlir::Region &region) {
      each(region, [&](mlir::Block &block) {
        refer(&block);
        each(block.getArguments(), [&](mlir::Value value) { define(value); });
        each(block, [&](mlir::Operation &inner) { write(&inner); });
      });
    });
  }

private:
  template <class Range, class Action>
  void each(Range &&range, const Action &action) {
    llvm::encodeULEB128(llvm::range_size(range), out_);
    llvm::for_each(range, action);
  }

  /// Returns whether the thing is new.
  bool refer(const void *thing) {
    auto [entry, isNew] = numbers_.try_emplace(thing, numbers_.size());
    llvm::encodeULEB128(entry->second, out_);
    return isNew;
  }

  template <class Uniqued>
  void spell(Uniqued thing) {
    if (refer(thing.getAsOpaquePointer()))
      out_ << thing << '\0';
  }

  void define(mlir::Value value) {
    refer(value.getAsOpaquePointer());
    spell(value.getType());
  }

  llvm::raw_string_ostream out_;
  llvm::DenseMap<const void *, uint64_t> numbers_;
};

} // namespace

Digest &Digest::add(uint64_t number) {
  hash_.update(llvm::StringRef(reinterpret_cast<const char *>(&number), sizeof(number)));
  return *this;
}

Digest &Digest::add(llvm::StringRef text) {
  add(text.size());
  hash_.update(text);
  return *this;
}

Digest &Digest::add(mlir::Operation *op) {
  std::string bytes;
  Encoder(bytes).write(op);
  return add(bytes);
}

std::string Digest::hex() { return llvm::toHex(hash_.final(), /*LowerCase=*/true); }

} // namespace ppl::detail
