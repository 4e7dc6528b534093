#include "JIT/Survey/AxisClasses.h"

#include "Data/DataEntries.h"
#include "Elimination/Named.h"
#include "Tensor/Graph/AxisFlow.h"
#include "Tensor/Graph/Primitive.h"
#include "Tensor/Graph/Recording.h"
#include "Tensor/Graph/Walks.h"
#include "Tensor/Regions/Body.h"
#include "ppl/JIT/AxisLabels.h"

#include <algorithm>

namespace ppl::detail {

namespace {

using Kind = ir::Site::Kind;
constexpr AxisId none = -1;

template <class T>
void addOnce(std::vector<T> &list, const T &item) {
  if (std::ranges::find(list, item) == list.end())
    list.push_back(item);
}

/// Disjoint sets of axes, and what has been noted of each axis.
class Partition {
public:
  using Note = std::function<void(AxisClass &)>;

  AxisId add() { return parents_.emplace_back(static_cast<AxisId>(parents_.size())); }
  /// The class of both, either of which may be none.
  AxisId join(AxisId a, AxisId b) {
    if (a == none || b == none)
      return std::max(a, b);
    return parents_[root(a)] = root(b);
  }
  AxisId root(AxisId axis) {
    while (parents_[axis] != axis)
      axis = parents_[axis] = parents_[parents_[axis]];
    return axis;
  }
  /// The note is applied once the classes are final.
  void note(AxisId axis, Note note) {
    if (axis != none)
      notes.emplace_back(axis, std::move(note));
  }

  std::vector<std::pair<AxisId, Note>> notes;

private:
  std::vector<AxisId> parents_;
};

class Follower {
public:
  explicit Follower(const Survey &survey) : survey_(survey) {
    for (const ir::Scan &scan : survey.scans) {
      const AxisId steps = steps_.emplace_back(partition.add());
      if (!scan.loop.carries.empty())
        markSequence(steps);
      if (scan.loop.index.defined())
        indices_[rawNode(scan.loop.index)] = steps;
      for (size_t i = 0; i < scan.results.size(); ++i)
        results_[rawNode(scan.results[i])] = {scan.outputs[i], steps};
      for (const Carry &carry : scan.loop.carries)
        carries_[rawNode(carry.previous)] = &carry;
    }
    for (const Survey::Site &site : survey.sites)
      visit(site);
    // A carry has the axes of its first value, and those of its next one.
    for (const ir::Scan &scan : survey.scans)
      for (const Carry &carry : scan.loop.carries)
        for (int64_t axis = 0; axis < carry.next.rank(); ++axis)
          partition.join(follow(carry.previous).axes[axis], follow(carry.next).axes[axis]);
  }

  Partition partition;
  std::map<std::string, std::vector<AxisId>> siteAxes;
  /// Pairs of axes that grow together at their ends: that of a running sum and of its terms, or
  /// that of cat({zeros(1), effects}) and of its last part.
  std::vector<std::pair<AxisId, AxisId>> tails;

private:
  struct Facts {
    /// Keeps the node's address from being reused.
    Tensor tensor;
    /// An axis of a constant, or one that broadcasting made, has no class: one such tensor may
    /// serve unrelated axes of equal size.
    std::vector<AxisId> axes;
    /// The key of the entry whose values the elements are, if they are.
    const std::string *column = nullptr;
    /// Whether it derives from the elements of an entry that has axes.
    bool readsRows = false;
    /// The axes of latents that have been reduced on the way to it.
    std::set<AxisId> pooled = {};
  };

  void visit(const Survey::Site &site) {
    if (site.kind == Kind::Factor) {
      joinPlates(site, follow(site.own).axes, site.own.shape());
      return;
    }
    std::vector<AxisId> axes = withClasses(follow(site.result)).axes;
    const Shape shape = site.shape();
    if (site.kind == Kind::Sample) {
      // The density pairs the site with its parameters, and holds the gathers that make them.
      const Facts &density = follow(site.fn.logDensity(site.result));
      const std::vector<AxisId> &terms = density.axes;
      while (std::ssize(axes) < shape.rank())
        axes.insert(axes.begin(), none);
      const int64_t batchRank = shape.rank() - site.fn.eventRank();
      for (int64_t axis = 0; axis < batchRank; ++axis)
        if (axes[axis] == none)
          axes[axis] =
              std::ssize(terms) == batchRank && terms[axis] != none ? terms[axis] : partition.add();
      joinPlates(site, axes, shape.first(batchRank));
      if (site.fn.support().name().ends_with("ordered"))
        markSequence(axes.back());
      for (AxisId pooled : density.pooled)
        if (std::ranges::none_of(
                axes, [&](AxisId own) { return partition.root(own) == partition.root(pooled); }))
          partition.note(pooled, [](AxisClass &own) { own.isPooled = true; });
    }
    for (size_t i = 0; i < axes.size(); ++i)
      noteCount(axes[i], shape[static_cast<int64_t>(i)]);
    // The sites of a rolled loop are reported step by step, under other names.
    if (site.stepNames)
      return;
    for (size_t depth = 0; depth < site.scans.size(); ++depth)
      axes.insert(axes.begin() + static_cast<int64_t>(depth), steps_[site.scans[depth]]);
    const auto [known, isNew] = siteAxes.try_emplace(site.name, axes);
    for (size_t i = 0; i < axes.size() && axes.size() == known->second.size(); ++i)
      partition.join(axes[i], known->second[i]);
    if (isNew && site.kind == Kind::Sample)
      for (AxisId axis : std::span(axes).first(axes.size() - site.jointRank()))
        partition.note(axis, [&site](AxisClass &own) { own.sites.insert(site.name); });
  }

  Facts &withClasses(Facts &facts) {
    for (AxisId &axis : facts.axes)
      if (axis == none)
        axis = partition.add();
    return facts;
  }

  Facts &follow(const Tensor &tensor) {
    const Tensor &root = resolved(tensor);
    // What has computed a latent, such as a guide, is no part of the model.
    auto isLeaf = [&](const Node &node) {
      return facts_.contains(&node) || survey_.isUnknown(node);
    };
    for (const Tensor &next : topologicalOrder({&root, 1}, isLeaf))
      facts_.emplace(rawNode(next), derive(next));
    return factsOf(root);
  }

  /// Of a tensor that has been derived, or is an unknown.
  Facts &factsOf(const Tensor &tensor) {
    const auto [entry, isNew] = facts_.try_emplace(rawNode(tensor));
    if (isNew)
      withClasses(entry->second = {tensor, std::vector(tensor.rank(), none)});
    return entry->second;
  }

  Facts deriveLeaf(const Tensor &tensor) {
    const Node &node = *rawNode(tensor);
    Facts facts{tensor, std::vector(node.shape.rank(), none)};
    if (const auto result = results_.find(&node); result != results_.end()) {
      facts.axes = follow(result->second.first).axes;
      facts.axes.insert(facts.axes.begin(), result->second.second);
    } else if (const auto carry = carries_.find(&node); carry != carries_.end()) {
      // It may hand on the label of the step before.
      if (const Tensor &source = sourceOf(carry->second->next); rawNode(source)->op == Op::Data)
        facts = follow(source);
      facts.tensor = tensor;
      facts.axes = follow(carry->second->init).axes;
      withClasses(facts);
    } else if (node.op == Op::Data) {
      const auto [entry, isNew] = entries_.try_emplace(node.key);
      for (int64_t axis = 0; isNew && axis < node.shape.rank(); ++axis)
        partition.note(
            entry->second.emplace_back(partition.add()),
            [&key = entry->first, axis](AxisClass &own) { own.entries.emplace_back(key, axis); });
      facts = {tensor, entry->second, &entry->first, node.shape.rank() > 0};
    }
    return facts;
  }

  /// A last carry of a while loop has the axes of the first one and of the one after a step. The
  /// gathers in the body are seen on the way.
  Facts deriveResult(const Tensor &tensor) {
    const Node &loop = *rawNode(rawNode(tensor)->operands[0]);
    const size_t position = rawNode(tensor)->attributes[0];
    if (loop.op != Op::While || position >= loop.body->results.size())
      return deriveLeaf(tensor);
    const std::span<const Tensor> arguments = std::span(loop.operands).subspan(Body::firstOperand);
    auto [step, isNew] = firstSteps_.try_emplace(&loop);
    if (isNew)
      step->second = (*loop.body)(arguments);
    Facts facts = follow(step->second[position]);
    const std::vector<AxisId> &first = factsOf(arguments[position]).axes;
    for (size_t axis = 0; axis < first.size(); ++axis)
      facts.axes[axis] = partition.join(facts.axes[axis], first[axis]);
    facts.tensor = tensor;
    facts.column = nullptr;
    return facts;
  }

  Facts derive(const Tensor &tensor) {
    const Node &node = *rawNode(tensor);
    if (node.operands.empty() || !node.results.empty())
      return deriveLeaf(tensor);
    if (node.op == Op::Result)
      return deriveResult(tensor);
    Facts facts{tensor, std::vector(node.shape.rank(), none)};
    auto operand = [&](size_t i) -> const Facts & { return factsOf(node.operands[i]); };

    // An axis is followed as a plate is, and simply ends where its elements are mixed.
    std::vector<TrackedAxes> before(node.operands.size());
    std::vector<std::pair<AxisId, int64_t>> sources;
    for (size_t i = 0; i < before.size(); ++i) {
      facts.readsRows |= operand(i).readsRows && operandRole(node, i) != OperandRole::Size;
      for (AxisId pooled : operand(i).pooled)
        facts.pooled.insert(partition.root(pooled));
      for (int64_t axis = 0; axis < std::ssize(operand(i).axes); ++axis)
        if (AxisId id = operand(i).axes[axis]; id != none) {
          before[i].push_back({static_cast<AxisId>(sources.size()), axis, id});
          sources.emplace_back(id, node.operands[i].shape()[axis].peek());
        }
    }
    for (const TrackedAxis &after : followAxes(node, before, [](const TrackedAxis &) {}))
      if (auto [id, size] = sources[after.tag]; size == node.shape[after.axis].peek())
        facts.axes[after.axis] = partition.join(facts.axes[after.axis], id);

    if (node.op->kind == OpKind::Reduction && (node.dependence & OnLatent))
      for (int64_t axis : node.attributes)
        if (operand(0).axes[axis] != none)
          facts.pooled.insert(operand(0).axes[axis]);
    if (node.op == Op::Assemble || node.op == Op::Cumsum) {
      const int64_t axis = node.attributes[0];
      const size_t source = node.op == Op::Cumsum ? 0 : node.operands.size() - 2;
      tails.emplace_back(facts.axes[axis] = partition.add(), operand(source).axes[axis]);
      if (node.op == Op::Cumsum) {
        markSequence(facts.axes[axis]);
        partition.note(operand(0).axes[axis], [](AxisClass &own) { own.isAccumulated = true; });
      }
    }
    if (node.op == Op::Matmul)
      partition.join(operand(0).axes.back(), operand(1).axes.end()[-2]);
    if (node.op == Op::Gather)
      followGather(node, facts);
    if (node.op == Op::ScatterAdd && operand(1).readsRows)
      noteIndex(facts.axes[node.attributes[0]] = partition.add(), operand(1));
    if (showsElements(node))
      facts.column = operand(0).column;
    // As in Categorical, which puts a safe index in the place of one that is out of range.
    if (node.op == Op::Where && literalOf(node.operands[2]))
      facts.column = operand(1).column;
    return facts;
  }

  void followGather(const Node &node, Facts &facts) {
    const int64_t axis = node.attributes[0];
    const AxisId table = factsOf(node.operands[0]).axes[axis];
    const Node &index = *rawNode(withoutViews(node.operands[1]));
    if (const auto steps = indices_.find(&index); steps != indices_.end())
      partition.join(table, steps->second);
    else if (index.op == Op::Iota && index.shape[0].peek() == node.operands[0].shape()[axis].peek())
      facts.axes[axis] = partition.join(facts.axes[axis], table);
    else if (const Facts &positions = factsOf(node.operands[1]); positions.readsRows)
      noteIndex(table, positions);
  }

  void noteIndex(AxisId axis, const Facts &index) {
    std::set<std::string> parts;
    if (!index.column)
      for (const Tensor &leaf : survey_.entriesIn({&index.tensor, 1}))
        parts.insert(rawNode(leaf)->key);
    partition.note(axis, [column = index.column, parts](AxisClass &own) {
      own.isIndexed = true;
      own.indexParts.insert(parts.begin(), parts.end());
      if (column)
        addOnce(own.columns, *column);
    });
  }

  void markSequence(AxisId axis) {
    partition.note(axis, [](AxisClass &own) { own.isSequence = true; });
  }

  void noteCount(AxisId axis, const Size &size) {
    const Tensor scalar = size;
    if (const Node &node = *rawNode(withoutViews(scalar)); node.op == Op::Data)
      partition.note(axis, [key = node.key](AxisClass &own) { addOnce(own.counts, key); });
  }

  void joinPlates(const ir::Site &site, const std::vector<AxisId> &axes, const Shape &batch) {
    for (const ir::PlateFrame &plate : site.plates) {
      const int64_t axis = plate.dim ? batch.rank() + *plate.dim : -1;
      if (axis >= 0 && axes[axis] != none && batch[axis].peek() == plate.size.peek())
        partition.join(
            axes[axis],
            plates_.try_emplace({plate.name, plate.size.peek()}, axes[axis]).first->second);
    }
  }

  const Survey &survey_;
  std::unordered_map<const Node *, Facts> facts_;
  std::unordered_map<const Node *, std::vector<Tensor>> firstSteps_;
  std::map<std::string, std::vector<AxisId>> entries_;
  std::map<std::pair<std::string, int64_t>, AxisId> plates_;
  /// The class of each scan's steps, also by its index, and what each result of a scan stacks.
  std::vector<AxisId> steps_;
  std::unordered_map<const Node *, AxisId> indices_;
  std::unordered_map<const Node *, std::pair<Tensor, AxisId>> results_;
  std::unordered_map<const Node *, const Carry *> carries_;
};

std::vector<std::string> agreedLabels(const AxisClass &axis, const Data &data) {
  std::vector<std::vector<std::string>> lists;
  const DataEntries &entries = DataEntries::of(data);
  for (const std::string &key : axis.columns)
    if (const auto *entry = entries.find(key))
      addOnce(lists, entry->second.labels);
  for (const auto &[key, position] : axis.entries)
    if (const auto *entry = entries.find(key); entry && position == 1)
      addOnce(lists, entry->second.columns);
  std::erase(lists, std::vector<std::string>());
  return lists.size() == 1 ? lists.front() : std::vector<std::string>();
}

} // namespace

AxisClasses::AxisClasses(const Survey &survey) {
  Follower follower(survey);
  std::unordered_map<AxisId, AxisClass *> byRoot;
  auto classOf = [&](AxisId axis) {
    AxisClass *&own = byRoot[follower.partition.root(axis)];
    return own ? own : own = &all.emplace_back();
  };
  for (const auto &[axis, note] : follower.partition.notes)
    note(*classOf(axis));
  for (auto pair = follower.tails.rbegin(); pair != follower.tails.rend(); ++pair) {
    if (pair->second == none)
      continue;
    const AxisClass &whole = *classOf(pair->first);
    AxisClass &tail = *classOf(pair->second);
    tail.isIndexed |= whole.isIndexed && whole.indexParts.empty();
    if (tail.isAccumulated)
      tail.sites.insert(whole.sites.begin(), whole.sites.end());
  }
  for (AxisClass &own : all)
    own.labels = agreedLabels(own, survey.data);

  for (const Survey::Site &site : survey.sites) {
    const auto axes = follower.siteAxes.find(site.name);
    if (axes == follower.siteAxes.end() || bySite.contains(site.name))
      continue;
    std::vector<const AxisClass *> &classes = bySite[site.name];
    std::ranges::transform(axes->second, std::back_inserter(classes), classOf);
    const std::vector<int64_t> shape = survey.drawShape(site);
    for (int64_t axis = 0; axis < std::ssize(classes); ++axis)
      if (shape[axis] > 0 && std::ssize(classes[axis]->labels) == shape[axis])
        labels[{site.name, axis}] = classes[axis]->labels;
  }
}

} // namespace ppl::detail

ppl::AxisLabels ppl::axisLabels(const Program &program, const Data &data) {
  if (!detail::DataEntries::of(data).hasLabels())
    return {};
  const detail::Recording::Pause pause;
  return detail::AxisClasses(detail::Survey::of(program, data)).labels;
}
