#include "Dialect/Loop/Transforms/Units.h"

#include <algorithm>

namespace ppl::loop {

namespace {

constexpr int none = Access::none;

/// Shows each access of a step, and whether it writes.
template <class Visit>
void forEachAccess(const Step &step, Visit visit) {
  for (const Access &read : step.reads)
    visit(read, false);
  for (const Access &write : step.writes())
    visit(write, true);
}

std::vector<int> freeAxes(const Steps &program, const Schedule &schedule, int step) {
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(program.steps[step].extents); ++axis)
    if (std::ranges::count(schedule.paths[step], axis, &Schedule::Binding::axis) == 0)
      axes.push_back(axis);
  return axes;
}

/// Follows an axis of a sequence's first step through all the arrays that the sequence writes.
/// Returns the axis of each step, or nothing if two elements along it meet.
std::optional<std::vector<int>> followAxis(const Steps &program, const std::vector<int> &steps,
                                           int first) {
  std::unordered_map<int, std::vector<std::pair<int, const Access *>>> users;
  for (int step : steps)
    for (const Access &write : program.steps[step].writes())
      users.try_emplace(write.array);
  for (int i = 0; i < std::ssize(steps); ++i)
    forEachAccess(program.steps[steps[i]], [&](const Access &access, bool) {
      if (const auto found = users.find(access.array); found != users.end())
        found->second.emplace_back(i, &access);
    });

  std::vector<int> axes(steps.size(), none), pending{0};
  axes[0] = first;
  bool mixes = false;
  auto cross = [&](const Access &access, int from) {
    const auto array = users.extract(access.array);
    if (array.empty())
      return;
    const int walked = access.walks[from];
    for (auto [user, use] : array.mapped()) {
      const auto axis =
          static_cast<int>(std::ranges::find(use->walks, walked) - use->walks.begin());
      mixes |= walked == none || axis == std::ssize(use->walks) ||
               axis < std::ssize(program.steps[steps[user]].sequences) ||
               (axes[user] != none && axes[user] != axis);
      if (std::exchange(axes[user], axis) == none)
        pending.push_back(user);
    }
  };
  while (!mixes && !pending.empty()) {
    const int i = pending.back();
    pending.pop_back();
    forEachAccess(program.steps[steps[i]], [&](const Access &access, bool) {
      if (!mixes)
        cross(access, axes[i]);
    });
  }
  return mixes || std::ranges::count(axes, none) > 0 ? std::nullopt : std::optional(axes);
}

void complete(Unit &unit, const Steps &program, const Schedule &schedule) {
  const Step &first = program.steps[unit.steps[0]];
  for (int axis : freeAxes(program, schedule, unit.steps[0])) {
    std::optional<std::vector<int>> axes;
    if (unit.sequence == none || unit.ways.empty())
      axes.emplace(unit.steps.size(), axis);
    else if (axis >= std::ssize(first.sequences))
      axes = followAxis(program, unit.steps, axis);
    if (axes)
      unit.ways.push_back({first.extents[axis], std::move(*axes)});
  }
  for (size_t i = 0; i < unit.steps.size(); ++i) {
    const Step &step = program.steps[unit.steps[i]];
    double points = 1;
    for (int axis : freeAxes(program, schedule, unit.steps[i]))
      points *= static_cast<double>(program.typicalOf(step.extents[axis]));
    unit.volume += points;
    forEachAccess(step, [&](const Access &access, bool writes) {
      Unit::Use &use = unit.uses.emplace_back(access.array, writes);
      for (const Unit::Way &way : unit.ways)
        use.walks.push_back(access.walks[way.axes[i]]);
      // A loop waits for the first value of a carry even if no step reads that, as of its
      // condition.
      if (const Array &array = program.arrays[access.array];
          writes && unit.sequence != none && !array.combine && array.writers[0] < unit.steps[0])
        unit.uses.push_back({access.array, false, use.walks});
    });
  }
}

} // namespace

std::vector<Unit> formUnits(const Steps &program, const Schedule &schedule,
                            const std::vector<int> &steps) {
  std::vector<Unit> units;
  for (int step : steps) {
    const std::vector<int> axes = freeAxes(program, schedule, step);
    const std::vector<int> &sequences = program.steps[step].sequences;
    const int sequence =
        !axes.empty() && axes[0] < std::ssize(sequences) ? sequences[axes[0]] : none;
    if (sequence == none || units.empty() || units.back().sequence != sequence)
      units.push_back({.sequence = sequence});
    units.back().steps.push_back(step);
  }
  for (Unit &unit : units)
    complete(unit, program, schedule);
  return units;
}

} // namespace ppl::loop
