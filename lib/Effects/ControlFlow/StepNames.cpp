#include "Effects/ControlFlow/StepNames.h"

#include "Effects/ControlFlow/ScanRecorder.h"
#include "ppl/Tensor/Shaping.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

namespace ppl::detail {

std::string indexedName(const std::string &name, std::span<const int64_t> steps) {
  return fmt::format("{}[{}]", name, fmt::join(steps, ","));
}

std::string_view plainName(std::string_view name) {
  return name.ends_with(']') ? name.substr(0, name.rfind('[')) : name;
}

std::string plainName(const Message &node) {
  return node.steps.empty() || hasAbstractSteps(node) ? node.name
                                                      : std::string(plainName(node.name));
}

bool hasAbstractSteps(const Message &site) {
  return std::ranges::any_of(site.steps, &Tensor::isAbstract);
}

Shape scanLengths(const Message &site) {
  Shape lengths;
  for (const Messenger *messenger : Stack::current().messengers)
    if (const auto *scan = dynamic_cast<const StepMessenger *>(messenger))
      lengths.append(scan->length());
  return lengths.last(static_cast<int64_t>(site.steps.size()));
}

std::string tracedName(const Message &site) {
  if (site.steps.empty() || hasAbstractSteps(site))
    return site.name;
  std::vector<int64_t> steps;
  steps.reserve(site.steps.size());
  for (const Tensor &step : site.steps)
    steps.push_back(step.item<int64_t>());
  return indexedName(site.name, steps);
}

Tensor stackSteps(const std::string &name, std::span<const int64_t> lengths,
                  const std::function<Tensor(const std::string &)> &valueOf) {
  std::vector<Tensor> parts;
  std::vector<int64_t> steps(lengths.size());
  while (steps.front() < lengths.front()) {
    parts.push_back(valueOf(indexedName(name, steps)));
    size_t axis = steps.size() - 1;
    for (; ++steps[axis] == lengths[axis] && axis > 0; --axis)
      steps[axis] = 0;
  }
  const Tensor flat = broadcastAndStack(std::move(parts));
  return reshape(flat, Shape(lengths) + flat.shape().last(flat.rank() - 1));
}

Data stackSites(const Trace &trace, const std::function<Tensor(const Message &)> &valueOf) {
  Data steps;
  std::vector<std::string> names;
  std::unordered_map<std::string, std::vector<int64_t>> lengths;
  for (const Message &node : trace) {
    Tensor value = valueOf(node);
    if (!value.defined())
      continue;
    steps.set(node.name, overSteps(node, value));
    auto [entry, isNew] = lengths.try_emplace(plainName(node));
    if (isNew)
      names.push_back(entry->first);
    entry->second.clear();
    for (const Tensor &step : isLooped(node) ? std::vector<Tensor>() : node.steps)
      entry->second.push_back(step.item<int64_t>() + 1);
  }
  Data stacked;
  auto stepValue = [&](const std::string &name) { return steps.given(name); };
  for (const std::string &name : names)
    stacked.set(name, lengths[name].empty() ? stepValue(name)
                                            : stackSteps(name, lengths[name], stepValue));
  return stacked;
}

Tensor broadcastAndStack(std::vector<Tensor> parts) {
  Shape shape;
  for (const Tensor &part : parts)
    shape = broadcastShapes(shape, part.shape());
  for (Tensor &part : parts)
    part = expand(part, shape);
  return stack(parts);
}

} // namespace ppl::detail
