#pragma once

#include "ppl/Data/Data.h"
#include "ppl/Effects/Message.h"

namespace ppl {

enum class GraphType : uint8_t {
  /// Only the edges that are added.
  Flat,
  /// An edge from each sample site to each later one, whatever the flow of data, unless they are in
  /// different iterations of a sequential plate. The index sites of plates have none.
  Dense,
};

/// Names a batch axis whatever its position: 2n for the nth plate, and 2n + 1 for the enumerated
/// site of number n.
using DimSymbol = int64_t;

/// The batch axes of a site that belong to a vectorised plate or to an enumerated site.
struct SiteSymbols {
  std::map<int64_t, DimSymbol> dimToSymbol;
  /// That of the site's own values, if it is enumerated.
  std::optional<DimSymbol> enumerateSymbol;
};

/// A tensor without its axes of size 1, and a symbol for each axis that is left.
struct PackedTensor {
  std::vector<DimSymbol> dims;
  Tensor value;
};

/// What a site lacks, or has not had computed, has an undefined value.
struct PackedSite {
  PackedTensor entropyTerm;
  PackedTensor logProb;
  PackedTensor mask;
  PackedTensor scoreFunction;
  PackedTensor unscaledLogProb;
};

struct ShapeTableOptions {
  /// The table ends with this site. By default, it has them all.
  std::optional<Key> lastSite = {};
  /// Its first line.
  std::string title = "Trace shapes:";
};

/// The sites of one run of a model, in order. Copies are cheap and independent, and any number of
/// threads may read one. Asking for a name that is absent is an ErrorKind::UnknownSite.
class Trace {
public:
  using SiteFilter = std::function<bool(const Message &)>;
  using Edge = std::pair<std::string, std::string>;
  using PlateSymbols = std::map<std::string, DimSymbol>;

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

  /// Removes a node and its edges, in time linear in the size of the trace.
  void removeNode(const Key &name);
  /// Adds an edge between two nodes of the trace, unless it is there.
  void addEdge(const Key &from, const Key &to);
  Trace copy() const { return *this; }
  /// Cuts the values of the sample sites off from their gradients, and forgets all kept scores.
  void detach();

  /// Dense edges are not stored. The neighbours of one node, in order, take time linear in the size
  /// of the trace, and all edges quadratic time.
  std::vector<std::string> predecessors(const Key &name) const;
  std::vector<std::string> successors(const Key &name) const;
  std::vector<Edge> edges() const;
  /// All names, with each before its successors, or after them if `reverse` is set. Where the edges
  /// allow, they follow the trace. A cycle is an ErrorKind::BadUsage.
  std::vector<std::string> topologicalSort(bool reverse = false) const;

  /// The joint log density, scaled and masked: of all sample sites, or of those that pass a filter.
  Tensor logProbSum(const SiteFilter &filter = {}) const;
  /// As Message has them, for one sample site.
  Tensor logProb(const Key &name) const;
  Tensor unscaledLogProb(const Key &name) const;
  ScoreParts scoreParts(const Key &name) const;
  /// Computes the log probabilities of the sample sites that pass a filter, or the score parts of
  /// all, and keeps them. A kept score is never computed again, by these or by the four above.
  void computeLogProb(const SiteFilter &filter = {});
  void computeScoreParts();

  /// Gives symbols to the batch axes of the sample sites. To share those of another trace's plates,
  /// pass its plateToSymbol().
  void symbolizeDims(PlateSymbols plateToSymbol = {});
  /// symbolizeDims(), and then packs each site's mask and kept scores. An axis without a symbol is
  /// an ErrorKind::ShapeMismatch, unless it has size 1.
  void packTensors(PlateSymbols plateToSymbol = {});
  /// What those two have found. Asking before they have run is an ErrorKind::BadUsage.
  const PlateSymbols &plateToSymbol() const;
  const std::map<DimSymbol, int64_t> &symbolToDim() const;
  const SiteSymbols &symbols(const Key &name) const;
  const PackedSite &packed(const Key &name) const;

  /// Names, in order. As in Pyro, factors and deterministic sites count as observations, and the
  /// indices of a plate as stochastic.
  std::vector<std::string> observationNodes() const;
  std::vector<std::string> paramNodes() const;
  std::vector<std::string> stochasticNodes() const;
  /// The stochastic nodes whose distributions have rsample(), and the others.
  std::vector<std::string> reparameterizedNodes() const;
  std::vector<std::string> nonreparamStochasticNodes() const;
  /// The stochastic nodes themselves.
  std::vector<std::reference_wrapper<const Message>> iterStochasticNodes() const;

  /// A table of the shapes and plates of the sites: of all, or of those up to one.
  std::string formatShapes(const ShapeTableOptions &options = {}) const;
  std::string formatShapes(const Key &lastSite) const;

private:
  friend void identifyDenseEdges(Trace &trace);
  friend Trace pruneSubsampleSites(const Trace &trace);
  struct Nodes;

  /// The nodes, once no other trace shares them.
  Nodes &edit();

  GraphType graphType_ = GraphType::Flat;
  std::shared_ptr<Nodes> nodes_;
};

/// Adds the edges of GraphType::Dense between the nodes that the trace has now.
void identifyDenseEdges(Trace &trace);

/// The trace without the index sites of its plates.
[[nodiscard]] Trace pruneSubsampleSites(const Trace &trace);

} // namespace ppl
