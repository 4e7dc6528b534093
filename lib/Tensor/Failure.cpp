#include "Tensor/Failure.h"

#include "Tensor/Graph/Node.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Tensor/Elementwise.h"
#include "ppl/Tensor/Shaping.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <sstream>
#include <utility>

namespace ppl::detail {

static std::string describeElement(const Tensor &value, int64_t position, int64_t eventRank) {
  Shape batch = value.shape().dropLast(eventRank);
  Shape event = value.shape().last(eventRank);
  Tensor element = select(reshape(value, Shape{batch.numel()} + event), 0, position);

  std::ostringstream text;
  constexpr int64_t longestShown = 16;
  if (event.numel().peek() <= longestShown)
    text << element;
  else
    text << "an array of shape " << event << " that is not";
  if (batch.empty())
    return "it is " + text.str();
  std::vector<int64_t> index = batch.peek();
  for (auto size = index.rbegin(); size != index.rend(); ++size)
    *size = std::exchange(position, position / *size) % *size;
  return fmt::format("element [{}] is {}", fmt::join(index, ", "), text.str());
}

std::optional<std::string> describeFailure(const Tensor &holds, const Tensor &value,
                                           int64_t eventRank) {
  const Node &node = nodeOf(holds);
  if (!node.hasValue() || std::all_of(node.integers(), node.integers() + node.count,
                                      [](int64_t element) { return element != 0; }))
    return std::nullopt;
  if (value.isAbstract())
    return "it is not";

  Tensor flags = valueOf(holds);
  Tensor numbers = valueOf(value);
  Recording::Pause pause;
  Shape own = numbers.shape().dropLast(eventRank);
  Shape batch = broadcastShapes(flags.shape(), own);
  // The position in the value itself, which is what the user can look up.
  Tensor positions = expand(reshape(arange(own.numel()), own), batch);
  flags = expand(flags, batch);
  const int64_t *first = nodeOf(flags).integers();
  const int64_t *last = first + nodeOf(flags).count;
  const int64_t *failed = std::find(first, last, 0);
  if (failed == last)
    return std::nullopt;
  return describeElement(numbers, nodeOf(positions).integers()[failed - first], eventRank);
}

Tensor isValidIndex(const Tensor &index, const Size &size) {
  Tensor valid = index >= 0 && index < Tensor(size);
  return index.dtype() == DType::Real ? valid && floor(index) == index : valid;
}

std::string indexRequirement(int64_t size) {
  if (size == Size::unknown)
    return "an index must be a whole number from 0 to below the size of its axis";
  if (size == 0)
    return "an axis of size 0 takes no index";
  return fmt::format("an index into an axis of size {} must be a whole number from 0 to {}", size,
                     size - 1);
}

std::string hintAtCountingFromOne(const Tensor &index, int64_t size) {
  const Node &node = nodeOf(index);
  bool hasOne = false, hasSize = false;
  for (int64_t i = 0; i < node.count; ++i) {
    const double position = node.asReal(i);
    if (position < 1 || position > static_cast<double>(size))
      return "";
    hasOne |= position == 1;
    hasSize |= position == static_cast<double>(size);
  }
  if (!hasOne || !hasSize)
    return "";
  return "; the least is 1, so if these count from 1, as in R and Stan, subtract 1";
}

void checkIndex(const Tensor &index, int64_t size) {
  Deferral now(false);
  Tensor numbers = valueOf(index);
  Tensor valid = numbers >= 0 && numbers < size && floor(numbers) == numbers;
  if (auto failure = describeFailure(valid, numbers))
    throw Error(ErrorKind::BadIndex, fmt::format("{}, but {}{}", indexRequirement(size), *failure,
                                                 hintAtCountingFromOne(numbers, size)));
}

/// The Levenshtein distance, ignoring case.
static size_t editDistance(const std::string &a, const std::string &b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (unsigned char x : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      bool differs = std::tolower(x) != std::tolower(static_cast<unsigned char>(b[j]));
      diagonal =
          std::exchange(row[j + 1], std::min({diagonal + differs, row[j] + 1, row[j + 1] + 1}));
    }
  }
  return row.back();
}

std::string suggestNearest(const std::string &name, std::span<const std::string> candidates) {
  if (candidates.empty())
    return "";
  auto distance = [&](const std::string &candidate) { return editDistance(name, candidate); };
  return fmt::format("; did you mean '{}'?", *std::ranges::min_element(candidates, {}, distance));
}

} // namespace ppl::detail
