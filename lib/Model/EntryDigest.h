#pragma once

#include "Tensor/Graph/Node.h"
#include "Tensor/Random/Streams.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>

namespace ppl::detail {

/// What digestOf() gives, for a tensor whose elements come a few at a time.
struct EntryDigest {
  explicit EntryDigest(const std::vector<int64_t> &shape) {
    for (int64_t size : shape)
      hash = mix(hash, size);
  }

  /// Takes the next elements, from a tensor that has values.
  void add(const Tensor &part, int64_t first, int64_t count) {
    const Node &node = *rawNode(part);
    for (int64_t i = first; i < first + count; ++i) {
      // Adding 0 turns -0 into 0.
      const double number = node.asReal(i) + 0.0;
      hash = mix(hash, std::isnan(number) ? 1 : std::bit_cast<uint64_t>(number));
    }
  }
  std::string str() const { return fmt::format("{:016x}", hash); }

  uint64_t hash = 0;
};

} // namespace ppl::detail
