#include "JIT/Survey/Statistics.h"

#include "Data/DataEntries.h"
#include "Model/FitFacts.h"
#include "Tensor/Graph/Primitive.h"
#include "Tensor/Graph/Walks.h"
#include "Tensor/Primitives/External.h"
#include "Tensor/Primitives/Fault.h"
#include "Tensor/Random/Streams.h"
#include "ppl/Tensor/Elementwise.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

namespace {

uint64_t hashOf(uint64_t hash, std::string_view text) {
  for (char letter : text)
    hash = mix(hash, static_cast<unsigned char>(lowerCase(letter)));
  return hash;
}

/// The numbers of a model's rows, of its steps and of its groups.
std::set<int64_t> countsOf(const Survey &survey) {
  std::set<int64_t> counts;
  for (const Survey::Site &site : survey.sites)
    if (site.observed || site.kind == ir::Site::Kind::Factor) {
      const std::vector<int64_t> shape = survey.drawShape(site);
      counts.insert(shape.begin(), shape.end() - site.jointRank());
    }
  for (const auto &[key, entry] : DataEntries::of(survey.data).byKey)
    if (survey.read.contains(key))
      counts.insert(std::ssize(entry.labels));
  std::erase_if(counts, [](int64_t count) { return count <= 1; });
  return counts;
}

const Foreign *externalOf(const Node &node) {
  return node.body ? node.body->foreign.get() : nullptr;
}

/// A signature knows an external function only by its name, so two statistics may share one.
void record(Data &found, const std::string &signature, const Tensor &statistic) {
  const Tensor value = numbersOf(cast(statistic, DType::Real));
  if (found.contains(signature) && !sameValue(found.given(signature), value))
    for (const Tensor &part : topologicalOrder({&statistic, 1}))
      if (const Foreign *function = externalOf(*rawNode(part)))
        throw Error(ErrorKind::BadUsage,
                    fmt::format("a fit cannot tell apart the statistics of two external functions "
                                "that are both called '{}'; give each a name of its own",
                                function->name),
                    rawNode(part)->location);
  found.set(signature, value);
}

} // namespace

bool Statistics::isStatistic(const Tensor &tensor, bool picks) {
  const Node &node = *rawNode(tensor);
  Facts facts{.follows = node.op == Op::Data || node.op == Op::Recipe,
              .isCurrent = isBookkeeping(node.op)};
  const bool pools = node.op->kind == OpKind::Reduction || node.op == Op::Matmul ||
                     (picks && (node.op == Op::ScatterAdd || node.op == Op::Gather ||
                                (node.op == Op::Slice && literalOf(node.operands[2]) == 1)));
  const bool hasRows = hasRows_(node.shape);
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const auto found = facts_.find(rawNode(node.operands[i]));
    if (found == facts_.end() || operandRole(node, i) == OperandRole::Size)
      continue;
    const auto [isPooled, follows, isCurrent] = found->second.second;
    facts.isCurrent |= isCurrent;
    const bool endsRows = pools && !hasRows && hasRows_(rawNode(node.operands[i])->shape);
    facts.isPooled |= isPooled || (follows && endsRows);
    facts.follows |= follows && !endsRows;
  }
  facts_.insert_or_assign(&node, std::pair(tensor, facts));
  return facts.isPooled && !facts.follows && !facts.isCurrent && !hasRows &&
         node.dependence == OnData && node.results.empty();
}

std::string Statistics::signature(const Tensor &tensor) {
  const Node &node = *rawNode(tensor);
  auto operandHash = [&](const Tensor &operand) {
    const Node &own = *rawNode(operand);
    if (own.op == Op::Constant)
      return hashOf(0, digestOf(operand));
    const auto found = hashes_.find(&own);
    return found == hashes_.end() ? 0 : found->second.second;
  };
  const bool isView = node.op == Op::Cast || node.op == Op::Broadcast || node.op == Op::Reshape;
  uint64_t hash = hashOf(hashOf(0, node.op->name), node.key);
  // Keys may come in another case, but a matrix "X" is not a column "x".
  if (node.op == Op::Data)
    hash = mix(hash, node.shape.rank());
  // The address of an external function is another in each run.
  if (const Foreign *function = externalOf(node))
    hash = mix(hashOf(hash, function->name), node.attributes[0]);
  else
    for (int64_t attribute : node.attributes)
      hash = mix(hash, attribute);
  // A sum over the body, since C++ and IR may order it differently.
  if (node.body)
    for (const Tensor &inner : node.body->graph())
      if (const Node &own = *rawNode(inner); own.dtype == DType::Real && !showsElements(own))
        hash += literalOf(inner) ? operandHash(inner) : hashOf(0, own.op->name);
  for (const Tensor &operand : node.operands)
    hash = mix(hash, operandHash(operand));
  hashes_.insert_or_assign(&node, std::pair(tensor, isView ? operandHash(node.operands[0]) : hash));
  return isView ? "" : fmt::format("{:016x}", hash);
}

Data Statistics::of(const Survey &survey) {
  const std::set<int64_t> counts = countsOf(survey);
  auto hasRows = [&](const Shape &shape) {
    return std::ranges::any_of(shape,
                               [&](const Size &size) { return counts.contains(size.peek()); });
  };
  // A sum that is only reported or scored, such as a sufficient statistic, is of the data at hand.
  std::vector<Tensor> roots;
  for (const Survey::Site &site : survey.sites) {
    if (site.kind == ir::Site::Kind::Param ||
        (!site.isLatent() && site.scans.empty() && !hasRows(site.shape())))
      continue;
    roots.push_back(resolved(site.formula()));
    if (site.observed)
      roots.push_back(resolved(site.given));
  }
  for (const ir::Scan &scan : survey.scans) {
    for (const Carry &carry : scan.loop.carries)
      roots.insert(roots.end(), {carry.init, carry.next});
    roots.insert(roots.end(), scan.outputs.begin(), scan.outputs.end());
  }

  Statistics statistics(hasRows);
  Data found;
  // A plain sum counts only if it is used as it is. Within a mean, it may also be a new total.
  std::unordered_map<const Node *, std::string> sums;
  for (const Tensor &tensor :
       topologicalOrder(roots, [](const Node &node) { return !(node.dependence & OnData); })) {
    const Node &node = *rawNode(tensor);
    const std::string signature = node.dependence == OnData ? statistics.signature(tensor) : "";
    if (node.dependence != OnData || !statistics.isStatistic(tensor, /*picks=*/false)) {
      for (const Tensor &operand : node.operands)
        if (const auto sum = sums.find(rawNode(withoutViews(operand))); sum != sums.end())
          record(found, sum->second, withoutViews(operand));
    } else if (node.op == Op::Sum) {
      sums[&node] = signature;
    } else if (!signature.empty()) {
      record(found, signature, tensor);
    }
  }
  return found;
}

} // namespace ppl::detail
