#include "Dialect/PPL/IR/Conversions.h"

#include "Dialect/PPL/IR/Dialect.h"
#include "Dialect/PPL/IR/Externals.h"
#include "Tensor/Graph/Node.h"
#include "Tensor/Limits.h"
#include "ppl/Tensor/Shaping.h"

#include "mlir/IR/Operation.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

#include <cxxabi.h>

#include <algorithm>

namespace ppl::ir {

static_assert(Size::unknown == mlir::ShapedType::kDynamic);

mlir::Type toType(mlir::MLIRContext *context, DType dtype) {
  if (dtype == DType::Real)
    return mlir::Float64Type::get(context);
  return mlir::IntegerType::get(context, dtype == DType::Int ? 64 : 1);
}

mlir::RankedTensorType toType(mlir::MLIRContext *context, DType dtype, const Shape &shape) {
  llvm::SmallVector<int64_t> sizes;
  for (const Size &size : shape)
    sizes.push_back(size.isSymbolic() ? Size::unknown : size.peek());
  return mlir::RankedTensorType::get(sizes, toType(context, dtype));
}

DType dtypeOf(mlir::Type type) {
  for (DType dtype : {DType::Real, DType::Int, DType::Bool})
    if (mlir::getElementTypeOrSelf(type) == toType(type.getContext(), dtype))
      return dtype;
  throw Error(ErrorKind::BadProgram,
              llvm::formatv("a model's tensors hold f64, i64 or i1, unlike {0}", type));
}

std::vector<int64_t> sizesOf(mlir::RankedTensorType type) { return type.getShape().vec(); }

mlir::DenseElementsAttr toAttribute(mlir::MLIRContext *context, const Tensor &tensor) {
  const core::Node &node = core::nodeOf(tensor);
  auto type = toType(context, node.dtype, Shape(node.shape.peek()));
  if (constexpr int64_t many = 1024; node.count > many)
    core::requireMemory(2 * node.count * sizeof(core::Element));
  llvm::ArrayRef<int64_t> integers(node.integers(), node.count);
  if (node.dtype == DType::Real)
    return mlir::DenseElementsAttr::get(type, llvm::ArrayRef<double>(node.reals(), node.count));
  if (node.dtype == DType::Int)
    return mlir::DenseElementsAttr::get(type, integers);
  llvm::SmallVector<bool> flags(integers.begin(), integers.end());
  return mlir::DenseElementsAttr::get(type, llvm::ArrayRef<bool>(flags));
}

Tensor toTensor(mlir::Attribute attribute) {
  auto elements = llvm::dyn_cast<mlir::DenseElementsAttr>(attribute);
  if (!elements || !llvm::isa<mlir::RankedTensorType>(elements.getType()))
    throw Error(ErrorKind::BadProgram,
                "a constant in a model is a dense tensor, such as dense<1.0> : tensor<f64>");
  // Upstream folds x == x, and the like, to such a constant if the sizes of x are open.
  if (!elements.getType().hasStaticShape())
    throw Error(ErrorKind::BadProgram, "a constant cannot have open sizes; if --canonicalize has "
                                       "made this one, run --ppl-specialize first");
  DType dtype = dtypeOf(elements.getType());
  Shape shape(elements.getType().getShape().vec());
  bool splat = elements.isSplat() && !elements.empty();
  int64_t count = splat ? 1 : elements.size();
  Tensor distinct = core::makeConstant(dtype, splat ? Shape() : shape, [&](core::Element *out) {
    if (dtype == DType::Real)
      std::copy_n(elements.value_begin<double>(), count, &out->real);
    else if (dtype == DType::Int)
      std::copy_n(elements.value_begin<int64_t>(), count, &out->integer);
    else
      std::copy_n(elements.value_begin<bool>(), count, &out->integer);
  });
  return expand(distinct, shape);
}

mlir::Location toLocation(mlir::MLIRContext *context, Location location) {
  if (!location.known())
    return mlir::UnknownLoc::get(context);
  return mlir::FileLineColLoc::get(context, location.file, location.line, location.column);
}

Location fromLocation(mlir::Location location) {
  auto line = llvm::dyn_cast<mlir::FileLineColLoc>(location);
  if (!line && !llvm::isa<mlir::UnknownLoc>(location))
    line = location->findInstanceOf<mlir::FileLineColLoc>();
  if (!line || line.getLine() == 0)
    return {};
  return core::makeLocation(line.getFilename().strref(), line.getLine(), line.getColumn());
}

/// The exception that is being handled.
static Error currentError() {
  try {
    throw;
  } catch (const Error &thrown) {
    return thrown;
  } catch (const std::bad_alloc &) {
    return {ErrorKind::TooLarge, "there is not enough memory to compile the model"};
  } catch (const std::exception &thrown) {
    return {ErrorKind::Unsupported, std::string("internal error: ") + thrown.what()};
  } catch (...) {
    return {ErrorKind::Unsupported, "internal error: an unknown exception"};
  }
}

mlir::LogicalResult reportErrors(mlir::Operation *op, llvm::function_ref<void()> body) {
  mlir::MLIRContext *context = op->getContext();
  std::optional<Error> error;
  try {
    body();
    return mlir::success();
  } catch (...) {
    error = currentError();
    // A pass may run a user's function, and what that throws must keep its type.
    if (Externals &externals = Externals::of(context);
        !externals.table.empty() && *abi::__cxa_current_exception_type() != typeid(Error))
      externals.thrown = std::current_exception();
  }
  error->atSite("", fromLocation(op->getLoc()));
  context->getOrLoadDialect<PPLDialect>()->lastError = error;
  return mlir::emitError(toLocation(context, error->location()))
         << (error->site().empty() ? "" : "site '" + error->site() + "': ") << error->cause();
}

} // namespace ppl::ir
