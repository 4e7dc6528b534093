#include "Execution.h"

#include "ppl/Effects/Effects.h"
#include "ppl/Tensor/Elementwise.h"

namespace ppl::conformance {

namespace {

/// Whether two sites have the same shape, but for leading ones and the axes of enumeration.
bool agree(const Message &model, const Message &guide) {
  const Shape &a = model.fn.batchShape(), &b = guide.fn.batchShape();
  auto extent = [](const Shape &shape, int64_t dim) {
    return shape.rank() < -dim ? 1 : shape[dim].peek();
  };
  const int64_t end =
      model.enumerated ? model.enumerated->firstAvailableDim : -1 - std::max(a.rank(), b.rank());
  for (int64_t dim = -1; dim > end; --dim)
    if (extent(a, dim) != extent(b, dim))
      return false;
  return model.fn.eventShape().peek() == guide.fn.eventShape().peek();
}

void checkAgreement(const Trace &model, const Trace &guide) {
  for (const Message &site : model) {
    const Message *other = guide.find(site.name);
    if (site.type == MessageType::Sample && site.kind == SiteKind::Random && !site.isObserved &&
        other && !agree(site, *other))
      throw Error(ErrorKind::ShapeMismatch, "the shapes in the model and in the guide differ")
          .atSite(site.name);
  }
}

} // namespace

Execution::Execution(const Case &program, const Data &inputs) {
  auto record = [&](const Case::Function &function) {
    return trace(function, {.graphType = GraphType::Dense}).getTrace(inputs);
  };
  const Case::Function handled = program.model(&innerTraces);
  if (!program.guide()) {
    model = record(handled);
    logDensity = program.endsIn("enum") ? logMarginal(model) : model.logProbSum();
    return;
  }
  guide = record(program.guide());
  model = record(replay(handled, guide));
  checkAgreement(model, guide);
  logDensity = logMarginal(model) - logMarginal(guide);
}

} // namespace ppl::conformance
