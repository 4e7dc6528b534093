// mlir-lsp-server, with pplc's dialects.

#include "JIT/Pipeline.h"
#include "LlvmFlags.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"

int main(int argc, char **argv) {
  ppl::prepareLlvmFlags("ppl-lsp");
  const llvm::cl::extrahelp examples(R"(
An editor starts ppl-lsp for .mlir files, and talks to it on standard input and output.

EXAMPLES:
  Neovim:   vim.lsp.start({name = "ppl", cmd = {"ppl-lsp"}})
  VS Code:  "mlir.server_path": "ppl-lsp", with the MLIR extension
)");
  mlir::DialectRegistry registry;
  ppl::detail::registerDialects(registry);
  return mlir::failed(mlir::MlirLspServerMain(argc, argv, registry)) ? 1 : 0;
}
