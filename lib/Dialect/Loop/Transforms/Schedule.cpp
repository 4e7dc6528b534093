#include "Dialect/Loop/Transforms/Schedule.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <unordered_set>

namespace ppl::loop {

namespace {

constexpr int none = Access::none;

/// Groups the steps of one loop body into the loops of the next level. Within this class a step is
/// numbered by its position in that body.
class Level {
public:
  /// Either steps that share a loop, each with its axis, or one step that needs none.
  struct Group {
    bool isLoop;
    std::vector<std::pair<int, int>> members;
  };

  Level(const Steps &program, const Schedule &schedule, std::vector<int> members)
      : program_(program), members_(std::move(members)), nodes_(members_.size()) {
    std::unordered_map<int, std::vector<int>> writers;
    for (int i = 0; i < std::ssize(members_); ++i) {
      Node &node = nodes_[i];
      for (int axis = 0; axis < std::ssize(step(i).extents); ++axis)
        if (std::ranges::count(schedule.paths[members_[i]], axis, &Schedule::Binding::axis) == 0) {
          node.freeAxes.push_back(axis);
          node.volume *= static_cast<double>(program.typicalOf(step(i).extents[axis]));
        }
      for (const Access &read : step(i).reads) {
        users_[read.array].emplace_back(i, &read);
        for (int writer : writers[read.array]) {
          nodes_[writer].readers.emplace_back(i, &read);
          ++node.waiting;
        }
      }
      for (const Access &write : step(i).writes()) {
        users_[write.array].emplace_back(i, &write);
        writers[write.array].push_back(i);
      }
    }
  }

  std::vector<Group> group(bool fuse) {
    formFamilies(fuse);
    for (int i = 0; i < std::ssize(nodes_); ++i)
      if (nodes_[i].waiting == 0)
        markReady(i);
    std::vector<Group> groups;
    for (;;) {
      for (; !readyScalars_.empty(); readyScalars_.erase(readyScalars_.begin())) {
        int scalar = *readyScalars_.begin();
        groups.push_back({false, {{members_[scalar], none}}});
        for (auto [reader, read] : nodes_[scalar].readers)
          release(reader);
      }
      if (readyFamilies_.empty())
        return groups;
      groups.push_back(takeLoop(readyFamilies_.begin()->second));
    }
  }

private:
  struct Node {
    std::vector<int> freeAxes;
    double volume = 1;
    std::vector<std::pair<int, const Access *>> readers;
    int waiting = 0;
    int family = none;
    int axis = none;
  };
  struct Family {
    double volume;
    std::set<int> ready;
  };

  const Step &step(int i) const { return program_.steps[members_[i]]; }

  /// Whether a reader finds the element that it needs finished in the writer's own iteration.
  bool sharesLoop(int writer, int reader, const Access &read) const {
    if (nodes_[writer].family == none || nodes_[writer].family != nodes_[reader].family)
      return false;
    int walked = step(writer).write.walks[nodes_[writer].axis];
    return walked != none && walked == read.walks[nodes_[reader].axis];
  }

  /// Puts the seed, and every free step that its axis leads to, into a family.
  std::vector<int> spread(int seed, int axis, int family) {
    std::vector<int> reached;
    std::unordered_set<int> crossed;
    auto join = [&](int i, int ownAxis) {
      nodes_[i].family = family;
      nodes_[i].axis = ownAxis;
      reached.push_back(i);
    };
    auto cross = [&](const Access &access, int from) {
      int walked = access.walks[from];
      if (walked == none || !crossed.insert(access.array).second)
        return;
      for (auto [user, use] : users_.at(access.array))
        for (int candidate : nodes_[user].freeAxes)
          if (nodes_[user].family == none && use->walks[candidate] == walked)
            join(user, candidate);
    };
    join(seed, axis);
    for (size_t next = 0; next < reached.size();
         ++next) { // NOLINT(modernize-loop-convert): it grows.
      int i = reached[next];
      cross(step(i).write, nodes_[i].axis);
      for (const Access &read : step(i).reads)
        cross(read, nodes_[i].axis);
    }
    return reached;
  }

  /// The work in the largest single loop that a family could form.
  double largestLoop(int family) const {
    std::vector<size_t> stages(nodes_.size(), 0);
    std::vector<double> work(nodes_.size() + 1, 0);
    for (int i = 0; i < std::ssize(nodes_); ++i) {
      bool inside = nodes_[i].family == family;
      work[stages[i]] += inside ? nodes_[i].volume : 0;
      for (auto [reader, read] : nodes_[i].readers)
        stages[reader] =
            std::max(stages[reader], stages[i] + (inside && !sharesLoop(i, reader, *read)));
    }
    return std::ranges::max(work);
  }

  /// Picks the seed's outermost axis, unless another lets clearly more work share one loop.
  int chooseAxis(int seed, int family) {
    const std::vector<int> &axes = nodes_[seed].freeAxes;
    if (axes.size() == 1 || trialsLeft_ == 0)
      return axes.front();
    --trialsLeft_;
    int best = axes.front();
    double mostWork = 0;
    for (int axis : axes) {
      std::vector<int> reached = spread(seed, axis, family);
      if (double work = largestLoop(family); work > mostWork + std::floor(mostWork / 8)) {
        best = axis;
        mostWork = work;
      }
      for (int i : reached)
        nodes_[i].family = none;
    }
    return best;
  }

  void formFamilies(bool fuse) {
    std::vector<int> seeds(nodes_.size());
    std::iota(seeds.begin(), seeds.end(), 0);
    std::ranges::sort(seeds, {}, [&](int i) { return std::pair(-nodes_[i].volume, i); });
    for (int seed : seeds) {
      if (nodes_[seed].family != none || nodes_[seed].freeAxes.empty())
        continue;
      int family = static_cast<int>(families_.size());
      families_.push_back({nodes_[seed].volume, {}});
      if (fuse) {
        spread(seed, chooseAxis(seed, family), family);
      } else {
        nodes_[seed].family = family;
        nodes_[seed].axis = nodes_[seed].freeAxes.front();
      }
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
    Group group{true, {}};
    std::vector<int> afterLoop;
    for (std::set<int> &ready = families_[family].ready; !ready.empty();) {
      int i = ready.extract(ready.begin()).value();
      group.members.emplace_back(members_[i], nodes_[i].axis);
      for (auto [reader, read] : nodes_[i].readers)
        if (sharesLoop(i, reader, *read))
          release(reader);
        else
          afterLoop.push_back(reader);
    }
    readyFamilies_.erase({families_[family].volume, family});
    for (int reader : afterLoop)
      release(reader);
    return group;
  }

  const Steps &program_;
  std::vector<int> members_;
  std::vector<Node> nodes_;
  /// For each array, the steps that access it and their accesses.
  std::unordered_map<int, std::vector<std::pair<int, const Access *>>> users_;
  std::vector<Family> families_;
  /// Trying out a seed's axes takes time linear in the level, so only the largest seeds do it.
  int trialsLeft_ = 16;
  std::set<int> readyScalars_;
  std::set<std::pair<double, int>> readyFamilies_;
};

/// Recurses on the depth of the nest, which is at most the rank of a tensor.
void scheduleBody(const Steps &program, bool fuse, std::vector<int> members, int loop,
                  Schedule &schedule) {
  for (const Level::Group &group : Level(program, schedule, std::move(members)).group(fuse)) {
    auto [first, firstAxis] = group.members.front();
    if (!group.isLoop) {
      schedule.loops[loop].body.push_back({false, first});
      continue;
    }
    int inner = static_cast<int>(schedule.loops.size());
    schedule.loops[loop].body.push_back({true, inner});
    schedule.loops.push_back({program.steps[first].extents[firstAxis], {}});
    std::vector<int> inside;
    for (auto [step, axis] : group.members) {
      schedule.paths[step].push_back({inner, axis});
      inside.push_back(step);
    }
    scheduleBody(program, fuse, std::move(inside), inner, schedule);
  }
}

} // namespace

Schedule scheduleSteps(const Steps &program, bool fuse) {
  Schedule schedule{{{}}, {}};
  schedule.paths.resize(program.steps.size());
  std::vector<int> all(program.steps.size());
  std::iota(all.begin(), all.end(), 0);
  scheduleBody(program, fuse, std::move(all), 0, schedule);
  return schedule;
}

} // namespace ppl::loop
