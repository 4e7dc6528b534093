#pragma once

// A whole model in memory, for the passes that must see all of it before they write any.

#include "Bridge/Emitter.h"

#include <variant>

namespace ppl::ir {

struct Input {
  std::string name;
  Tensor placeholder;
  Location location;
};

struct Objective {
  Tensor value;
};

struct Statement;
using Statements = std::vector<Statement>;

struct Nest {
  Scan scan;
  Statements body;
};

struct Statement : std::variant<Input, Site, Check, Assumption, Output, Objective, Nest> {
  using variant::variant;

  template <class T>
  T *as() {
    return std::get_if<T>(this);
  }
  template <class T>
  const T *as() const {
    return std::get_if<T>(this);
  }
};

void write(const Statements &statements, Emitter &emitter);

/// Replaces the statements of a model by a function of them.
void rewriteStatements(mlir::Operation *model,
                       const std::function<Statements(Statements)> &rewrite);

using TensorMap = std::function<Tensor(const Tensor &)>;

/// Replaces each tensor that a statement reads, those in its distribution too, in a fixed order.
void mapTensors(Statement &statement, const TensorMap &map);
std::vector<Tensor> tensorsOf(Statement statement);

} // namespace ppl::ir
