#include "Effects/Site.h"
#include "ppl/Tensor/Elementwise.h"
#include "ppl/Tensor/Reductions.h"

#include <utility>

namespace ppl {

ScoreParts detail::unscaledScoreParts(const Message &site) {
  if (site.type != MessageType::Sample)
    throw Error(ErrorKind::BadUsage, "only a sample site has score parts");
  return siteIsSubsample(site) ? ScoreParts{0.0, 0.0, 0.0}
                               : site.fn.scoreParts(site.value, site.mask);
}

Tensor detail::scaledAt(const Message &site, const Tensor &score) {
  return site.scale.defined() ? score * site.scale : score;
}

ScoreParts detail::scaledAt(const Message &site, const ScoreParts &parts) {
  return {scaledAt(site, parts.entropyTerm), scaledAt(site, parts.logProb), parts.scoreFunction};
}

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
  return scale.defined() ? detail::atSite(*this, [&] { return detail::scaledAt(*this, unscaled); })
                         : unscaled;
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

ScoreParts Message::scoreParts() const {
  return detail::atSite(*this,
                        [&] { return detail::scaledAt(*this, detail::unscaledScoreParts(*this)); });
}

std::string_view Message::typeName() const {
  switch (type) {
  case MessageType::Sample:
    return "sample";
  case MessageType::Param:
    return "param";
  case MessageType::Subsample:
    return "subsample";
  case MessageType::Input:
    return "input";
  case MessageType::Return:
    return "return";
  case MessageType::Inspect:
    return "inspect";
  case MessageType::Effect:
    break;
  }
  return effect().type;
}

const EffectCall &Message::effect() const {
  if (const auto *call = std::any_cast<EffectCall>(&payload))
    return *call;
  throw Error(ErrorKind::BadUsage,
              "the message is not from an effectful function; test its type first", location);
}

EffectCall &Message::effect() {
  static_cast<void>(std::as_const(*this).effect());
  return std::any_cast<EffectCall &>(payload);
}

} // namespace ppl
