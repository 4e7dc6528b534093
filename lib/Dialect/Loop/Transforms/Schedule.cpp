#include "Dialect/Loop/Transforms/Schedule.h"

#include "Dialect/Loop/Transforms/Cut.h"
#include "Dialect/Loop/Transforms/Units.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <unordered_set>

namespace ppl::loop {

namespace {

constexpr int none = Access::none;

/// Groups the units of one loop body into the loops of the next level.
class Level {
public:
  /// Either units that share a loop, or one that needs none.
  struct Group {
    int family = none;
    /// One of the sequences whose own loop this is, if any.
    int sequence = none;
    std::vector<int> members;
  };

  /// `outerExtent` is that of the longest loop round the body that could take lanes.
  Level(const Steps &program, std::vector<Unit> units, const ScheduleOptions &options,
        int64_t outerExtent, bool isInSequence)
      : program_(program), options_(options), hasLanes_(outerExtent >= options.width),
        isLoneStep_(isInSequence && !hasLanes_), units_(std::move(units)), nodes_(units_.size()) {
    // A read waits for the earlier writes, and the update of a carry for the earlier reads.
    std::unordered_map<int, std::array<std::vector<std::pair<int, const Use *>>, 2>> earlier;
    for (int i = 0; i < std::ssize(units_); ++i)
      for (const Use &use : units_[i].uses) {
        users_[use.array].emplace_back(i, &use);
        earlier[use.array][use.writes].emplace_back(i, &use);
        for (auto [other, its] : earlier[use.array][!use.writes])
          if (other != i) {
            nodes_[other].readers.push_back({i, its, &use});
            ++nodes_[i].waiting;
          }
      }
  }

  std::vector<Group> group() {
    formFamilies();
    for (int i = 0; i < std::ssize(nodes_); ++i)
      if (nodes_[i].waiting == 0)
        markReady(i);
    std::vector<Group> groups;
    for (;;) {
      for (; !readyScalars_.empty(); readyScalars_.erase(readyScalars_.begin())) {
        int scalar = *readyScalars_.begin();
        groups.push_back({.members = {scalar}});
        for (const Edge &edge : nodes_[scalar].readers)
          release(edge.reader);
      }
      if (readyFamilies_.empty())
        break;
      groups.push_back(takeLoop(readyFamilies_.begin()->second));
    }
    balanceSweeps(groups);
    return groups;
  }

  const Unit &unit(int i) const { return units_[i]; }
  const Unit::Way &wayOf(int i) const { return units_[i].ways[nodes_[i].way]; }

private:
  using Use = Unit::Use;
  struct Edge {
    int reader;
    const Use *write;
    const Use *read;
  };
  struct Node {
    std::vector<Edge> readers;
    int waiting = 0;
    int family = none;
    int way = none;
  };
  struct Family {
    double volume;
    std::set<int> ready = {};
  };

  /// The sequence whose own loop a unit is to have here, or null.
  const Sequence *orderOf(int i) const {
    return units_[i].runsInOrder(nodes_[i].way) ? &program_.sequences[units_[i].sequence] : nullptr;
  }

  bool standsAlone(int i, int way) const {
    return units_[i].runsInOrder(way) && program_.sequences[units_[i].sequence].standsAlone();
  }

  double sizeOf(int array) const {
    return static_cast<double>(program_.typicalOf(program_.arrays[array].count()));
  }

  /// Whether a reader finds the element that it needs finished in the writer's own iteration.
  bool sharesLoop(int writer, const Edge &edge) const {
    const Node &from = nodes_[writer], &to = nodes_[edge.reader];
    if (from.family == none || from.family != to.family)
      return false;
    const int walked = edge.write->walks[from.way];
    return walked != none && walked == edge.read->walks[to.way];
  }

  bool hasThreeAxes(int i) const {
    return units_[i].sequence == none && units_[i].ways.size() >= 3;
  }

  bool reducesAlong(int i, int way) const {
    return std::ranges::any_of(
        units_[i].uses, [&](const Use &use) { return use.writes && use.walks[way] == none; });
  }

  /// Whether a way of a unit is the inner axis of a product of matrices, in a step of a lone
  /// series. Lanes on that would be added up for each element, while the next step waits.
  bool contracts(int i, int way) const {
    auto isReducedBy = [&](const Edge &edge) {
      const auto own = std::ranges::find(edge.read->walks, edge.write->walks[way]);
      return own != edge.read->walks.end() && hasThreeAxes(edge.reader) &&
             reducesAlong(edge.reader, static_cast<int>(own - edge.read->walks.begin()));
    };
    return isLoneStep_ && hasThreeAxes(i) &&
           (reducesAlong(i, way) || std::ranges::any_of(nodes_[i].readers, isReducedBy));
  }

  /// Puts the seed, and every free unit that its way leads to, into a family.
  std::vector<int> spread(int seed, int way, int family) {
    std::vector<int> reached;
    std::unordered_set<int> crossed;
    auto join = [&](int i, int own) {
      nodes_[i].family = family;
      nodes_[i].way = own;
      reached.push_back(i);
    };
    auto cross = [&](const Use &from, int walked) {
      if (walked == none || !crossed.insert(from.array).second)
        return;
      for (auto [user, use] : users_.at(from.array))
        for (int own = 0; own < std::ssize(use->walks); ++own)
          if (nodes_[user].family == none && use->walks[own] == walked && !standsAlone(user, own) &&
              !contracts(user, own))
            join(user, own);
    };
    join(seed, way);
    if (!options_.fuse || standsAlone(seed, way))
      return reached;
    // NOLINTNEXTLINE(modernize-loop-convert): it grows.
    for (size_t next = 0; next < reached.size(); ++next)
      for (const int i = reached[next]; bool writes : {true, false})
        for (const Use &use : units_[i].uses)
          if (use.writes == writes)
            cross(use, use.walks[nodes_[i].way]);
    return reached;
  }

  /// For each unit, how many loops of a family must end before it can run.
  std::vector<size_t> stagesIn(int family) const {
    std::vector<size_t> stages(nodes_.size(), 0);
    const Sequence *last = nullptr;
    size_t turn = 0;
    for (int i = 0; i < std::ssize(nodes_); ++i) {
      const bool inside = nodes_[i].family == family;
      if (const Sequence *order = inside ? orderOf(i) : nullptr) {
        turn = stages[i] =
            std::max(stages[i], turn + (last && last->backwards != order->backwards));
        last = order;
      }
      for (const Edge &edge : nodes_[i].readers)
        stages[edge.reader] =
            std::max(stages[edge.reader], stages[i] + (inside && !sharesLoop(i, edge)));
    }
    return stages;
  }

  /// The work in the largest single loop that a family could form.
  double largestLoop(int family) const {
    const std::vector<size_t> stages = stagesIn(family);
    std::vector<double> work(2 * nodes_.size() + 1, 0);
    for (int i = 0; i < std::ssize(nodes_); ++i)
      work[stages[i]] += nodes_[i].family == family ? units_[i].volume : 0;
    return std::ranges::max(work);
  }

  /// The elements that would pass through memory into a family's loops, or out of them.
  double traffic(int family) const {
    const std::vector<size_t> stages = stagesIn(family);
    std::unordered_set<int> stored;
    double total = 0;
    for (int i = 0; i < std::ssize(nodes_); ++i)
      for (const Edge &edge : nodes_[i].readers)
        if ((nodes_[i].family == family || nodes_[edge.reader].family == family) &&
            (!sharesLoop(i, edge) || stages[i] != stages[edge.reader]) &&
            stored.insert(edge.read->array).second)
          total += sizeOf(edge.read->array);
    return total;
  }

  /// A measure of the family that a way of the seed would found.
  double tryOut(int seed, int way, double (Level::*measure)(int) const) {
    const int family = static_cast<int>(families_.size());
    const std::vector<int> reached = spread(seed, way, family);
    const double result = (this->*measure)(family);
    for (int i : reached)
      nodes_[i].family = none;
    return result;
  }

  /// Picks a step's outermost axis, unless another lets clearly more work share one loop.
  int chooseAxis(int seed) {
    if (trialsLeft_ == 0)
      return 0;
    --trialsLeft_;
    int best = 0;
    double mostWork = 0;
    for (int way = 0; way < std::ssize(units_[seed].ways); ++way)
      if (double work = contracts(seed, way) ? 0 : tryOut(seed, way, &Level::largestLoop);
          work > mostWork + std::floor(mostWork / 8)) {
        best = way;
        mostWork = work;
      }
    return best;
  }

  /// A sequence goes inside its longest independent axis, which can then take lanes. Once it has
  /// those, its own loop comes first, so that the other axes fill the time that each step waits for
  /// the last. Another way wins only if it halves the traffic.
  int chooseWayOfSequence(int seed) {
    const std::vector<Unit::Way> &ways = units_[seed].ways;
    std::vector<int> order(ways.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int way) {
      return std::tuple((way == 0) != hasLanes_, -program_.typicalOf(ways[way].extent), way);
    });
    int best = order[0];
    double least = tryOut(seed, best, &Level::traffic);
    for (int way : std::span(order).subspan(1))
      if (const double own = tryOut(seed, way, &Level::traffic); 2 * own < least) {
        best = way;
        least = own;
      }
    return best;
  }

  /// Whether a unit would still run in lanes if its loop here ran in order.
  bool fitsInSequence(int i) const {
    auto offersLanes = [&](const Unit::Way &way) {
      return &way != &wayOf(i) && program_.typicalOf(way.extent) >= options_.width;
    };
    return hasLanes_ || orderOf(i) || std::ranges::any_of(units_[i].ways, offersLanes);
  }

  /// Gives the members of a family with a sequence that need their loop for lanes one of their own.
  void separateFromSequences(const std::vector<int> &members) {
    Family ordered{0}, parallel{0};
    bool hasGuests = false;
    for (int i : members)
      if (fitsInSequence(i)) {
        ordered.volume += units_[i].volume;
        hasGuests |= !orderOf(i);
      } else {
        parallel.volume = std::max(parallel.volume, units_[i].volume);
        ++nodes_[i].family;
      }
    // With no guests to wait for, a sequence runs as soon as it can.
    families_.back().volume = hasGuests ? ordered.volume + parallel.volume : 0;
    families_.push_back(parallel);
  }

  void formFamilies() {
    std::vector<int> seeds(nodes_.size());
    std::iota(seeds.begin(), seeds.end(), 0);
    auto leads = [&](int i) { return units_[i].sequence != none; };
    std::ranges::sort(seeds, {},
                      [&](int i) { return std::tuple(!leads(i), -units_[i].volume, i); });
    for (int seed : seeds) {
      const Unit &unit = units_[seed];
      if (nodes_[seed].family != none || unit.ways.empty())
        continue;
      const int way = unit.ways.size() == 1 || !options_.fuse ? 0
                      : unit.sequence == none                 ? chooseAxis(seed)
                                                              : chooseWayOfSequence(seed);
      const std::vector<int> members = spread(seed, way, static_cast<int>(families_.size()));
      families_.push_back({0});
      for (int i : members)
        families_.back().volume = std::max(families_.back().volume, units_[i].volume);
      if (std::ranges::any_of(members, [&](int i) { return orderOf(i) != nullptr; }))
        separateFromSequences(members);
    }
  }

  void markReady(int i) {
    int family = nodes_[i].family;
    if (family == none) {
      readyScalars_.insert(i);
      return;
    }
    families_[family].ready.insert(i);
    readyFamilies_.emplace(families_[family].volume, family);
  }

  void release(int i) {
    if (--nodes_[i].waiting == 0)
      markReady(i);
  }

  Group takeLoop(int family) {
    Group group{.family = family};
    std::vector<int> afterLoop;
    for (std::set<int> &ready = families_[family].ready; !ready.empty();) {
      const int i = ready.extract(ready.begin()).value();
      if (const Sequence *order = orderOf(i)) {
        if (group.sequence != none &&
            program_.sequences[group.sequence].backwards != order->backwards) {
          ++nodes_[afterLoop.emplace_back(i)].waiting;
          continue;
        }
        group.sequence = units_[i].sequence;
      }
      group.members.push_back(i);
      for (const Edge &edge : nodes_[i].readers)
        if (sharesLoop(i, edge))
          release(edge.reader);
        else
          afterLoop.push_back(edge.reader);
    }
    readyFamilies_.erase({families_[family].volume, family});
    for (int reader : afterLoop)
      release(reader);
    return group;
  }

  /// Each unit has joined the first loop that it could. This moves some from each sequential loop
  /// of a family to the next, so that the least is saved between the two.
  void balanceSweeps(std::vector<Group> &groups) {
    std::vector<size_t> groupOf(nodes_.size());
    for (size_t at = 0; at < groups.size(); ++at)
      for (int i : groups[at].members)
        groupOf[i] = at;
    std::unordered_map<int, size_t> lastSweeps;
    for (size_t at = 0; at < groups.size(); ++at) {
      if (groups[at].sequence == none)
        continue;
      const auto [last, isFirst] = lastSweeps.try_emplace(groups[at].family, at);
      if (isFirst)
        continue;
      const size_t before = std::exchange(last->second, at);
      const std::vector<bool> stays = cutBetween(groups[before].members, before, at, groupOf);
      std::vector<int> kept;
      for (size_t place = 0; int i : groups[before].members) {
        (stays[place] ? kept : groups[at].members).push_back(i);
        groupOf[i] = stays[place++] ? before : at;
      }
      groups[before].members = std::move(kept);
      std::ranges::sort(groups[at].members);
    }
  }

  /// Whether each member of the group `early` should stay there, or go to the group `late`.
  std::vector<bool> cutBetween(const std::vector<int> &members, size_t early, size_t late,
                               const std::vector<size_t> &groupOf) const {
    // The last piece stands for all that is in the later group already.
    const int later = static_cast<int>(members.size());
    std::unordered_map<int, int> pieces;
    for (int i : members)
      pieces.emplace(i, pieces.size());
    Cut cut(later + 1);
    cut.keepLate(later);
    std::set<int> written;
    for (int i : members) {
      if (units_[i].sequence != none)
        cut.keepEarly(pieces.at(i));
      for (const Edge &edge : nodes_[i].readers) {
        const size_t group = groupOf[edge.reader];
        if (group == early)
          cut.order(pieces.at(i), pieces.at(edge.reader));
        else if (group < late || (group == late && !sharesLoop(i, edge)))
          cut.keepEarly(pieces.at(i));
        written.insert(edge.write->array);
      }
    }
    for (int array : written) {
      std::vector<int> users;
      for (auto [user, use] : users_.at(array))
        if (groupOf[user] == early || groupOf[user] == late)
          users.push_back(groupOf[user] == early ? pieces.at(user) : later);
      // What a third loop uses is saved anyway.
      if (users.size() == users_.at(array).size())
        cut.join(users, sizeOf(array));
    }
    return cut.solve();
  }

  const Steps &program_;
  ScheduleOptions options_;
  /// Whether a loop further out is long enough for lanes.
  bool hasLanes_;
  /// Whether this is in the body of a sequential loop, and no loop round it is long enough for
  /// lanes.
  bool isLoneStep_;
  std::vector<Unit> units_;
  std::vector<Node> nodes_;
  /// For each array, the units that access it and their accesses.
  std::unordered_map<int, std::vector<std::pair<int, const Use *>>> users_;
  std::vector<Family> families_;
  /// Trying out a seed's axes takes time linear in the level, so only the largest seeds do it.
  int trialsLeft_ = 16;
  std::set<int> readyScalars_;
  std::set<std::pair<double, int>> readyFamilies_;
};

/// Recurses on the depth of the nest, which is at most the rank of a step's grid.
void scheduleBody(const Steps &program, const ScheduleOptions &options,
                  const std::vector<int> &steps, int loop, int64_t outerExtent,
                  Schedule &schedule) {
  Level level(program, formUnits(program, schedule, steps), options, outerExtent,
              schedule.loops[loop].sequence != none);
  for (const Level::Group &group : level.group()) {
    if (group.family == none) {
      schedule.loops[loop].body.push_back({false, level.unit(group.members[0]).steps[0]});
      continue;
    }
    const int inner = static_cast<int>(schedule.loops.size());
    const Extent extent = level.wayOf(group.members[0]).extent;
    schedule.loops[loop].body.push_back({true, inner});
    schedule.loops.push_back({extent, group.sequence, {}});
    std::vector<int> inside;
    for (int i : group.members)
      for (size_t place = 0; int step : level.unit(i).steps) {
        schedule.paths[step].push_back({inner, level.wayOf(i).axes[place++]});
        inside.push_back(step);
      }
    const int64_t own = group.sequence == none ? program.typicalOf(extent) : 1;
    scheduleBody(program, options, inside, inner, std::max(outerExtent, own), schedule);
  }
}

} // namespace

Schedule scheduleSteps(const Steps &program, const ScheduleOptions &options) {
  Schedule schedule{{{}}, {}};
  schedule.paths.resize(program.steps.size());
  std::vector<int> all(program.steps.size());
  std::iota(all.begin(), all.end(), 0);
  scheduleBody(program, options, all, 0, 1, schedule);
  return schedule;
}

} // namespace ppl::loop
