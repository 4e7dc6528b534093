#include "JIT/Programs/Nesting.h"

#include "Tensor/Graph/Node.h"
#include "Tensor/Limits.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace ppl::detail {

using llvm::StringRef;

/// The length of the comment, string, word or mark at the start of a text that is not empty.
static size_t tokenLength(StringRef text) {
  if (text.starts_with("//"))
    return std::min(text.find_first_of("\r\n"), text.size());
  if (text.starts_with("->") || text.starts_with(">=") || text.starts_with("<="))
    return 2;
  size_t end = 1;
  if (text[0] == '"') {
    while (end < text.size() && text[end] != '"')
      end += text[end] == '\\' ? 2 : 1;
    return std::min(end + 1, text.size());
  }
  const bool isName = StringRef("#!%^").contains(text[0]);
  auto inWord = [&](char c) {
    return llvm::isAlnum(c) || c == '_' || c == '.' || c == '$' || (isName && c == '-');
  };
  while ((isName || inWord(text[0])) && end < text.size() && inWord(text[end]))
    ++end;
  return end;
}

size_t checkNesting(std::string_view text, std::string_view source) {
  if (mlir::isBytecode({text, source}))
    return text.size();
  struct Level {
    int64_t depth = 0;
    /// In an affine expression, each operator is a level too.
    bool isAffine = false;
  };
  std::vector<Level> levels(1);
  // An alias is as deep as its definition, which lasts to the end of a line with nothing open.
  llvm::StringMap<int64_t> aliases;
  int64_t *defined = nullptr;
  uint32_t line = 1;
  size_t count = 0;
  StringRef previous;
  for (StringRef rest = text; !rest.empty();) {
    const StringRef token = rest.take_front(tokenLength(rest));
    rest = rest.drop_front(token.size());
    line += token == "\n";
    if (token == "\n" && levels.size() == 1 && previous != "=")
      defined = nullptr;
    if (llvm::isSpace(token[0]) || token.starts_with("//"))
      continue;

    const Level level = levels.back();
    if (llvm::is_contained({"(", "[", "{", "<"}, token))
      levels.push_back({level.depth + 1, level.isAffine || previous.starts_with("affine_")});
    else if (llvm::is_contained({")", "]", "}", ">"}, token) && levels.size() > 1)
      levels.pop_back();
    else if (level.isAffine &&
             llvm::is_contained({"+", "-", "*", "mod", "floordiv", "ceildiv"}, token))
      ++levels.back().depth;
    else if (token == "=" && levels.size() == 1 && previous.find_first_of("#!") == 0)
      defined = &aliases[previous];

    const int64_t depth = levels.back().depth + aliases.lookup(token);
    if (defined)
      *defined = std::max(*defined, depth);
    if (depth > limits::nesting.most) {
      LocationScope scope(makeLocation(source, line, 0));
      limits::nesting.refuse();
    }
    previous = token;
    ++count;
  }
  return count;
}

} // namespace ppl::detail
