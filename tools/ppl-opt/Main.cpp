// mlir-opt, with pplc's dialects and passes.

#include "JIT/Pipeline.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  ppl::detail::registerDialects(registry);
  ppl::detail::registerPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Rewrites and compiles probabilistic models\n", registry));
}
