#include "Mpi/CommonLabels.h"

#include "Data/DataEntries.h"
#include "Data/Table/Cells.h"
#include "Data/Table/Labels.h"
#include "Mpi/ShardReader.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

namespace {

using Labels = std::vector<std::string>;

struct OwnLabels {
  std::string rank;
  Labels labels;
  bool isOrdered = false;
};

void transfer(Packet &packet, OwnLabels &own) { packet(own.rank, own.labels, own.isOrdered); }

auto placeInOrder(const std::string &label) { return std::pair(sortKey(label), label); }

[[noreturn]] void refuse(const std::string &cause) { throw Error(ErrorKind::BadData, cause); }

/// No rank has refused labels that differ only in case, since each has seen only one of them.
void requireDistinct(const std::string &key, const Labels &all,
                     const std::vector<OwnLabels> &lists) {
  auto hasTwins = [](const OwnLabels &own) {
    return std::ranges::adjacent_find(own.labels, equalIgnoringCase) != own.labels.end();
  };
  auto holderOf = [&](const std::string &label) {
    return std::ranges::find_if(
               lists, [&](const OwnLabels &own) { return std::ranges::count(own.labels, label); })
        ->rank;
  };
  if (const auto twin = std::ranges::adjacent_find(all, equalIgnoringCase);
      twin != all.end() && std::ranges::none_of(lists, hasTwins))
    refuse(fmt::format("in '{}', the label {} of {} and the label {} of {} differ only in case; "
                       "spell them alike or, if they are two labels, state all the column's levels",
                       key, quote(twin[0]), holderOf(twin[0]), quote(twin[1]), holderOf(twin[1])));
}

Labels unionOf(const std::string &key, std::vector<OwnLabels> lists) {
  std::erase_if(lists, [](const OwnLabels &own) { return own.rank.empty(); });
  const OwnLabels &first = lists.front();
  const auto other =
      std::ranges::find_if(lists, [&](const OwnLabels &own) { return own.labels != first.labels; });
  if (other == lists.end())
    return first.labels;

  std::set<std::pair<std::string, std::string>> sorted;
  for (const OwnLabels &own : lists) {
    if (own.labels.empty()) {
      const OwnLabels &words = first.labels.empty() ? *other : first;
      refuse(fmt::format("'{}' has labels on {}, such as {}, but only numbers on {}; if those are "
                         "labels too, say so (--labels, TableOptions::labelColumns)",
                         key, words.rank, quote(words.labels.front()), own.rank));
    }
    if (own.isOrdered && !std::ranges::is_sorted(own.labels, {}, placeInOrder))
      refuse(fmt::format("'{}' has other levels on {} than on {}; give all ranks the same", key,
                         other->rank, first.rank));
    std::ranges::transform(own.labels, std::inserter(sorted, sorted.end()), placeInOrder);
  }
  Labels all;
  for (const auto &[place, label] : sorted)
    all.push_back(label);
  requireDistinct(key, all, lists);
  return all;
}

} // namespace

void uniteLabels(const Ranks &ranks, const std::string &name, const std::string &key, Data &data) {
  const auto *found = name.empty() ? nullptr : DataEntries::of(data).find(key);
  const OwnLabels own =
      found ? OwnLabels{name, found->second.labels, found->second.isOrdered} : OwnLabels();
  const std::vector<OwnLabels> lists = ranks.gather(own);
  Labels all;
  ranks.together([&] {
    if (std::ranges::any_of(lists, [](const OwnLabels &list) { return !list.labels.empty(); }))
      all = unionOf(key, lists);
  });
  all = ranks.from(0, std::move(all));
  if (!found || all == own.labels)
    return;

  std::unordered_map<std::string_view, int64_t> indices;
  for (const std::string &label : all)
    indices.emplace(label, indices.size());
  std::vector<int64_t> renumbered;
  for (const std::string &label : own.labels)
    renumbered.push_back(indices.at(label));
  const std::string spelling = found->first, count = spelling + "_count";
  const Tensor codes = tensor(renumbered)[valueOf(found->second.given)];
  DataEntries::edit(data).setLoaded(spelling, codes);
  if (data.contains(count) && data.given(count).rank() == 0)
    replaceEntry(data, count, std::ssize(all));
  DataEntries::edit(data).setLabels(spelling, std::move(all), own.isOrdered);
}

} // namespace ppl::detail
