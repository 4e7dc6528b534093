#include "ppl/Effects/Enumerate.h"

#include "Distributions/Axes.h"
#include "Effects/ControlFlow/MarkovScopes.h"
#include "Effects/Site.h"
#include "Effects/Stack.h"
#include "ppl/Distributions/Families.h"

#include <fmt/core.h>

#include <utility>

namespace ppl {

using namespace detail;

namespace {

void checkNumSamples(int64_t count, Location location = {}) {
  if (count < 1)
    throw Error(ErrorKind::BadUsage, fmt::format("numSamples is {}, but must be at least 1", count),
                location);
}

/// Along each batch axis that is no plate, and so holds the draws of an earlier site, keeps one
/// ancestor for each draw.
Tensor keepAncestors(const Message &site, Tensor draws) {
  const Shape plates = plateShape(site);
  const Shape &batch = site.fn.batchShape();
  const int64_t count = draws.size(0);
  for (int64_t dim = -batch.rank(); dim < 0; ++dim) {
    const int64_t choices = batch[dim];
    if (choices == 1 || (plates.rank() >= -dim && int64_t{plates[dim]} > 1))
      continue;
    const bool diagonal = site.infer.tmc.value_or(Tmc::Diagonal) == Tmc::Diagonal;
    if (diagonal && choices != count)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("the site takes {} draws, but depends on {} values at dim {}; give "
                              "both sites the same numSamples, or use Tmc::Mixture",
                              count, choices, dim));
    Tensor ancestors = diagonal ? arange(count) : Categorical(ones(choices)).sample({count});
    draws = gather(draws, dim - site.fn.eventRank(), withTrailingAxes(ancestors, draws.rank() - 1));
  }
  return draws;
}

/// Moves the first axis of what enumerateSite() gives to a batch axis.
Tensor moveToDim(const Message &site, Tensor values, int64_t dim) {
  const int64_t axis = dim - site.fn.eventRank();
  while (values.rank() < -axis)
    values = unsqueeze(values, 1);
  if (values.rank() == -axis)
    return values;
  if (int64_t{values.size(axis)} != 1)
    throw dimConflict(dim);
  values = transpose(values, 0, axis);
  while (values.rank() > -axis && isStaticOne(values.size(0)))
    values = squeeze(values, 0);
  return values;
}

} // namespace

Tensor enumerateSite(const Message &site) {
  return atSite(site, [&] {
    const bool expands = site.infer.expand.value_or(false);
    if (!site.infer.numSamples)
      return site.fn.enumerateSupport(expands);
    checkNumSamples(*site.infer.numSamples);
    Tensor draws = draw(site, {*site.infer.numSamples});
    return expands ? draws : keepAncestors(site, draws);
  });
}

EnumMessenger::EnumMessenger(std::optional<int64_t> firstAvailableDim,
                             std::source_location location)
    : firstAvailableDim_(firstAvailableDim), location_(location) {
  if (firstAvailableDim && *firstAvailableDim >= 0)
    throw Error(ErrorKind::BadUsage,
                fmt::format("firstAvailableDim is {}, but must be negative: -1 for a model without "
                            "plates, and one less for each axis that plates use",
                            *firstAvailableDim),
                location_);
}

void EnumMessenger::enter() {
  Stack &stack = Stack::current();
  if (stack.recorder)
    return;
  if (firstAvailableDim_) {
    stack.enumDims.firstAvailableDim = *firstAvailableDim_;
    stack.enumDims.ids.clear();
  } else if (stack.enumDims.firstAvailableDim == 0) {
    throw Error(ErrorKind::BadUsage,
                "the first enumerate on a thread needs firstAvailableDim, such as -1 for a model "
                "without plates",
                location_);
  }
  scopes_ = std::make_shared<MarkovScopes>();
  outerScopes_ = std::exchange(stack.markovScopes, scopes_);
}

void EnumMessenger::exit() noexcept {
  if (scopes_)
    Stack::current().markovScopes = std::move(outerScopes_);
  scopes_.reset();
}

void EnumMessenger::processSample(Message &message) {
  if (!scopes_ || message.kind == SiteKind::PlateIndices)
    return;
  EnumAllocator &allocator = Stack::current().enumDims;
  EnumeratedDims dims = message.enumerated ? *message.enumerated : EnumeratedDims();
  if (!message.enumerated)
    dims.firstAvailableDim = allocator.firstAvailableDim;
  dims.ids.merge(scopes_->visible());
  dims.ids.insert(allocator.ids.begin(), allocator.ids.end());

  if (!message.done && !message.isObserved && message.infer.enumerate == Enumerate::Parallel) {
    int64_t dim = allocator.firstAvailableDim;
    while (dims.ids.contains(dim))
      --dim;
    message.value = moveToDim(message, enumerateSite(message), dim);
    message.done = true;
    dims.own = dim;
    dims.ids[dim] = allocator.nextId++;
    if (!scopes_->inChain())
      allocator.ids[dim] = dims.ids[dim];
  }
  message.enumerated = std::make_shared<const EnumeratedDims>(std::move(dims));
}

void EnumMessenger::postprocessSample(Message &message) {
  if (!scopes_ || !scopes_->inChain() || !message.enumerated || !message.value.defined())
    return;
  const Shape batch = message.value.shape().dropLast(message.fn.eventRank());
  DimIds varying = message.enumerated->ids;
  std::erase_if(varying, [&](const auto &entry) {
    return batch.rank() < -entry.first || int64_t{batch[entry.first]} == 1;
  });
  scopes_->add(std::move(varying));
}

ConfigEnumerateMessenger::ConfigEnumerateMessenger(ConfigEnumerateOptions options,
                                                   std::source_location location)
    : options_(options) {
  if (!options.numSamples)
    return;
  checkNumSamples(*options.numSamples, location);
  if (options.strategy == Enumerate::Sequential)
    throw Error(ErrorKind::BadUsage, "numSamples needs the strategy Enumerate::Parallel", location);
}

void ConfigEnumerateMessenger::processSample(Message &message) {
  if (message.isObserved || message.kind == SiteKind::PlateIndices ||
      (!options_.numSamples && !message.fn.hasEnumerateSupport()))
    return;
  Infer &infer = message.infer;
  infer.enumerate = infer.enumerate.value_or(options_.strategy);
  infer.expand = infer.expand.value_or(options_.expand);
  if (options_.numSamples) {
    infer.numSamples = infer.numSamples.value_or(*options_.numSamples);
    infer.tmc = infer.tmc.value_or(options_.tmc);
  }
}

} // namespace ppl
