#pragma once

#include "ppl/JIT/Model.h"

namespace ppl::detail {

/// The parts of a Model: its outermost handlers, innermost first, and what is inside them.
struct ModelAccess {
  static const std::vector<OuterHandler> &handlers(const Model &model) { return model.handlers_; }
  static void runBody(const Model &model, const Data &data) { model.body_(data); }
};

} // namespace ppl::detail
