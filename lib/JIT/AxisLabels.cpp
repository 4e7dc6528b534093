// Each axis of a site or of an entry starts as a class of its own. Operations that pair elements
// join classes, and an index with labels names the class that it indexes.

#include "ppl/JIT/AxisLabels.h"

#include "Data/DataEntries.h"
#include "Dialect/PPL/Transforms/Enumeration/PlateAxes.h"
#include "JIT/Inspect.h"
#include "Tensor/Graph.h"
#include "ppl/JIT/CompiledModel.h"

#include <algorithm>

namespace ppl {

namespace {

using namespace detail;
using Labels = std::vector<std::string>;

/// Disjoint sets of axes, and the labels that were proposed for them.
class AxisClasses {
public:
  static constexpr AxisId none = -1;

  AxisId add() { return parents_.emplace_back(static_cast<AxisId>(parents_.size())); }
  /// The class of both, either of which may be none.
  AxisId join(AxisId a, AxisId b) {
    if (a == none || b == none)
      return std::max(a, b);
    return parents_[root(a)] = root(b);
  }
  void propose(AxisId axis, const Labels &labels) {
    if (axis != none && !labels.empty())
      proposals_.emplace_back(axis, &labels);
  }
  AxisId root(AxisId axis) {
    while (parents_[axis] != axis)
      axis = parents_[axis] = parents_[parents_[axis]];
    return axis;
  }
  /// By root. Null where the proposals differ.
  std::unordered_map<AxisId, const Labels *> agreed() {
    std::unordered_map<AxisId, const Labels *> result;
    for (auto [axis, labels] : proposals_) {
      const Labels *&known = result.try_emplace(root(axis), labels).first->second;
      if (known && known != labels && *known != *labels)
        known = nullptr;
    }
    return result;
  }

private:
  std::vector<AxisId> parents_;
  std::vector<std::pair<AxisId, const Labels *>> proposals_;
};

class Labeller : public ir::ModelVisitor {
public:
  explicit Labeller(const Data &data) : data_(data) {}

  Tensor data(const std::string &key, const ir::DataType &type) override {
    auto [entry, isNew] = entries_.try_emplace(key);
    if (isNew) {
      entry->second = ModelVisitor::data(key, type);
      Facts &facts = begin(entry->second);
      facts.values = &data_.labels(key);
      if (facts.axes.size() == 2)
        classes_.propose(facts.axes[1], DataEntries::of(data_).find(key)->second.columns);
    }
    return entry->second;
  }

  Tensor site(const ir::Site &site) override {
    if (site.kind == ir::Site::Kind::Factor) {
      follow(site.own);
      return site.result;
    }
    std::vector<AxisId> axes = begin(site.result).axes;
    std::vector<int64_t> sizes = site.result.shape().peek();
    if (site.kind == ir::Site::Kind::Sample) {
      joinPlates(site, axes);
      // The density pairs the site with its parameters, and holds the gathers that make them.
      follow(site.fn.logProb(site.result));
    }
    // The sites of a rolled loop are reported step by step, under other names.
    if (site.stepNames)
      return site.result;
    int64_t axis = 0;
    for (auto [id, size] : steps_)
      siteAxes_.push_back({site.name, axis++, size, id});
    for (size_t i = 0; i < axes.size(); ++i)
      siteAxes_.push_back({site.name, axis++, sizes[i], axes[i]});
    return site.result;
  }

  void enterScan(const ir::Scan &scan) override {
    steps_.emplace_back(classes_.add(), scan.loop.length.peek());
  }

  std::vector<Tensor> exitScan(const ir::Scan &scan) override {
    for (size_t i = 0; i < scan.results.size(); ++i) {
      std::vector<AxisId> axes = follow(scan.outputs[i]).axes;
      axes.insert(axes.begin(), steps_.back().first);
      follow(scan.results[i]).axes = std::move(axes);
    }
    steps_.pop_back();
    return scan.results;
  }

  AxisLabels result() {
    AxisLabels result;
    auto agreed = classes_.agreed();
    for (const SiteAxis &axis : siteAxes_)
      if (const Labels *labels = agreed[classes_.root(axis.id)];
          labels && std::ssize(*labels) == axis.size)
        result[{axis.site, axis.axis}] = *labels;
    return result;
  }

private:
  struct Facts {
    /// Keeps the node's address from being reused.
    Tensor tensor;
    /// An axis of a constant, or one that broadcasting made, has no class: one such tensor may
    /// serve unrelated axes of equal size.
    std::vector<AxisId> axes;
    /// What the elements stand for, if they are those of an entry.
    const Labels *values = nullptr;
  };
  struct SiteAxis {
    std::string site;
    int64_t axis;
    int64_t size;
    AxisId id;
  };

  /// follow(), with a class for every axis.
  Facts &begin(const Tensor &tensor) {
    Facts &facts = follow(tensor);
    for (AxisId &axis : facts.axes)
      if (axis == AxisClasses::none)
        axis = classes_.add();
    return facts;
  }

  Facts &follow(const Tensor &root) {
    auto isKnown = [&](const Node &node) { return facts_.contains(&node); };
    for (const Tensor &tensor : topologicalOrder({&root, 1}, isKnown))
      facts_.emplace(rawNode(tensor), derive(tensor));
    return facts_.at(&nodeOf(root));
  }

  Facts derive(const Tensor &tensor) {
    const Node &node = *rawNode(tensor);
    Facts facts{tensor, std::vector(node.shape.rank(), AxisClasses::none)};
    if (node.operands.empty() || node.op == Op::Recurrence)
      return facts;
    auto operand = [&](size_t i) -> const Facts & { return facts_.at(rawNode(node.operands[i])); };

    // An axis is followed as a plate is, and simply ends where its elements are mixed.
    std::vector<ir::PlateAxes> before(node.operands.size());
    std::vector<std::pair<AxisId, int64_t>> sources;
    for (size_t i = 0; i < before.size(); ++i)
      for (int64_t axis = 0; axis < std::ssize(operand(i).axes); ++axis)
        if (AxisId id = operand(i).axes[axis]; id != AxisClasses::none) {
          before[i].push_back({static_cast<AxisId>(sources.size()), axis, id});
          sources.emplace_back(id, node.operands[i].shape()[axis].peek());
        }
    for (const ir::PlateAxis &after : ir::followPlates(node, before, [](const ir::PlateAxis &) {}))
      if (auto [id, size] = sources[after.plate]; size == node.shape[after.axis].peek())
        facts.axes[after.axis] = classes_.join(facts.axes[after.axis], id);

    if (node.op == Op::Matmul)
      classes_.join(operand(0).axes.back(), operand(1).axes.end()[-2]);
    if (node.op == Op::Gather && operand(1).values)
      classes_.propose(operand(0).axes[node.attributes[0]], *operand(1).values);
    if (node.op == Op::ScatterAdd && operand(1).values)
      classes_.propose(facts.axes[node.attributes[0]] = classes_.add(), *operand(1).values);
    if (primitive(node.op).kind == OpKind::View || node.op == Op::Cast || node.op == Op::Gather)
      facts.values = operand(0).values;
    // As in Categorical, which puts a safe index in the place of one that is out of range.
    if (node.op == Op::Where && literalOf(node.operands[2]))
      facts.values = operand(1).values;
    return facts;
  }

  void joinPlates(const ir::Site &site, const std::vector<AxisId> &axes) {
    int64_t batchRank = std::ssize(axes) - site.fn.eventShape().rank();
    for (const ir::PlateFrame &plate : site.plates) {
      int64_t axis = plate.dim ? batchRank + *plate.dim : -1;
      if (axis >= 0 && site.result.shape()[axis].peek() == plate.size.peek())
        classes_.join(
            axes[axis],
            plates_.try_emplace({plate.name, plate.size.peek()}, axes[axis]).first->second);
    }
  }

  const Data &data_;
  AxisClasses classes_;
  std::unordered_map<const Node *, Facts> facts_;
  std::unordered_map<std::string, Tensor> entries_;
  std::map<std::pair<std::string, int64_t>, AxisId> plates_;
  /// The class and the length of each scan round the present statement.
  std::vector<std::pair<AxisId, int64_t>> steps_;
  std::vector<SiteAxis> siteAxes_;
};

} // namespace

static bool hasLabels(const Data &data) {
  return std::ranges::any_of(DataEntries::of(data).byKey, [](const auto &entry) {
    return !entry.second.labels.empty() || !entry.second.columns.empty();
  });
}

AxisLabels axisLabels(const Program &program, const Data &data) {
  if (!hasLabels(data))
    return {};
  Labeller labeller(data);
  inspect(program, labeller, &data);
  return labeller.result();
}

// Without labels, the model need not be lowered again.
AxisLabels CompiledModel::labels() const {
  return hasLabels(data()) ? axisLabels(program(), data()) : AxisLabels();
}

} // namespace ppl
