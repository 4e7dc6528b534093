#include "ppl/JIT/Program.h"

#include "Dialect/PPL/IR/Externals.h"
#include "Dialect/PPL/IR/Interpreter.h"
#include "Dialect/PPL/Transforms/Handlers/Handlers.h"
#include "Dialect/PPL/Transforms/Passes.h"
#include "JIT/Programs/Inspect.h"
#include "JIT/Programs/Lowering.h"
#include "JIT/Session.h"
#include "JIT/Survey/Strict.h"

#include "mlir/IR/SymbolTable.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/MemoryBuffer.h"

#include <ostream>

namespace ppl {

using detail::Session;

Program Program::parse(std::string_view text, const std::string &source) {
  Session session;
  session.parse(text, source);
  return session.save();
}

Program Program::load(const std::filesystem::path &path) {
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(path.string());
  if (!file)
    throw Error(ErrorKind::BadProgram,
                "cannot read '" + path.string() + "': " + file.getError().message());
  llvm::StringRef text = (*file)->getBuffer();
  text.consume_front("\xEF\xBB\xBF");
  return parse(text, path == "-" ? "<stdin>" : path.string());
}

Program Program::run(std::string_view pipeline) const {
  Session session(*this);
  session.run(pipeline);
  return session.save();
}

Program Program::replay(const Program &guide) const {
  Session session(*this);
  ir::linkGuide(llvm::cast<ir::ModelOp>(session.onlyModel()), *session.read(guide));
  session.verify();
  return session.save();
}

std::string Program::str(PrintOptions options) const {
  Session session(*this);
  ir::Externals::refuseAny(session.module(), "text");
  std::string text;
  llvm::raw_string_ostream stream(text);
  session.module().print(
      stream,
      mlir::OpPrintingFlags().assumeVerified().enableDebugInfo(options.locations).useLocalScope());
  return text + "\n";
}

std::ostream &operator<<(std::ostream &stream, const Program &program) {
  return stream << program.str();
}

Program lower(const Model &model, const Data &data, LowerOptions options) {
  Session session;
  detail::TraceHistory history;
  const Data all = detail::lowerModel(session, model, data, options.strict, history);
  session.verify();
  if (options.strict)
    checkStrictly(detail::Survey::of(session.onlyModel(), all));
  return session.save();
}

std::string toMlir(const Model &model, const Data &data, LowerOptions options) {
  return lower(model, data, options).str();
}

std::string detail::inspect(const Program &program, ir::ModelVisitor &visitor, const Data *data) {
  Session session(program);
  mlir::Operation *model = session.onlyModel();
  if (data) {
    auto passes = mlir::PassManager::on<mlir::ModuleOp>(session.context());
    passes.addPass(ir::createSpecialize(*data));
    session.check(passes.run(session.module()));
  }
  ir::interpret(model, visitor);
  return mlir::SymbolTable::getSymbolName(model).str();
}

} // namespace ppl
