#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/BLAKE3.h"

#include <string>

namespace mlir {
class Operation;
} // namespace mlir

namespace ppl::detail {

/// A strong hash of a sequence of things. No two sequences of the same kinds of thing hash alike.
class Digest {
public:
  /// Of hex().
  static constexpr size_t length = 64;

  Digest &add(uint64_t number);
  Digest &add(llvm::StringRef text);
  /// An op with all that is in it, but for its locations.
  Digest &add(mlir::Operation *op);

  std::string hex();

private:
  llvm::BLAKE3 hash_;
};

} // namespace ppl::detail
