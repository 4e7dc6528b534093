#include "Commands.h"

#include "Distributions/Arguments.h"
#include "Tensor/Graph/Walks.h"

#include <fmt/format.h>

#include <map>
#include <set>
#include <utility>

namespace ppl::run {

namespace {

using Kind = ir::Site::Kind;

/// Text for a quoted Graphviz string, which would otherwise act on backslashes and HTML entities.
std::string escape(std::string_view text) {
  std::string result;
  for (char character : printable(text)) {
    if (character == '"' || character == '\\')
      result += '\\';
    result += character;
    if (character == '&')
      result += "amp;";
  }
  return result;
}

/// The tensors that a site's value and log density are computed from.
std::vector<Tensor> operandsOf(const ir::Site &site) {
  std::vector<Tensor> operands = site.scales;
  operands.insert(operands.end(), site.masks.begin(), site.masks.end());
  if (const Tensor &value = site.given.defined() ? site.given : site.own; value.defined())
    operands.push_back(value);
  if (site.kind == Kind::Sample)
    detail::collectTensors(site.fn.describe(), operands);
  return operands;
}

/// An edge into each site from every other whose value reaches it without passing through a third.
/// Through a carry, that may be a later site, or the site itself.
std::string formatEdges(const Outline &outline) {
  const std::vector<ir::Site> &sites = outline.sites;
  std::unordered_map<const detail::Node *, size_t> siteOfResult;
  for (size_t i = 0; i < sites.size(); ++i)
    if (sites[i].result.defined())
      siteOfResult[detail::rawNode(sites[i].result)] = i;
  std::string text;
  for (size_t child = 0; child < sites.size(); ++child) {
    std::set<size_t> parents;
    std::set<const detail::Node *> crossed;
    for (std::vector<Tensor> roots = operandsOf(sites[child]); !roots.empty();)
      detail::topologicalOrder(std::exchange(roots, {}), [&](const detail::Node &node) {
        if (auto link = outline.sources.find(&node);
            link != outline.sources.end() && crossed.insert(&node).second)
          roots.insert(roots.end(), link->second.second.begin(), link->second.second.end());
        auto found = siteOfResult.find(&node);
        if (found != siteOfResult.end())
          parents.insert(found->second);
        return found != siteOfResult.end();
      });
    for (size_t parent : parents)
      text += fmt::format("  site{} -> site{};\n", parent, child);
  }
  return text;
}

std::string nodeAttributes(const ir::Site &site) {
  std::string label = escape(site.name);
  if (site.kind == Kind::Sample)
    label += "\\n" + escape(familyName(site.fn));
  std::string text = fmt::format("label=\"{}\"", label);
  if (site.kind == Kind::Factor)
    text += ", shape=box";
  else if (site.kind == Kind::Param)
    text += ", shape=plaintext";
  else if (site.kind == Kind::Deterministic)
    text += ", peripheries=2";
  if (isObserved(site))
    text += ", style=filled, fillcolor=lightgrey";
  return text;
}

/// Draws the sites inside their plates. Graphviz can nest boxes but not cross them, so plates with
/// more sites go outside, and a plate that crosses another is drawn in pieces, each dashed.
class Clusters {
public:
  explicit Clusters(const Outline &outline) : outline_(outline) {
    std::map<std::string, size_t> members, rank;
    for (const ir::Site &site : outline.sites)
      for (const ir::PlateFrame &plate : site.plates)
        ++members[plate.name];
    std::multimap<size_t, const ir::PlateFrame *, std::greater<>> byMembers;
    for (const ir::PlateFrame &plate : outline.plates)
      byMembers.emplace(members[plate.name], &plate);
    for (auto [count, plate] : byMembers) {
      rank[plate->name] = plates_.size();
      plates_.push_back(*plate);
    }

    pieces_.resize(plates_.size());
    for (size_t i = 0; i < outline.sites.size(); ++i) {
      std::set<size_t> path;
      for (const ir::PlateFrame &plate : outline.sites[i].plates)
        path.insert(rank[plate.name]);
      place(i, path);
    }
  }

  std::string str() const { return format(0, "  "); }

private:
  struct Box {
    std::vector<size_t> sites;
    /// From a plate to its box.
    std::map<size_t, size_t> inner;
  };

  void place(size_t site, const std::set<size_t> &path) {
    size_t box = 0;
    for (size_t plate : path) {
      auto [entry, isNew] = boxes_[box].inner.try_emplace(plate, boxes_.size());
      box = entry->second;
      if (isNew) {
        boxes_.emplace_back();
        ++pieces_[plate];
      }
    }
    boxes_[box].sites.push_back(site);
  }

  std::string format(size_t box, const std::string &indent) const {
    std::string text;
    for (size_t site : boxes_[box].sites)
      text += fmt::format("{}site{} [{}];\n", indent, site, nodeAttributes(outline_.sites[site]));
    for (auto [plate, inner] : boxes_[box].inner) {
      text +=
          fmt::format("{0}subgraph cluster{1} {{\n{0}  label=\"{2}: {3}\"; style={4};\n", indent,
                      inner, escape(plates_[plate].name), escape(sizeName(plates_[plate].size)),
                      pieces_[plate] > 1 ? "dashed" : "solid");
      text += format(inner, indent + "  ") + indent + "}\n";
    }
    return text;
  }

  const Outline &outline_;
  /// Outermost first, with the number of boxes of each.
  std::vector<ir::PlateFrame> plates_;
  std::vector<size_t> pieces_;
  /// The first is the page.
  std::vector<Box> boxes_ = {Box()};
};

} // namespace

std::string graph(const Inputs &inputs) {
  const Outline outline = inputs.sizedOutline();
  return fmt::format("digraph \"{}\" {{\n  labeljust=r; labelloc=b;\n{}{}}}\n",
                     escape(outline.name), Clusters(outline).str(), formatEdges(outline));
}

} // namespace ppl::run
