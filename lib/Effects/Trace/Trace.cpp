#include "ppl/Effects/Trace.h"

#include "Effects/ControlFlow/ScanRecorder.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Effects/Site.h"
#include "Effects/Trace/TraceNodes.h"
#include "Tensor/Failure.h"
#include "Tensor/Limits.h"
#include "ppl/Tensor/Grad.h"

#include <fmt/core.h>

namespace ppl {

namespace {

bool isSample(const Message &node) { return node.type == MessageType::Sample; }
bool isStochastic(const Message &node) { return isSample(node) && !node.isObserved; }

template <class Predicate>
std::vector<std::string> namesOf(std::span<const Message> nodes, Predicate predicate) {
  std::vector<std::string> names;
  for (const Message &node : nodes)
    if (predicate(node))
      names.push_back(node.name);
  return names;
}

/// For instance "a plate of size 3 with dim -2 at model.cpp:7".
std::string describeUse(const Message &node) {
  std::string what = node.type == MessageType::Param ? "a param"
                     : isSample(node)                ? "a sample site"
                                                     : "a node of the trace itself";
  if (const auto *plate = std::any_cast<detail::PlateRequest>(&node.payload))
    what = fmt::format("a plate of size {}{}", plate->size.peek(),
                       plate->dim ? fmt::format(" with dim {}", *plate->dim) : "");
  return what + detail::at(node.location);
}

Error duplicate(const Message &first, const Message &second) {
  bool plates = first.kind == SiteKind::PlateIndices && second.kind == SiteKind::PlateIndices;
  Error error(ErrorKind::DuplicateSite,
              fmt::format("the name is used twice, for {} and for {}; {}", describeUse(first),
                          describeUse(second),
                          plates ? "keep the plate in a variable and enter it again, or rename one"
                                 : "give each its own name, with the index in it if in a loop"),
              second.location);
  return error.atSite(second.name);
}

} // namespace

void Trace::Nodes::requireEachStep() const {
  if (hidesSteps && !detail::LoopedSitesShown::isActive())
    if (detail::ScanRecorder *recorder = detail::ScanRecorder::current())
      recorder->requireSteps(
          "the nodes of a trace are read one by one; use logProbSum() or stacked()");
}

std::span<const Message> Trace::nodes() const {
  if (!nodes_)
    return {};
  nodes_->requireEachStep();
  return nodes_->inOrder;
}

const Message *Trace::find(const std::string &name) const {
  if (!nodes_)
    return nullptr;
  auto named = [&](const std::string &key) -> const Message * {
    const std::optional<size_t> position = nodes_->positions.find(key, nodes_->inOrder);
    return position ? &nodes_->inOrder[*position] : nullptr;
  };
  const Message *node = named(name);
  if (nodes_->hidesSteps)
    if (const Message *site = node ? node : named(std::string(detail::plainName(name)));
        site && detail::isLooped(*site))
      nodes_->requireEachStep();
  return node;
}

const Message &Trace::operator[](const Key &name) const {
  if (const Message *node = find(name.name))
    return *node;
  auto sites = namesOf(nodes(), [](const Message &node) {
    return isSample(node) || node.type == MessageType::Param;
  });
  throw Error(ErrorKind::UnknownSite,
              fmt::format("the trace has no site '{}'{}", name.name,
                          detail::suggestNearest(name.name, sites)),
              name.location);
}

Tensor Trace::stacked(const Key &name) const {
  detail::LocationScope scope(name.location);
  const detail::LoopedSitesShown shown;
  std::vector<int64_t> lengths;
  for (const Message &node : nodes()) {
    if (node.steps.empty() || detail::plainName(node) != name.name)
      continue;
    if (detail::isLooped(node))
      return detail::overSteps(node, node.value);
    lengths.resize(std::max(lengths.size(), node.steps.size()));
    for (size_t i = 0; i < node.steps.size(); ++i)
      lengths[i] = std::max(lengths[i], node.steps[i].item<int64_t>() + 1);
  }
  if (lengths.empty())
    throw Error(ErrorKind::UnknownSite,
                fmt::format("the trace has no site '{}' inside a scan", name.name));
  return detail::stackSteps(name.name, lengths, [&](const std::string &step) {
    return (*this)[Key(step, name.location)].value;
  });
}

Tensor Trace::returnValue() const {
  const Message *node = find("_RETURN");
  return node ? node->value : Tensor();
}

Trace::Nodes &Trace::edit() {
  if (!nodes_)
    nodes_ = std::make_shared<Nodes>();
  else if (nodes_.use_count() > 1)
    nodes_ = std::make_shared<Nodes>(*nodes_);
  return *nodes_;
}

void Trace::addNode(Message node) {
  edit().hidesSteps |= detail::isLooped(node) && !detail::LoopedSitesShown::isActive();
  const detail::LoopedSitesShown shown;
  std::optional<size_t> position = nodes_->positions.find(node.name, nodes());
  if (!position) {
    detail::limits::traceNodes.enforce(std::ssize(nodes()) + 1);
    // Room that is never touched costs nothing, while each move of a long trace takes fresh pages.
    constexpr size_t manyNodes = 256;
    if (size() >= manyNodes && size() == nodes_->inOrder.capacity())
      nodes_->inOrder.reserve(4 * size());
    nodes_->inOrder.push_back(std::move(node));
    nodes_->positions.add(nodes_->inOrder.back().name);
    return;
  }
  Message &earlier = nodes_->inOrder[*position];
  if (earlier.type != MessageType::Param || node.type != MessageType::Param)
    throw duplicate(earlier, node);
  earlier = std::move(node);
}

void Trace::detach() {
  Nodes &own = edit();
  for (Message &node : own.inOrder)
    if (isSample(node) && node.value.defined())
      node.value = ppl::detach(node.value);
  own.scores.clear();
  own.packed.clear();
}

std::vector<std::string> Trace::observationNodes() const {
  return namesOf(nodes(), [](const Message &node) { return isSample(node) && node.isObserved; });
}

std::vector<std::string> Trace::paramNodes() const {
  const detail::LoopedSitesShown shown;
  return namesOf(nodes(), [](const Message &node) { return node.type == MessageType::Param; });
}

std::vector<std::string> Trace::stochasticNodes() const { return namesOf(nodes(), isStochastic); }

std::vector<std::string> Trace::reparameterizedNodes() const {
  return namesOf(nodes(),
                 [](const Message &node) { return isStochastic(node) && node.fn.hasRsample(); });
}

std::vector<std::string> Trace::nonreparamStochasticNodes() const {
  return namesOf(nodes(),
                 [](const Message &node) { return isStochastic(node) && !node.fn.hasRsample(); });
}

std::vector<std::reference_wrapper<const Message>> Trace::iterStochasticNodes() const {
  std::vector<std::reference_wrapper<const Message>> sites;
  for (const Message &node : nodes())
    if (isStochastic(node))
      sites.emplace_back(node);
  return sites;
}

} // namespace ppl
