#include "Report/Csv/DuplicateChains.h"

#include "Tensor/Graph/Node.h"
#include "Tensor/Random/Streams.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

namespace ppl::detail {

namespace {

using Hashes = std::vector<uint64_t>;
using Pair = std::optional<std::pair<size_t, size_t>>;

/// For each draw, a hash of its sites and its energy.
Hashes hashesOf(const Draws::Chain &chain) {
  Hashes hashes(chain.size());
  auto add = [&](const Tensor &draws) {
    const Node &node = nodeOf(draws);
    const int64_t width = node.count / std::ssize(hashes);
    for (int64_t i = 0; uint64_t &hash : hashes)
      for (const int64_t end = i + width; i < end; ++i)
        hash = mix(hash, std::bit_cast<uint64_t>(node.elements[i]));
  };
  if (hashes.empty())
    return hashes;
  for (const std::string &site : chain.values.keys())
    add(chain.values.given(site));
  if (chain.statistics.contains("energy__"))
    add(chain.statistics.given("energy__"));
  return hashes;
}

/// No energy comes twice by chance, so two chains that share most of the shorter's are one. Of
/// fewer than four draws, no diagnostic takes notice.
Pair findSharedDraws(const std::vector<Draws::Chain> &chains) {
  std::vector<std::pair<uint64_t, size_t>> all;
  for (size_t chain = 0; chain < chains.size(); ++chain)
    for (uint64_t hash : hashesOf(chains[chain]))
      all.emplace_back(hash, chain);
  std::ranges::sort(all);
  std::map<std::pair<size_t, size_t>, int64_t> shared;
  for (size_t i = 1; i < all.size(); ++i)
    if (const size_t a = all[i - 1].second, b = all[i].second;
        all[i - 1].first == all[i].first && a != b &&
        2 * ++shared[{a, b}] > std::max<int64_t>(std::min(chains[a].size(), chains[b].size()), 6))
      return {{a, b}};
  return {};
}

/// Other draws may be of a few whole numbers, which agree by chance unless they vary enough.
Pair findSameStart(const std::vector<Draws::Chain> &chains) {
  constexpr size_t fewestDistinct = 8;
  std::vector<std::pair<Hashes, size_t>> all;
  for (size_t chain = 0; chain < chains.size(); ++chain) {
    Hashes hashes = hashesOf(chains[chain]);
    std::set<uint64_t> distinct;
    for (size_t i = 0; i < hashes.size() && distinct.size() < fewestDistinct; ++i)
      distinct.insert(hashes[i]);
    if (distinct.size() == fewestDistinct)
      all.emplace_back(std::move(hashes), chain);
  }
  // In this order, a chain comes just before one that begins with it.
  std::ranges::sort(all);
  for (size_t i = 1; i < all.size(); ++i)
    if (const Hashes &shorter = all[i - 1].first;
        std::ranges::mismatch(shorter, all[i].first).in1 == shorter.end())
      return std::pair<size_t, size_t>(std::minmax(all[i - 1].second, all[i].second));
  return {};
}

} // namespace

void refuseRepeatedChains(const std::vector<Draws::Chain> &chains,
                          const std::function<std::string(size_t)> &nameOf) {
  if (chains.size() < 2)
    return;
  const bool haveEnergies = std::ranges::any_of(
      chains, [](const Draws::Chain &chain) { return chain.statistics.contains("energy__"); });
  if (const Pair same = haveEnergies ? findSharedDraws(chains) : findSameStart(chains))
    throw Error(ErrorKind::BadData,
                fmt::format("{} and {} have the same draws, as two runs with one seed have, and "
                            "those would count twice; leave one out, or give each run its own seed",
                            nameOf(same->first), nameOf(same->second)));
}

} // namespace ppl::detail
