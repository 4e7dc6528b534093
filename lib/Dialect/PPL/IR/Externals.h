#pragma once

// Calls of a user's C++ functions, in IR. The op is a `ppl.kernel "external"` that has the
// function's name as an attribute, and its address as the last option. The address is only ever
// looked up, in a table that belongs to the MLIR context. So such IR means something only while
// that table goes with it, and never as text.

#include "Dialect/PPL/IR/Conversions.h"
#include "Dialect/PPL/IR/Ops.h"
#include "Tensor/Graph/Node.h"

#include "mlir/IR/DialectInterface.h"

#include <map>

namespace ppl::ir {

class Externals : public mlir::DialectInterface::Base<Externals> {
public:
  explicit Externals(mlir::Dialect *dialect) : Base(dialect) {}

  /// By the address of the function, which the table keeps alive. So tables can be merged.
  using Table = std::map<int64_t, std::shared_ptr<const core::Body>>;

  static Externals &of(mlir::MLIRContext *context);

  /// Makes `call` refer to the function in a node's body.
  static void attach(KernelOp call, const std::shared_ptr<const core::Body> &body);
  /// The body that was attached, or null for any other kernel. Throws if the table lacks it.
  static std::shared_ptr<const core::Body> bodyOf(KernelOp kernel);
  /// Throws if `root` holds a call. `medium` is what cannot hold one, such as "text".
  static void refuseAny(mlir::Operation *root, std::string_view medium);

  Table table;
  /// What a pass has caught that may come from one of the functions, for Session to throw again.
  std::exception_ptr thrown;
};

} // namespace ppl::ir
