#include "Effects/Site.h"
#include "ppl/Tensor/Elementwise.h"
#include "ppl/Tensor/Reductions.h"

namespace ppl {

void Message::scaleBy(const Tensor &factor) { scale = scale.defined() ? scale * factor : factor; }

void Message::maskBy(const Tensor &keep) { mask = mask.defined() ? mask & keep : keep; }

Tensor Message::unscaledLogProb() const {
  return detail::atSite(*this, [&] {
    if (type != MessageType::Sample)
      throw Error(ErrorKind::BadUsage, "only a sample site has a log probability");
    return kind == SiteKind::PlateIndices ? Tensor(0.0) : fn.logProb(value, mask);
  });
}

Tensor Message::logProb() const {
  Tensor unscaled = unscaledLogProb();
  return scale.defined() ? detail::atSite(*this, [&] { return unscaled * scale; }) : unscaled;
}

Tensor Message::logProbSum() const {
  Tensor terms = logProb();
  return terms.rank() == 0 ? terms : detail::atSite(*this, [&] { return sum(terms); });
}

Tensor Message::logFactor() const {
  return detail::atSite(*this, [&] {
    if (type != MessageType::Sample || kind != SiteKind::Factor)
      throw Error(ErrorKind::BadUsage, "the site is not a factor");
    return fn.logDensity(value);
  });
}

} // namespace ppl
