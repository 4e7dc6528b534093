#include "Mpi/ShardRecord.h"

#include "JIT/Survey/Record.h"
#include "JIT/Survey/Strict.h"
#include "Model/EntryDigest.h"

#include <algorithm>

namespace ppl::detail {

namespace {

/// In row-major order, the whole of an entry is `runs` times a run of elements from each rank.
struct Runs {
  Runs(const Shard &shard, const std::string &key) {
    const Shape outline = shard.outline().given(key).shape();
    const int64_t axis = shard.layout().entries.axes.at(key);
    wholeShape = outline.with(axis, shard.allRows()).peek();
    runs = peekCount(outline.first(axis));
    const int64_t inRow = peekCount(outline.last(outline.rank() - axis - 1));
    own = shard.rows() * inRow;
    before = shard.firstRow() * inRow;
    all = shard.allRows() * inRow;
  }

  std::vector<int64_t> wholeShape;
  int64_t runs, own, before, all;
};

/// The hash goes round the ranks, once for each run.
std::string wholeDigest(const Shard &shard, const std::string &key) {
  const Ranks &ranks = shard.ranks;
  const Runs entry(shard, key);
  EntryDigest digest(entry.wholeShape);
  for (int64_t run = 0; run < entry.runs; ++run) {
    if (ranks.rank() > 0)
      digest.hash = ranks.receive(ranks.rank() - 1).take<uint64_t>();
    if (shard.hasRows())
      digest.add(shard.data().given(key), run * entry.own, entry.own);
    if (ranks.rank() + 1 < ranks.size())
      ranks.send(ranks.rank() + 1, Packet::of(digest.hash));
    digest.hash = ranks.from(ranks.size() - 1, digest.hash);
  }
  return digest.str();
}

/// Makes an entry of the first holder's record one of all rows. `own` is null on a rank with none.
void widen(const Shard &shard, FitFacts::Entry &entry, const FitFacts::Entry *own) {
  const Runs runs(shard, entry.key);
  std::vector<int64_t> gaps = own ? own->gaps : std::vector<int64_t>();
  for (int64_t &gap : gaps)
    gap = gap / runs.own * runs.all + runs.before + gap % runs.own;
  entry.gaps.clear();
  for (const auto &[dtype, some] :
       shard.ranks.fromAll(std::pair(own ? own->dtype : DType::Bool, gaps))) {
    entry.dtype = std::max(entry.dtype, dtype);
    entry.gaps.insert(entry.gaps.end(), some.begin(), some.end());
  }
  std::ranges::sort(entry.gaps);
  entry.shape = runs.wholeShape;
  entry.digest = wholeDigest(shard, entry.key);
}

} // namespace

FitDescription describeFit(const Shard &shard, bool strict) {
  FitFacts own;
  AxisLabels labels;
  shard.withRows([&] {
    const Survey survey = Survey::of(shard.program, shard.data());
    if (strict)
      checkStrictly(survey);
    if (strict && shard.ranks.rank() == shard.firstHolder())
      warnOfUnobserved(survey);
    const AxisClasses axes(survey);
    own = factsOf(survey, axes);
    labels = axes.labels;
  });
  FitFacts facts = FitFacts::of(
      FitRecord::parseJson(shard.ranks.from(shard.firstHolder(), FitFacts(own).record().toJson())));
  for (FitFacts::Entry &entry : facts.entries)
    if (shard.layout().entries.axes.contains(entry.key))
      widen(shard, entry, own.find(entry.key));
    else if (shard.layout().entries.counts.contains(entry.key))
      entry.digest = digestOf(shard.allRows());
  for (auto &[site, shape] : facts.summedShapes)
    if (const auto axis = shard.layout().sites.find(site); axis != shard.layout().sites.end())
      shape[axis->second] = shard.allRows();
  facts.rowNames.clear();
  return {std::move(facts).record(), shard.ranks.from(shard.firstHolder(), labels)};
}

FitRecord recordForShard(const Shard &shard, const FitRecord &record) {
  if (record.empty())
    return record;
  FitFacts facts = FitFacts::of(record);
  // A size that the share does not have stands for a fit that had more rows or fewer.
  auto narrow = [&](int64_t &size) { size = shard.rows() + (size != shard.allRows()); };
  for (const auto &[key, axis] : shard.layout().entries.axes) {
    const FitFacts::Entry *found = facts.find(key);
    if (!found || axis >= std::ssize(found->shape))
      continue;
    FitFacts::Entry &entry = facts.entries[found - facts.entries.data()];
    const bool isSame = shard.outline().contains(key) && wholeDigest(shard, key) == entry.digest;
    entry.digest = isSame && shard.hasRows() ? digestOf(shard.data().given(key)) : "another";
    entry.gaps.clear();
    narrow(entry.shape[axis]);
  }
  for (const auto &[site, axis] : shard.layout().sites)
    if (const auto found = facts.summedShapes.find(site);
        found != facts.summedShapes.end() && axis < std::ssize(found->second))
      narrow(found->second[axis]);
  facts.rowNames.clear();
  return std::move(facts).record();
}

} // namespace ppl::detail
