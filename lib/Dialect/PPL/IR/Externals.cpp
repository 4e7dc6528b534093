#include "Dialect/PPL/IR/Externals.h"

#include "Tensor/Primitives/External.h"

#include "llvm/Support/FormatVariadic.h"

namespace ppl::ir {

static constexpr llvm::StringLiteral nameAttribute = "ppl.function";

static bool isExternal(KernelOp kernel) { return kernel.getCallee() == "external"; }

[[noreturn]] static void refuse(KernelOp call, std::string_view medium) {
  const auto name = call->getAttrOfType<mlir::StringAttr>(nameAttribute);
  throw Error(
      ErrorKind::Unsupported,
      llvm::formatv("the external function '{0}' is C++, which {1} cannot hold; compile the "
                    "model in the program that defines it, or write it in tensor operations",
                    name ? name.getValue() : "", medium),
      fromLocation(call.getLoc()));
}

Externals &Externals::of(mlir::MLIRContext *context) {
  return *context->getOrLoadDialect<PPLDialect>()->getRegisteredInterface<Externals>();
}

void Externals::attach(KernelOp call, const std::shared_ptr<const core::Body> &body) {
  of(call.getContext()).table.emplace(call.getOptions().back(), body);
  call->setDiscardableAttr(nameAttribute,
                           mlir::StringAttr::get(call.getContext(), body->foreign->name));
}

std::shared_ptr<const core::Body> Externals::bodyOf(KernelOp kernel) {
  if (!isExternal(kernel))
    return nullptr;
  const Table &table = of(kernel.getContext()).table;
  const auto found = table.find(kernel.getOptions().back());
  if (found == table.end())
    refuse(kernel, "text");
  return found->second;
}

void Externals::refuseAny(mlir::Operation *root, std::string_view medium) {
  KernelOp call;
  root->walk([&](KernelOp kernel) { call = !call && isExternal(kernel) ? kernel : call; });
  if (call)
    refuse(call, medium);
}

} // namespace ppl::ir
