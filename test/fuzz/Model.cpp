// The pipeline: IR text is parsed, verified, printed, compiled and evaluated.

#include "Fuzz.h"

#include "JIT/Programs/Inspect.h"
#include "ppl/JIT/CompiledModel.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::test {

namespace {

struct Declarations : ir::ModelVisitor {
  Tensor data(const std::string &key, const ir::DataType &type) override {
    all.emplace_back(key, type);
    return ModelVisitor::data(key, type);
  }

  std::vector<std::pair<std::string, ir::DataType>> all;
};

/// An entry that most uses accept: as a size, an index, a probability or a scale.
Tensor makeUp(const ir::DataType &type) {
  Shape shape;
  for (int64_t size : type.sizes.value_or(std::vector<int64_t>()))
    shape.append(size == Size::unknown ? 3 : size);
  const Tensor wave = 0.5 + 0.4 * sin(reshape(arange(shape.numel()), shape));
  return type.dtype == DType::Real ? wave
                                   : cast(shape.empty() ? Tensor(2) : wave > 0.6, type.dtype);
}

/// Whether the text has a whole number of four digits, with which a valid model may take hours.
bool mayRunLong(std::string_view text) {
  int digits = 0;
  bool inFraction = false;
  for (char c : text) {
    const bool isDigit = c >= '0' && c <= '9';
    inFraction = c == '.' || (inFraction && isDigit);
    digits = isDigit && !inFraction ? digits + 1 : 0;
    if (digits == 4)
      return true;
  }
  return false;
}

} // namespace

void fuzz(std::string_view bytes) {
  // MLIR's reader of bytecode trusts its input, as docs/limits.md says.
  if (bytes.starts_with("ML\xEFR"))
    return;
  const Program program = Program::parse(bytes);
  program.str();
  Declarations declarations;
  detail::inspect(program, declarations);
  Data data;
  for (const auto &[key, type] : declarations.all)
    data.set(key, makeUp(type));

  const bool plain = bytes.size() % 4 == 0;
  const CompiledModel compiled =
      compile(program, data, {.cacheFolder = "", .fuse = !plain, .vectorWidth = plain ? 1 : 0});
  if (mayRunLong(bytes))
    return;
  const std::vector<double> q = (0.8 * sin(arange(compiled.dimension()))).toVector();
  compiled.requireFinite(q);
  compiled.unconstrain(compiled.constrain(q));
  compiled.marginals(q);
}

} // namespace ppl::test
