#include "Tensor/Graph/Recording.h"

#include "Tensor/Graph/Primitive.h"
#include "Tensor/Graph/Walks.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace ppl::detail {

static uint32_t nextRecordingId() {
  static std::atomic<uint32_t> last = 0;
  return ++last;
}

/// The axes that a primitive names mean nothing for an operand of another rank.
static void checkRanks(const Node &node) {
  if (node.op->kind == OpKind::Elementwise)
    return;
  for (const Tensor &operand : node.operands)
    if (int64_t rank = rawNode(operand)->shape.rank(); operand.rank() != rank)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("the model holds a tensor that was computed from data of rank {}, "
                              "but the shape is now {}",
                              rank, operand.shape().str()),
                  node.location);
}

Recording::Recording(const std::map<std::string, Tensor> &data, Captured captured,
                     const std::map<std::string, Tensor> &first)
    : outer_(active_), id_(nextRecordingId()), captured_(captured),
      given_(data.begin(), data.end()) {
  given_.insert(first.begin(), first.end());
  std::map<std::string, Tensor> values;
  for (const auto &[key, tensor] : data)
    values[key] = valueOf(tensor);
  active_ = this;
  for (const auto &[key, value] : values)
    entries_[key] = makeDataLeaf(key, value);
}

Recording::~Recording() { active_ = outer_; }

Recording::Pause::Pause(Recording *resumed) : paused_(std::exchange(active_, resumed)) {}

Recording::Pause::~Pause() { active_ = paused_; }

bool Recording::wasGiven(const std::string &key, const Tensor &tensor) const {
  auto [begin, end] = given_.equal_range(key);
  return std::any_of(begin, end,
                     [&](const auto &entry) { return rawNode(entry.second) == rawNode(tensor); }) ||
         (newData && newData->wasFitted(key, tensor));
}

Tensor Recording::standIn(const std::string &key, std::optional<DType> dtype,
                          const std::optional<std::vector<int64_t>> &sizes) {
  if (const auto known = entries_.find(key); known != entries_.end())
    return known->second;
  const Tensor value = newData ? newData->standIn(key, dtype, sizes) : Tensor();
  return value.defined() ? entries_[key] = makeDataLeaf(key, value) : value;
}

void Recording::assume(const Tensor &tensor, Location location) {
  const Tensor &current = resolved(tensor);
  if ((rawNode(current)->dependence & OnData) && assumed_.insert(rawNode(current)).second)
    assumptions_.push_back({current, location.known() ? location : LocationScope::current()});
}

void Recording::repeatAtBind(Check check) {
  if (const Node &holds = nodeOf(check.holds); !(holds.dependence & OnData) || !holds.hasValue())
    return;
  check.holds = resolved(check.holds);
  check.value = resolved(check.value);
  check.location = LocationScope::current();
  checks_.push_back(std::move(check));
}

void Recording::keepWhatStays(const Tensor &earlier,
                              const std::function<bool(const Node &)> &isSettled) {
  const Pause pause;
  for (const Tensor &tensor : topologicalOrder({&earlier, 1}, isSettled))
    if (Tensor value = newData->kept(tensor); value.defined())
      resolved_.try_emplace(rawNode(tensor), tensor, std::move(value));
}

const Tensor &Recording::resolve(const Tensor &earlier) {
  auto isSettled = [&](const Node &node) {
    return !(node.dependence & OnData) || node.recording == id_ || resolved_.contains(&node);
  };
  if (newData && !isSettled(*rawNode(earlier)))
    keepWhatStays(earlier, isSettled);
  if (!isSettled(*rawNode(earlier)))
    for (const Tensor &tensor : topologicalOrder({&earlier, 1}, isSettled)) {
      const Node &node = *rawNode(tensor);
      // The operands are all settled by now.
      std::vector<Tensor> operands;
      for (const Tensor &operand : node.operands)
        operands.push_back(resolved(operand));
      checkRanks(node);
      Tensor current = operands.empty() ? resolveLeaf(tensor) : reapply(node, std::move(operands));
      resolved_.try_emplace(&node, tensor, std::move(current));
    }
  return resolved_.at(rawNode(earlier)).second;
}

Tensor Recording::resolveLeaf(const Tensor &leaf) {
  const Node &node = *rawNode(leaf);
  Tensor value;
  {
    Pause pause;
    value = valueOf(leaf);
  }
  if (captured_ == Captured::Constant)
    return value;
  if (node.op == Op::Recipe)
    return resolved((*node.recipe)());

  if (captured_ == Captured::Replaced && newData) {
    // Only the rows of a stand-in differ from those of what the model holds.
    std::optional<std::vector<int64_t>> sizes;
    if (node.op == Op::Data && !(sizes = rawNode(value)->shape.peek())->empty())
      sizes->front() = Size::unknown;
    standIn(node.key, {}, sizes);
  }
  auto entry = entries_.find(node.key);
  if (entry == entries_.end()) {
    if (captured_ == Captured::Replaced)
      throw Error(ErrorKind::MissingKey, fmt::format("the data has no key '{}'", node.key));
    // Only the size of a foreign entry is at hand, so there is nothing that bind could replace.
    if (node.op == Op::DataSize)
      return value;
    entry = entries_.emplace(node.key, makeDataLeaf(node.key, value, node.labels)).first;
  }

  Tensor current = entry->second;
  if (node.op == Op::DataSize) {
    if (current.rank() != node.attributes[1])
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("the model holds a size of '{}' that was read when it had {} axes, "
                              "but its shape is now {}",
                              node.key, node.attributes[1], current.shape().str()));
    current = current.size(node.attributes[0]);
  }
  if (captured_ == Captured::MustAgree && !sameValue(current, value))
    throw Error(ErrorKind::BadData,
                fmt::format("the model holds a tensor that was read as '{}' from other data than "
                            "that given now; wrap it in constant() to keep it, or compile with "
                            "its own data and bind the new",
                            node.key));
  return current;
}

} // namespace ppl::detail
