// Symbols for the batch axes of a Trace, and its scores without their axes of size 1.

#include "Effects/Trace/TraceNodes.h"
#include "ppl/Tensor/Shaping.h"

#include <fmt/core.h>

namespace ppl {

namespace {

PackedTensor pack(const Tensor &tensor, const SiteSymbols &symbols) {
  PackedTensor packed{{}, tensor};
  if (!tensor.defined())
    return packed;
  for (int64_t dim = -tensor.rank(); dim < 0; ++dim) {
    const Size size = tensor.size(dim);
    auto symbol = symbols.dimToSymbol.find(dim);
    if (symbol != symbols.dimToSymbol.end() && size.peek() != 1)
      packed.dims.push_back(symbol->second);
    else if (static_cast<int64_t>(size) == 1)
      packed.value = squeeze(packed.value, dim);
    else
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("a tensor of shape {} cannot be packed, since dim {} belongs to no "
                              "plate and no enumerated site; add a plate, or use toEvent()",
                              tensor.shape().str(), dim));
  }
  return packed;
}

/// The even number after those that plates have.
DimSymbol nextPlateSymbol(const Trace::PlateSymbols &symbols) {
  DimSymbol next = 0;
  for (const auto &[name, symbol] : symbols)
    next = std::max(next, symbol + 2);
  return next;
}

Error notYet(std::string_view what, std::string_view method, Location location = {}) {
  return {ErrorKind::BadUsage, fmt::format("{}; call {}() first", what, method), location};
}

} // namespace

void Trace::symbolizeDims(PlateSymbols plateToSymbol) {
  for (const auto &[name, symbol] : plateToSymbol)
    if (symbol % 2 != 0)
      throw Error(ErrorKind::BadUsage,
                  fmt::format("plate '{}' is given the symbol {}, but odd ones are for enumerated "
                              "sites",
                              name, symbol));
  DimSymbol next = nextPlateSymbol(plateToSymbol);
  Nodes::Symbols all{std::move(plateToSymbol), {}, {}};
  for (const Message &site : nodes()) {
    if (site.type != MessageType::Sample)
      continue;
    SiteSymbols &own = all.ofSites[site.name];
    for (const CondIndepStackFrame &frame : site.condIndepStack) {
      if (!frame.dim)
        continue;
      auto [plate, isNew] = all.ofPlates.try_emplace(frame.name, next);
      next += isNew ? 2 : 0;
      own.dimToSymbol[*frame.dim] = plate->second;
    }
    if (site.enumerated) {
      for (const auto &[dim, id] : site.enumerated->ids)
        own.dimToSymbol[dim] = (2 * id) + 1;
      if (const std::optional<int64_t> &dim = site.enumerated->own)
        own.enumerateSymbol = own.dimToSymbol[*dim];
    }
    for (const auto &[dim, symbol] : own.dimToSymbol)
      all.dims[symbol] = dim;
  }
  edit().symbols = std::move(all);
  nodes_->packed.clear();
}

void Trace::packTensors(PlateSymbols plateToSymbol) {
  symbolizeDims(std::move(plateToSymbol));
  for (const Message &site : nodes()) {
    if (site.type != MessageType::Sample)
      continue;
    const SiteSymbols &own = symbols(site.name);
    const Nodes::Scores *kept = nodes_->scoresOf(site);
    const Nodes::Scores scores = kept ? *kept : Nodes::Scores();
    const ScoreParts parts = scores.parts.value_or(ScoreParts());
    nodes_->packed[site.name] = detail::atSiteOf(nodes(), site, [&] {
      return PackedSite{pack(parts.entropyTerm, own), pack(scores.logProb, own),
                        pack(site.mask, own), pack(parts.scoreFunction, own),
                        pack(scores.unscaledLogProb, own)};
    });
  }
}

const Trace::PlateSymbols &Trace::plateToSymbol() const {
  if (!nodes_ || !nodes_->symbols)
    throw notYet("the trace has no symbols", "symbolizeDims");
  return nodes_->symbols->ofPlates;
}

const std::map<DimSymbol, int64_t> &Trace::symbolToDim() const {
  if (!nodes_ || !nodes_->symbols)
    throw notYet("the trace has no symbols", "symbolizeDims");
  return nodes_->symbols->dims;
}

const SiteSymbols &Trace::symbols(const Key &name) const {
  const Message &site = (*this)[name];
  const std::optional<Nodes::Symbols> &all = nodes_->symbols;
  if (!all || !all->ofSites.contains(site.name))
    throw notYet(fmt::format("'{}' is no sample site with symbols", site.name), "symbolizeDims",
                 name.location);
  return all->ofSites.at(site.name);
}

const PackedSite &Trace::packed(const Key &name) const {
  const Message &site = (*this)[name];
  if (!nodes_->packed.contains(site.name))
    throw notYet(fmt::format("'{}' is no packed sample site", site.name), "packTensors",
                 name.location);
  return nodes_->packed.at(site.name);
}

} // namespace ppl
