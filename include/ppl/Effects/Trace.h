#pragma once

#include "ppl/Data/Data.h"
#include "ppl/Effects/Message.h"

namespace ppl {

enum class GraphType : uint8_t {
  /// No edges.
  Flat,
  /// An edge from each sample site to each later one, whatever the flow of data, unless they are in
  /// different iterations of a sequential plate. The index sites of plates have none.
  Dense,
};

/// The sites of one run of a model, in order. Copies are cheap and independent, and any number of
/// threads may read one. Asking for a name that is absent is an ErrorKind::UnknownSite.
class Trace {
public:
  using SiteFilter = std::function<bool(const Message &)>;
  using Edge = std::pair<std::string, std::string>;

  Trace() = default;
  explicit Trace(GraphType graphType) : graphType_(graphType) {}

  GraphType graphType() const { return graphType_; }

  /// Sample and param sites and, if a wrapped model made the trace, "_INPUT" and "_RETURN". The
  /// references and pointers that a trace gives out last until it is changed or destroyed.
  std::span<const Message> nodes() const;
  auto begin() const { return nodes().begin(); }
  auto end() const { return nodes().end(); }
  size_t size() const { return nodes().size(); }
  bool empty() const { return nodes().empty(); }

  const Message &operator[](const Key &name) const;
  /// Null if there is no such node.
  const Message *find(const std::string &name) const;
  bool contains(const std::string &name) const { return find(name) != nullptr; }
  /// The values of a site inside a scan, "z[0]", "z[1]" and so on, with a first axis for each scan.
  Tensor stacked(const Key &name) const;
  /// What the model returned, if that was a tensor or a number. Undefined otherwise.
  Tensor returnValue() const;

  /// Appends a node. A param replaces an earlier param of its name, and takes its place; any other
  /// repeated name is an ErrorKind::DuplicateSite.
  void addNode(Message node);

  /// Edges are not stored. The neighbours of one node, in order, take time linear in the size of
  /// the trace, and all edges quadratic time.
  std::vector<std::string> predecessors(const Key &name) const;
  std::vector<std::string> successors(const Key &name) const;
  std::vector<Edge> edges() const;

  /// The joint log density, scaled and masked: of all sample sites, or of those that pass a filter.
  Tensor logProbSum(const SiteFilter &filter = {}) const;
  /// Message::logProb() of one sample site.
  Tensor logProb(const Key &name) const;

  /// Names, in order. As in Pyro, factors and deterministic sites count as observations, and the
  /// indices of a plate as stochastic.
  std::vector<std::string> observationNodes() const;
  std::vector<std::string> paramNodes() const;
  std::vector<std::string> stochasticNodes() const;
  /// The stochastic nodes whose distributions have rsample(), and the others.
  std::vector<std::string> reparameterizedNodes() const;
  std::vector<std::string> nonreparamStochasticNodes() const;

  /// A table of the shapes and plates of the sites.
  std::string formatShapes() const;

private:
  struct Nodes;

  GraphType graphType_ = GraphType::Flat;
  std::shared_ptr<Nodes> nodes_;
};

} // namespace ppl
