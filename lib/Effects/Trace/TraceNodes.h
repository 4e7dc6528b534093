#pragma once

#include "Effects/Site.h"
#include "Effects/Trace/NameIndex.h"
#include "Effects/Trace/ShapeTable.h"
#include "ppl/Effects/Trace.h"

#include <set>
#include <unordered_map>

namespace ppl {

/// What the copies of a Trace share. Scores are kept here, where a node cannot change under them,
/// and where they cost a Message nothing.
struct Trace::Nodes {
  struct Scores {
    Tensor logProb;
    Tensor logProbSum;
    Tensor unscaledLogProb;
    std::optional<ScoreParts> parts;
  };
  struct Symbols {
    PlateSymbols ofPlates;
    std::map<DimSymbol, int64_t> dims;
    std::unordered_map<std::string, SiteSymbols> ofSites;
  };

  /// Null unless the site's scores are kept.
  const Scores *scoresOf(const Message &site) const {
    auto found = scores.empty() ? scores.end() : scores.find(site.name);
    return found == scores.end() ? nullptr : &found->second;
  }
  /// The nodes that have dense edges between them.
  std::span<const Message> dense(GraphType type) const {
    return std::span(inOrder).first(type == GraphType::Dense ? inOrder.size() : denseCount);
  }
  /// Before a reader sees the nodes. See LoopedSitesShown.
  void requireEachStep() const;
  /// Removes nodes, with all that is kept of them.
  void removeIf(const SiteFilter &filter);

  std::vector<Message> inOrder;
  detail::NameIndex positions;
  /// Whether there are looped sites that a reader would not expect.
  bool hidesSteps = false;

  /// In a flat trace, the number of nodes that identifyDenseEdges() has seen.
  size_t denseCount = 0;
  /// Those of addEdge().
  std::set<Edge> edges;

  std::unordered_map<std::string, Scores> scores;
  std::optional<Symbols> symbols;
  std::unordered_map<std::string, PackedSite> packed;
};

namespace detail {

inline bool isScored(const Message &node) {
  return node.type == MessageType::Sample && node.kind != SiteKind::PlateIndices;
}

/// atSite() for one of the nodes, with the table of those up to it in a shape error.
template <class Work>
auto atSiteOf(std::span<const Message> nodes, const Message &site, Work work) {
  try {
    return atSite(site, work);
  } catch (Error &error) {
    addShapeTable(error, {nodes.data(), &site + 1});
    throw;
  }
}

} // namespace detail
} // namespace ppl
