#include "Dialect/PPL/Transforms/Shards/RowEntries.h"

#include "Dialect/PPL/IR/Interpreter.h"
#include "Dialect/PPL/Transforms/SiteDensity.h"
#include "Tensor/Failure.h"
#include "Tensor/Graph/WithoutViews.h"
#include "Tensor/SizeObserver.h"

#include "llvm/ADT/EquivalenceClasses.h"

#include <fmt/core.h>

namespace ppl::ir {

using core::Op;
using core::underViews;

namespace {

/// Puts the sizes that must agree into classes.
class SizeClasses : public ModelVisitor, core::SizeObserver {
public:
  SizeClasses(const std::string &plate, const Data &sample) : plate_(plate), sample_(sample) {}

  Tensor data(const std::string &key, const DataType &type) override {
    entries_.others.insert(key);
    return ModelVisitor::data(key, withKnownRank(key, type, sample_));
  }

  Tensor site(const Site &site) override {
    for (const PlateFrame &frame : site.plates) {
      names_.push_back(frame.name);
      if (frame.name != plate_)
        continue;
      location_ = frame.location;
      if (!frame.dim)
        refuse("it is a sequential loop, and has no axis");
      if (!numberOf(frame.size))
        refuse("its size is not that of an axis of the data, as it must be for each share to have "
               "its own. A plate with a subsample cannot be sharded");
      agree(frame.size, size_.value_or(frame.size));
      size_ = frame.size;
    }
    // The density pairs the value with the parameters.
    std::vector<Tensor> roots = site.masks;
    llvm::append_range(roots, site.scales);
    roots.push_back(site.kind == Site::Kind::Sample ? expandSite(site).terms : site.own);
    notePicks(roots);
    return site.result;
  }

  std::vector<Tensor> exitScan(const Scan &scan) override {
    notePicks(scan.outputs);
    for (const core::Carry &carry : scan.loop.carries)
      notePicks(std::array{carry.init, carry.next});
    return scan.results;
  }

  core::RowEntries result() && {
    if (!size_)
      throw Error(ErrorKind::BadPlate, fmt::format("the model has no plate '{}'{}", plate_,
                                                   core::suggestNearest(plate_, names_)));
    const int rows = numberOf(*size_).value();
    for (const auto &[positions, axis] : picks_)
      if (const std::optional<int> own = numberOf(positions);
          own && classes_.isEquivalent(*own, rows) && axis.isSymbolic())
        agree(positions, axis);
    for (const auto &[size, number] : numbers_) {
      const auto &[key, axis] = size;
      if (!classes_.isEquivalent(number, rows))
        continue;
      if (const auto fixed = fixedAt_.find(number); fixed != fixedAt_.end()) {
        location_ = fixed->second;
        refuse("its rows are paired here with an axis of a fixed size");
      }
      entries_.others.erase(key);
      if (axis == scalar)
        entries_.counts.insert(key);
      else if (!entries_.axes.emplace(key, axis).second)
        refuse(fmt::format("'{}' has its rows along two axes", key));
    }
    if (entries_.axes.empty())
      refuse("no entry of the data has an element for each of its rows");
    return std::move(entries_);
  }

private:
  /// In place of an axis, for an entry that is itself a size.
  static constexpr int64_t scalar = -1;

  [[noreturn]] void refuse(const std::string &cause) const {
    refusePlate(plate_, cause, location_);
  }

  /// No shape rule ties x to the plate in x[indices], but such an x is meant to have its rows.
  void notePicks(std::span<const Tensor> roots) {
    for (const Tensor &x : core::topologicalOrder(
             roots, [&](const core::Node &node) { return seen_.contains(&node); })) {
      const core::Node &node = *core::rawNode(x);
      seen_.emplace(&node, x);
      if (picksInOrder(node))
        picks_.emplace_back(underViews(node.operands[1]).shape[0],
                            node.operands[0].size(node.attributes[0]));
    }
  }

  /// Nothing for a size that is fixed or computed.
  std::optional<int> numberOf(const Size &size) {
    const Tensor origin = size;
    const core::Node &node = underViews(origin);
    if (node.op != Op::DataSize && node.op != Op::Data)
      return std::nullopt;
    const int64_t axis = node.op == Op::Data ? scalar : node.attributes[0];
    return numbers_.try_emplace({node.key, axis}, numbers_.size()).first->second;
  }

  void agree(const Size &a, const Size &b) override {
    const std::optional<int> first = numberOf(a), second = numberOf(b);
    if (first && second)
      classes_.unionSets(*first, *second);
    else if (const Size &other = first ? b : a;
             (first || second) && !other.isSymbolic() && other.peek() != 1)
      fixedAt_.try_emplace(first ? *first : *second, core::LocationScope::current());
  }
  void order(const Size &, const Size &) override {}

  const std::string &plate_;
  const Data &sample_;
  core::RowEntries entries_;
  std::vector<std::string> names_;
  std::optional<Size> size_;
  Location location_;
  /// By key and axis.
  std::map<std::pair<std::string, int64_t>, int> numbers_;
  llvm::EquivalenceClasses<int> classes_;
  std::map<int, Location> fixedAt_;
  /// The sizes of the positions, and of the axis that they pick from.
  std::vector<std::pair<Size, Size>> picks_;
  std::unordered_map<const core::Node *, Tensor> seen_;
};

} // namespace

core::RowEntries findRowEntries(mlir::Operation *model, const std::string &plate,
                                const Data &sample) {
  SizeClasses classes(plate, sample);
  interpret(model, classes);
  return std::move(classes).result();
}

void refusePlate(const std::string &plate, std::string_view cause, Location location) {
  throw Error(ErrorKind::BadPlate,
              fmt::format("the plate '{}' cannot be sharded: {}", plate, cause), location);
}

bool picksInOrder(const core::Node &node) {
  return node.op == Op::Gather && underViews(node.operands[1]).op == Op::Iota;
}

DataType withKnownRank(const std::string &key, DataType type, const Data &sample) {
  if (!type.sizes && sample.contains(key))
    type.sizes.emplace(sample.given(key).rank(), Size::unknown);
  return type;
}

} // namespace ppl::ir
