#pragma once

// What a model declares, and the words for it.

#include "Dialect/PPL/IR/Statements.h"
#include "Report/Text.h"
#include "ppl/JIT/Program.h"

#include <map>

namespace ppl::run {

struct Outline {
  struct Entry {
    std::string key;
    ir::DataType type;
  };

  /// With `data`, every size is fixed.
  static Outline of(const Program &program, const Data *data = nullptr);

  bool reads(const std::string &key) const;
  /// A shape of one step of a site, with the axes of all its steps in front.
  Shape withSteps(const ir::Site &site, const Shape &shape) const;

  std::string name;
  /// In the model's order. Their tensors are abstract, and hold how each was computed.
  std::vector<ir::Site> sites;
  /// For each site in a scan, the lengths of the scans round it. Those count among its plates too.
  std::map<std::string, Shape> steps;
  /// What each carry and each result of a scan comes from.
  std::unordered_map<const detail::Node *, std::pair<Tensor, std::vector<Tensor>>> sources;
  /// Each plate once, in the order of first use.
  std::vector<ir::PlateFrame> plates;
  /// Each key that the model reads, once.
  std::vector<Entry> data;
};

inline bool isLatent(const ir::Site &site) {
  return site.kind == ir::Site::Kind::Sample && site.isFree();
}
/// A deterministic site counts if a condition has replaced its value.
inline bool isObserved(const ir::Site &site) {
  return site.observed || (site.kind == ir::Site::Kind::Deterministic && site.given.defined());
}

/// "Normal" or "Folded(StudentT)", without the wrappers that change only a shape, mask or support.
std::string familyName(const Distribution &distribution);
/// "8" or, for an open size, where it comes from: "N", "size(X, 0)" or "?".
std::string sizeName(const Size &size);
/// The key, if the tensor is an entry of the data in some dtype.
std::optional<std::string> keyOf(const Tensor &tensor);
using detail::printable;

} // namespace ppl::run
