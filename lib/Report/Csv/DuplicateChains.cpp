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

/// Finds two chains that share over half of the shorter's draws, which with their energies cannot
/// agree by chance. Fewer than four shared draws do not count, as no diagnostic uses so few.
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

/// Finds a chain that is a prefix of another. Chains of few distinct draws may agree by chance.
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
  // After sorting, a chain comes just before any chain that it is a prefix of.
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
