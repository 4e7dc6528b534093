#pragma once

// One case of the programs suite, in the form that every mode starts from.

#include "Statements.h"

namespace ppl::conformance {

/// It refers to the request, which must outlive it and the functions that it gives out. Run those
/// under a fresh ParamStore and, unless something else supplies the draws, a ValuesMessenger.
class Case {
public:
  /// The inputs of the program are the entries of its argument.
  using Function = std::function<Tensor(const Data &)>;

  explicit Case(const Json &request) : request_(request) {}

  /// Each is empty if the case has none.
  Data inputs() const { return tensors("inputs"); }
  Data values() const { return tensors("values"); }
  Data probe() const { return tensors("probe"); }
  /// Innermost first. `makeMessenger(Environment(inputs), handler)` evaluates one.
  std::span<const Json> handlers() const;

  /// Whether the last handler is of this kind.
  bool endsIn(std::string_view kind) const;

  /// The model under the case's handlers, under all but the last, and without them.
  Function model(InnerTraces *innerTraces = nullptr) const;
  Function innerModel() const;
  Function bareModel() const;
  /// Empty if the case has no guide.
  Function guide() const;

private:
  Data tensors(std::string_view key) const;

  const Json &request_;
};

/// The protocol's name for the cause of an error, or "other".
std::string_view errorKindName(ErrorKind kind);

} // namespace ppl::conformance
