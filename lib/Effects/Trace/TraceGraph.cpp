// The edges of a Trace, and what changes them.

#include "Effects/Trace/TraceNodes.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace ppl {

using detail::isScored;

namespace {

/// Whether a dense trace has an edge between two of its nodes.
bool linked(const Message &a, const Message &b) {
  if (!isScored(a) || !isScored(b))
    return false;
  size_t depth = std::min(a.condIndepStack.size(), b.condIndepStack.size());
  for (size_t i = 0; i < depth; ++i) {
    const CondIndepStackFrame &first = a.condIndepStack[i], &second = b.condIndepStack[i];
    if (first.counter != second.counter && first.name == second.name)
      return false;
  }
  return true;
}

/// The names of some nodes of one trace, each once.
std::vector<std::string> namesInOrder(std::vector<const Message *> nodes) {
  std::ranges::sort(nodes);
  std::vector<std::string> names;
  for (const Message *node : nodes)
    if (names.empty() || names.back() != node->name)
      names.push_back(node->name);
  return names;
}

} // namespace

void Trace::Nodes::removeIf(const SiteFilter &filter) {
  std::vector<Message> all = std::exchange(inOrder, {});
  const size_t wereDense = denseCount;
  positions = {};
  for (size_t i = 0; i < all.size(); ++i) {
    if (!filter(all[i])) {
      positions.add(all[i].name);
      inOrder.push_back(std::move(all[i]));
      continue;
    }
    if (i < wereDense)
      --denseCount;
    scores.erase(all[i].name);
    packed.erase(all[i].name);
    if (symbols)
      symbols->ofSites.erase(all[i].name);
  }
  std::erase_if(edges, [&](const Edge &edge) {
    return !positions.find(edge.first, inOrder) || !positions.find(edge.second, inOrder);
  });
}

void Trace::removeNode(const Key &name) {
  const std::string removed = (*this)[name].name;
  edit().removeIf([&](const Message &node) { return node.name == removed; });
}

void Trace::addEdge(const Key &from, const Key &to) {
  Edge edge((*this)[from].name, (*this)[to].name);
  edit().edges.insert(std::move(edge));
}

std::vector<std::string> Trace::predecessors(const Key &name) const {
  const Message &site = (*this)[name];
  nodes_->requireEachStep();
  std::vector<const Message *> found;
  if (std::span<const Message> dense = nodes_->dense(graphType_);
      &site < dense.data() + dense.size())
    for (const Message *node = dense.data(); node < &site; ++node)
      if (linked(*node, site))
        found.push_back(node);
  for (const auto &[from, to] : nodes_->edges)
    if (to == site.name)
      found.push_back(find(from));
  return namesInOrder(std::move(found));
}

std::vector<std::string> Trace::successors(const Key &name) const {
  const Message &site = (*this)[name];
  nodes_->requireEachStep();
  std::vector<const Message *> found;
  std::span<const Message> dense = nodes_->dense(graphType_);
  for (const Message *node = &site + 1; node < dense.data() + dense.size(); ++node)
    if (linked(site, *node))
      found.push_back(node);
  for (auto edge = nodes_->edges.lower_bound({site.name, ""});
       edge != nodes_->edges.end() && edge->first == site.name; ++edge)
    found.push_back(find(edge->second));
  return namesInOrder(std::move(found));
}

std::vector<Trace::Edge> Trace::edges() const {
  std::vector<Edge> edges;
  for (const Message &node : nodes())
    for (std::string &successor : successors(node.name))
      edges.emplace_back(node.name, std::move(successor));
  return edges;
}

std::vector<std::string> Trace::topologicalSort(bool reverse) const {
  auto positionOf = [&](const std::string &name) -> size_t { return find(name) - nodes().data(); };
  std::vector<size_t> waitsFor(size());
  for (const Message &node : nodes())
    for (const std::string &successor : successors(node.name))
      ++waitsFor[positionOf(successor)];
  std::set<size_t> ready;
  for (size_t i = 0; i < size(); ++i)
    if (waitsFor[i] == 0)
      ready.insert(i);

  std::vector<std::string> names;
  while (!ready.empty()) {
    names.push_back(nodes()[ready.extract(ready.begin()).value()].name);
    for (const std::string &successor : successors(names.back()))
      if (size_t i = positionOf(successor); --waitsFor[i] == 0)
        ready.insert(i);
  }
  if (names.size() < size()) {
    auto stuck = std::ranges::find_if(waitsFor, [](size_t count) { return count > 0; });
    throw Error(ErrorKind::BadUsage,
                fmt::format("the trace has no topological order: a cycle of edges leads to '{}'",
                            nodes()[stuck - waitsFor.begin()].name));
  }
  if (reverse)
    std::ranges::reverse(names);
  return names;
}

void identifyDenseEdges(Trace &trace) { trace.edit().denseCount = trace.size(); }

Trace pruneSubsampleSites(const Trace &trace) {
  Trace pruned = trace;
  pruned.edit().removeIf(siteIsSubsample);
  return pruned;
}

} // namespace ppl
