#pragma once

// The parts of the program language that have no effect: names, expressions and distributions.

#include "Protocol.h"
#include "ppl/Data/Data.h"
#include "ppl/Distributions/Distribution.h"

#include <map>

namespace ppl::conformance {

/// The variables of one run. All are real tensors.
class Environment {
public:
  /// Starts with the entries of `inputs`, as Data::operator[] gives them.
  explicit Environment(const Data &inputs);

  void bind(const std::string &variable, const Tensor &value);

  /// A name in which each "{t}" is replaced by the value of the variable t.
  std::string name(const Json &pattern) const;
  Tensor expression(const Json &json) const;
  /// An object of names and expressions.
  Data table(const Json &json) const;
  /// true, false, or where an expression is not zero.
  Tensor mask(const Json &json) const;
  Distribution distribution(const Json &json) const;

private:
  const Tensor &variable(const std::string &name) const;

  std::map<std::string, Tensor> variables_;
};

/// The entry for `name` in one of the interpreter's tables, which lists things of the kind `what`.
template <class Table>
const auto &lookUp(const Table &table, const std::string &name, const std::string &what) {
  auto found = table.find(name);
  if (found == table.end())
    throw Error(ErrorKind::Unsupported, "unknown " + what + " '" + name + "'");
  return found->second;
}

/// The items of `[head, argument...]`.
class Call {
public:
  explicit Call(const Json &json) : items_(readArray(json)) {}

  std::string head() const { return readString(item(0)); }
  size_t size() const { return items_.Size() - 1; }
  const Json &operator[](size_t argument) const { return item(argument + 1); }

private:
  const Json &item(size_t position) const;

  Json::ConstArray items_;
};

} // namespace ppl::conformance
