// A column of words is an index into its labels, which are in the order of the alphabet. A model
// may index by it and test it for equality. Any other use gives that order a meaning.

#include "Data/DataEntries.h"
#include "Data/Table/Cells.h"
#include "Distributions/Families/Wrappers.h"
#include "JIT/Survey/AxisClasses.h"
#include "JIT/Survey/Strict.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/format.h>

#include <algorithm>

namespace ppl::detail {

namespace {

using Column = DataEntries::Keyed;

std::string listLabels(const Column &column) {
  constexpr size_t most = 3;
  const std::vector<std::string> &labels = column.second.labels;
  std::vector<std::string> parts;
  for (size_t i = 0; i < std::min(labels.size(), most); ++i)
    parts.push_back(fmt::format("{} = {}", quote(labels[i]), i));
  return fmt::format("{}{}", fmt::join(parts, ", "), labels.size() > most ? ", ..." : "");
}

Error misuse(const Column &column, std::string_view use, Location location = {}) {
  return {ErrorKind::BadData,
          fmt::format("'{0}' holds words, and the model uses them {1}, but nobody has stated their "
                      "order (the alphabet gives {2}). State it with TableOptions::levels or "
                      "--levels {0}=FIRST,SECOND,..., or index a vector of effects by the column. "
                      "If the cells are meant to be numbers, save them as plain ones",
                      column.first, use, listLabels(column)),
          location};
}

/// Finds the column of words, if any, on whose indices the numbers of a tensor depend.
class WordFlow {
public:
  explicit WordFlow(const Survey &survey) : survey_(survey) {
    for (const ir::Scan &scan : survey.scans) {
      for (const Carry &carry : scan.loop.carries)
        sources_[rawNode(carry.previous)] = {carry.init, carry.next};
      for (size_t i = 0; i < scan.results.size(); ++i)
        sources_[rawNode(scan.results[i])] = {scan.outputs[i]};
    }
  }

  const Column *operator()(const Tensor &tensor) {
    const Tensor &root = resolved(tensor);
    auto isSettled = [&](const Node &node) {
      return known_.contains(&node) || survey_.isUnknown(node);
    };
    for (const Tensor &next : topologicalOrder({&root, 1}, isSettled))
      // A carry may lead back to itself, so it counts as clean while its sources are followed.
      if (known_.try_emplace(rawNode(next), next, nullptr).second) {
        const Column *column = derive(next);
        known_.at(rawNode(next)).second = column;
      }
    return knownOf(root);
  }

private:
  const Column *knownOf(const Tensor &tensor) const {
    const auto found = known_.find(rawNode(tensor));
    return found == known_.end() ? nullptr : found->second.second;
  }

  /// Whether a comparison is a test of range that all rows pass, or all fail.
  static bool isGuard(const Tensor &comparison) {
    if (rawNode(comparison)->dependence != OnData)
      return false;
    const Deferral now(false);
    const Tensor holds = numbersOf(comparison);
    return holds.numel().peek() > 1 && all(holds).item<bool>() == any(holds).item<bool>();
  }

  const Column *derive(const Tensor &tensor) {
    const Node &node = *rawNode(tensor);
    if (node.op == Op::Data) {
      const Column *entry = DataEntries::of(survey_.data).find(node.key);
      return entry && entry->second.holdsWords() ? entry : nullptr;
    }
    if (node.op == Op::Recipe)
      return (*this)((*node.recipe)());
    if (const auto sources = sources_.find(&node); sources != sources_.end())
      for (const Tensor &source : sources->second)
        if (const Column *column = (*this)(source))
          return column;
    for (size_t i = 0; i < node.operands.size() && node.op != Op::Equal; ++i) {
      const OperandRole role = operandRole(node, i);
      const Column *column = knownOf(node.operands[i]);
      if (column && role != OperandRole::Index && role != OperandRole::Size)
        return (node.op == Op::Less || node.op == Op::LessEqual) && isGuard(tensor) ? nullptr
                                                                                    : column;
    }
    return nullptr;
  }

  const Survey &survey_;
  /// What the placeholders of scans stand for.
  std::unordered_map<const Node *, std::vector<Tensor>> sources_;
  /// Holds the tensor too, so that its address is not reused.
  std::unordered_map<const Node *, std::pair<Tensor, const Column *>> known_;
};

void checkSite(const Survey::Site &site, WordFlow &flow) {
  std::vector<Tensor> numbers = site.scales;
  numbers.push_back(site.formula());
  numbers.insert(numbers.end(), site.masks.begin(), site.masks.end());
  for (const Tensor &tensor : numbers)
    if (const Column *column = flow(tensor))
      throw misuse(*column, "as numbers", site.location).atSite(site.name);
  if (!site.observed)
    return;
  const std::string_view family = withoutWrappers(site.fn).name();
  if (const Column *column = flow(site.given); column && family != "Categorical")
    throw misuse(*column, fmt::format("as values of {}", family), site.location).atSite(site.name);
}

void checkAxis(const AxisClass &axis, const Data &data) {
  const Column *first = nullptr;
  for (const std::string &key : axis.columns) {
    const Column *column = DataEntries::of(data).find(key);
    if (!column || column->second.labels.empty())
      continue;
    if (axis.isSequence && column->second.holdsWords())
      throw misuse(*column, "to index a sequence");
    if (first && first->second.labels != column->second.labels)
      throw Error(ErrorKind::BadData,
                  fmt::format("'{}' and '{}' index the same axis, but they have different labels, "
                              "so one index would stand for two groups; give both the same list "
                              "with TableOptions::levels or --levels",
                              first->first, column->first));
    first = column;
  }
}

} // namespace

void checkWords(const Survey &survey) {
  if (!DataEntries::of(survey.data).hasLabels())
    return;
  WordFlow flow(survey);
  for (const Survey::Site &site : survey.sites)
    // A deterministic site may report an index, but no quantity that is computed from one.
    if (site.isScored() ||
        (site.kind == ir::Site::Kind::Deterministic && sourceOf(site.own).dtype() == DType::Real))
      checkSite(site, flow);
  const AxisClasses axes(survey);
  for (const AxisClass &axis : axes.all)
    checkAxis(axis, survey.data);
}

} // namespace ppl::detail
