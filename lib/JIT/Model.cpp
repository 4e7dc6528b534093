#include "JIT/ModelAccess.h"

namespace ppl {

/// Runs the body under the first `count` handlers.
static void runUnder(const Model &model, size_t count, const Data &data) {
  if (count == 0)
    return detail::ModelAccess::runBody(model, data);
  std::visit(
      [&](auto messenger) {
        auto scope = with(messenger);
        runUnder(model, count - 1, data);
      },
      detail::ModelAccess::handlers(model)[count - 1]);
}

void Model::operator()(const Data &data) const { runUnder(*this, handlers_.size(), data); }

} // namespace ppl
