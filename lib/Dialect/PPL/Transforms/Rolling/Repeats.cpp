#include "Dialect/PPL/Transforms/Rolling/Repeats.h"

#include <algorithm>
#include <unordered_map>

namespace ppl::ir {

using namespace ppl::detail;

Signature signatureOf(const Node &node) {
  std::vector<int64_t> sizes = node.shape.peek();
  llvm::hash_code type =
      llvm::hash_combine(node.dtype, llvm::hash_combine_range(sizes.begin(), sizes.end()));
  if (node.operands.empty())
    return type;
  return llvm::hash_combine(
      type, std::hash<ppl::detail::Op>()(node.op), node.operands.size(),
      llvm::hash_combine_range(node.attributes.begin(), node.attributes.end()));
}

Signature signatureOf(const Tensor &tensor, int depth) {
  constexpr size_t mostOperands = 4;
  const Node &node = nodeOf(tensor);
  Signature signature = signatureOf(node);
  for (size_t i = 0; depth > 0 && i < std::min(node.operands.size(), mostOperands); ++i)
    signature = llvm::hash_combine(signature, signatureOf(node.operands[i], depth - 1));
  return signature;
}

RepeatFinder::RepeatFinder(std::vector<Signature> signatures)
    : signatures_(std::move(signatures)), next_(signatures_.size()) {
  std::unordered_map<Signature, size_t> later;
  for (size_t i = signatures_.size(); i-- > 0;)
    next_[i] =
        std::exchange(later.try_emplace(signatures_[i], signatures_.size()).first->second, i);
}

std::optional<Repeat> RepeatFinder::at(size_t position) const {
  // A repeat is found only if its first signature occurs at most this often in one step.
  constexpr int mostCandidates = 32;
  std::optional<Repeat> best;
  size_t again = next_[position];
  for (int tried = 0; tried < mostCandidates && again < next_.size();
       ++tried, again = next_[again]) {
    size_t period = again - position;
    auto isBanned = [&](const auto &ban) { return period % ban.first == 0 && again < ban.second; };
    if ((best && period % best->period == 0 && again + period <= best->end()) ||
        std::ranges::any_of(bannedUntil_, isBanned))
      continue;
    size_t end = again;
    while (end < signatures_.size() && signatures_[end] == signatures_[end - period])
      ++end;
    size_t steps = (end - position) / period;
    Repeat repeat{end - steps * period, period, steps};
    if (repeat.isWorthALoop() && (!best || end > best->end()))
      best = repeat;
  }
  return best;
}

} // namespace ppl::ir
