#include "Dialect/PPL/Transforms/Handlers/CallSyntax.h"

#include "Distributions/Registry.h"
#include "Tensor/Limits.h"

#include "llvm/ADT/StringRef.h"

#include <fmt/core.h>

namespace ppl::ir {

using namespace ppl::detail;

namespace {

class CallParser {
public:
  CallParser(llvm::StringRef text, Emitter &emitter)
      : text_(text), rest_(text), emitter_(emitter) {}

  Distribution run() {
    Description description = call(word(), 0);
    if (!rest_.trim().empty())
      fail("the end");
    return makeDistribution(description);
  }

private:
  [[noreturn]] void fail(std::string_view expected) const {
    throw Error(ErrorKind::BadUsage,
                fmt::format("cannot read the distribution '{}': expected {} at '{}'", text_.str(),
                            expected, rest_.str()));
  }

  bool take(llvm::StringRef token) {
    rest_ = rest_.ltrim();
    return rest_.consume_front(token);
  }

  void expect(llvm::StringRef token) {
    if (!take(token))
      fail("'" + token.str() + "'");
  }

  llvm::StringRef word() {
    llvm::StringRef own = rest_.take_front(rest_.find_first_of("()[]=,:"));
    if (own.trim().empty())
      fail("a name or a number");
    rest_ = rest_.drop_front(own.size());
    return own.trim();
  }

  size_t count() {
    size_t number = 0;
    if (word().getAsInteger(10, number))
      fail("a whole number");
    return number;
  }

  template <class Item>
  void list(llvm::StringRef end, Item item) {
    for (bool isFirst = true; !take(end); isFirst = false) {
      if (!isFirst)
        expect(",");
      item();
    }
  }

  Description call(llvm::StringRef name, int depth) {
    limits::nesting.enforce(depth + 1);
    Description description{name.str(), {}};
    expect("(");
    list(")", [&] {
      Argument &argument = description.arguments.emplace_back();
      argument.name = word().str();
      expect("=");
      readValue(argument, depth);
    });
    return description;
  }

  void readValue(Argument &argument, int depth) {
    if (take("[")) {
      Shape &shape = argument.value.emplace<Shape>();
      return list("]", [&] { shape.append(count()); });
    }
    llvm::StringRef head = word();
    int64_t integer = 0;
    double real = 0;
    if (rest_.starts_with("(")) {
      Description inner = call(head, depth + 1);
      if (isRegisteredConstraint(inner.name))
        argument.value = makeConstraint(inner);
      else if (isRegisteredTransform(inner.name))
        argument.value = makeTransform(inner);
      else
        argument.value = makeDistribution(inner);
    } else if (!head.getAsInteger(10, integer)) {
      argument.value.emplace<int64_t>(integer);
    } else if (!head.getAsDouble(real)) {
      argument.value = Tensor(real);
    } else {
      size_t rank = take(":") ? count() : 0;
      if (rank > limits::rank.most)
        limits::rank.refuse();
      argument.value =
          emitter_.data(head.str(), {DType::Real, std::vector<int64_t>(rank, Size::unknown)});
    }
  }

  llvm::StringRef text_;
  llvm::StringRef rest_;
  Emitter &emitter_;
};

} // namespace

Distribution parseDistribution(std::string_view text, Emitter &emitter) {
  return CallParser(text, emitter).run();
}

} // namespace ppl::ir
