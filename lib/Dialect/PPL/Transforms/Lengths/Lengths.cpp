#include "Dialect/PPL/Transforms/Lengths/Lengths.h"

#include "Dialect/PPL/IR/Interpreter.h"
#include "Dialect/PPL/Transforms/Passes.h"
#include "Model/Abi.h"
#include "Tensor/Graph/Walks.h"
#include "Tensor/SizeObserver.h"
#include "ppl/Tensor/Elementwise.h"

#include <fmt/core.h>

#include <unordered_set>

namespace ppl::ir {

using namespace ppl::detail;

namespace {

/// Code is tuned for at least this length, since a sample is often smaller than later data.
constexpr int64_t leastTypicalLength = 256;
/// A size that takes more terms, or more factors in one, counts as a length of its own.
constexpr size_t largestPolynomial = 8;

bool isSmall(const Extent &extent) {
  return extent.terms().size() <= largestPolynomial &&
         std::ranges::all_of(extent.terms(), [](const auto &term) {
           return term.first.size() <= largestPolynomial;
         });
}

std::string here() {
  const Location location = LocationScope::current();
  return location.known() ? " at " + location.str() : "";
}

} // namespace

class Lengths::Reader : public ModelVisitor, SizeObserver {
public:
  Reader(Lengths &lengths, const Data &sample, ModelVisitor &declarer)
      : lengths_(lengths), sample_(sample), declarer_(declarer) {}

  Tensor data(const std::string &key, const DataType &type) override {
    if (lengthSymbol(key))
      throw Error(ErrorKind::BadProgram, "the model has declared its lengths already");
    const Tensor value = conform(key, sample_[key], type);
    const std::vector<int64_t> open(value.rank(), Size::unknown);
    Tensor leaf = declarer_.data(key, {type.dtype, type.sizes.value_or(open)});
    values_[key] = value;
    Extents &axes = lengths_.entries_.emplace_back();
    for (const Size &size : leaf.shape())
      axes.push_back(extentOf(size));
    return leaf;
  }

  Size size(const Tensor &scalar) override {
    lengths_.sizes_.push_back(extentOf(scalar));
    if (Size(scalar).isSymbolic())
      order(0, scalar);
    return scalar;
  }

  void assume(const Assumption &assumption) override {
    if (assumption.value.rank() == 0 && assumption.value.dtype() == DType::Int &&
        assumption.value.isTracked())
      lengths_.fix(extentOf(assumption.value), "the model took it as a number" + here());
  }

  void enterScan(const Scan &scan) override {
    order(1, scan.loop.length);
    carries_.push_back(scan.loop.carries.size());
  }

  /// Fixes the lengths that size a recurrence's body, since a body must have static sizes.
  std::vector<Tensor> exitScan(const Scan &scan) override {
    carries_.pop_back();
    const bool isInRecurrence = std::ranges::any_of(carries_, [](size_t n) { return n > 0; });
    std::unordered_set<const Node *> inside;
    std::vector<Tensor> roots = isInRecurrence ? scan.outputs : std::vector<Tensor>();
    for (const Carry &carry : scan.loop.carries) {
      inside.insert(rawNode(carry.previous));
      roots.push_back(carry.next);
    }
    const std::string reason = "it sizes what the scan" + here() + " carries from step to step";
    auto fixShape = [&](const Tensor &x) {
      for (const Size &size : x.shape())
        lengths_.fix(extentOf(size), reason);
    };
    auto isInside = [&](const Tensor &x) {
      return inside.contains(rawNode(x)) || innerResults_.contains(rawNode(x));
    };
    auto isSameInEachStep = [](const Node &node) { return !(node.dependence & OnStep); };
    for (const Tensor &x : topologicalOrder(roots, isSameInEachStep)) {
      const Node &node = *rawNode(x);
      if (!isInRecurrence && !isInside(x) && std::ranges::none_of(node.operands, isInside))
        continue;
      inside.insert(&node);
      fixShape(x);
      for (size_t i = 0; i < node.operands.size(); ++i)
        if (operandRole(node, i) == OperandRole::Size)
          lengths_.fix(extentOf(node.operands[i]), reason);
        else
          fixShape(node.operands[i]);
    }
    if (isInRecurrence)
      for (const Tensor &result : scan.results) {
        innerResults_.emplace(rawNode(result), result);
        fixShape(result);
      }
    return scan.results;
  }

private:
  void agree(const Size &a, const Size &b) override {
    const Extent x = extentOf(a);
    const Extent y = extentOf(b);
    const int64_t first = lengths_.sampleOf(x);
    const int64_t second = lengths_.sampleOf(y);
    if (first == second)
      lengths_.cancel(x - y, "it must fit another size" + here());
    else if (first == 1 || second == 1)
      lengths_.fix(first == 1 ? x : y, "a size of 1 broadcasts" + here());
  }

  void order(const Size &least, const Size &most) override {
    lengths_.margins_.push_back({extentOf(most) - extentOf(least), LocationScope::current()});
  }

  Tensor valueOfLeaf(const Tensor &leaf) const {
    const Node &node = *rawNode(leaf);
    const Tensor &entry = values_.at(node.key);
    return node.op == Op::DataSize ? Tensor(entry.size(node.attributes[0]))
                                   : cast(entry, node.dtype);
  }

  Extent newLength(const Tensor &x) {
    const Node &node = *rawNode(x);
    const std::string name =
        node.op == Op::DataSize
            ? fmt::format("the length of axis {} of '{}'", node.attributes[0], node.key)
        : node.op == Op::Data ? "'" + node.key + "'"
                              : "a size that is computed from the data" + here();
    // An entry is declared once for each element type that reads it, so its length may be known.
    const std::vector<Length> &known = lengths_.lengths_;
    if (auto same = std::ranges::find(known, name, &Length::name);
        same != known.end() && node.operands.empty())
      return Extent::symbol(static_cast<int>(same - known.begin()));
    const Tensor value =
        evaluate({&x, 1}, [&](const Tensor &leaf) { return valueOfLeaf(leaf); })[0];
    Extent own = Extent::symbol(static_cast<int>(lengths_.lengths_.size()));
    lengths_.lengths_.push_back({name, x, value.item<int64_t>(), own});
    if (lengths_.sampleOf(own) < 0)
      lengths_.fix(own, "it is negative");
    return own;
  }

  Extent extentOf(const Size &size) {
    if (!size.isSymbolic())
      return size.peek();
    const Tensor root = size;
    auto isComposed = [](const Node &node) {
      return node.op == Op::Add || node.op == Op::Sub || node.op == Op::Mul ||
             (node.op == Op::Cast && node.operands[0].dtype() == DType::Int);
    };
    auto lookUp = [&](const Tensor &x) {
      if (rawNode(x)->hasValue())
        return Extent(rawNode(x)->integers()[0]);
      if (!extents_.contains(rawNode(x)))
        extents_.try_emplace(rawNode(x), x, newLength(x));
      return extents_.at(rawNode(x)).second;
    };
    auto skip = [&](const Node &node) { return !isComposed(node) || extents_.contains(&node); };
    for (const Tensor &x : topologicalOrder({&root, 1}, skip)) {
      const Node &node = *rawNode(x);
      const Extent a = lookUp(node.operands.front());
      const Extent b = lookUp(node.operands.back());
      const Extent own = node.op == Op::Add   ? a + b
                         : node.op == Op::Sub ? a - b
                         : node.op == Op::Mul ? a * b
                                              : a;
      extents_.try_emplace(&node, x, isSmall(own) ? own : newLength(x));
    }
    return lookUp(root);
  }

  Lengths &lengths_;
  const Data &sample_;
  ModelVisitor &declarer_;
  std::map<std::string, Tensor> values_;
  /// These hold each tensor too, so that its address is not reused.
  std::unordered_map<const Node *, std::pair<Tensor, Extent>> extents_;
  std::unordered_map<const Node *, Tensor> innerResults_;
  /// The number of carries of each scan that has been entered and not yet left.
  std::vector<size_t> carries_;
};

Lengths::Lengths(mlir::Operation *model, const Data &sample, bool fixMinor,
                 ModelVisitor &declarer) {
  Reader reader(*this, sample, declarer);
  interpret(model, reader);
  for (int symbol = 0; fixMinor && symbol < std::ssize(lengths_); ++symbol)
    if (isFree(symbol) && isMinor(symbol))
      fix(Extent::symbol(symbol), "it is short");
}

Extent Lengths::solved(const Extent &extent) const {
  return extent.at(Extent(), [&](int symbol) { return lengths_[symbol].solution; });
}

int64_t Lengths::sampleOf(const Extent &extent) const {
  return extent.at(Extent(), [&](int symbol) { return Extent(lengths_[symbol].sample); })
      .constant();
}

bool Lengths::isMinor(int symbol) const {
  const int64_t own = lengths_[symbol].sample;
  return own < longExtent && own < std::ranges::max(lengths_, {}, &Length::sample).sample;
}

int64_t Lengths::typical(int symbol) const {
  return std::max(lengths_[symbol].sample, isMinor(symbol) ? 0 : leastTypicalLength);
}

void Lengths::substitute(int symbol, const Extent &value) {
  lengths_[symbol].solution = value;
  for (Length &length : lengths_)
    length.solution = solved(length.solution);
}

void Lengths::fix(const Extent &extent, const std::string &reason) {
  const Extent open = solved(extent);
  for (const auto &[factors, coefficient] : open.terms())
    for (int symbol : factors)
      if (const Length &length = lengths_[symbol]; isFree(symbol)) {
        fixings_.push_back(
            fmt::format("{} must stay {}, since {}", length.name, length.sample, reason));
        substitute(symbol, length.sample);
      }
}

void Lengths::cancel(Extent difference, const std::string &reason) {
  difference = solved(difference);
  if (difference.isStatic())
    return;
  // Divide out common factors that are not zero in the sample: k (q - n) is zero if q - n is.
  for (int symbol : Extent::Factors(difference.terms().begin()->first))
    if (const Extent factor = Extent::symbol(symbol);
        difference % factor == 0 && sampleOf(factor) != 0)
      difference = difference / factor;
  // Later lengths are solved for first, so that messages speak in terms of the earlier.
  for (const auto &[factors, coefficient] : llvm::reverse(difference.terms())) {
    const Extent own = Extent::symbol(factors.front());
    const Extent rest = difference - own * coefficient;
    if (factors.size() == 1 && rest / own == 0 && rest % coefficient == 0 && !rest.isStatic())
      return substitute(factors.front(), rest / -coefficient);
  }
  fix(difference, reason);
}

Extents Lengths::nextEntry() {
  Extents axes = entries_.at(entriesTaken_++);
  for (Extent &axis : axes)
    axis = solved(axis);
  return axes;
}

std::vector<Lengths::Margin> Lengths::margins() const {
  std::vector<Margin> needed;
  for (const auto &[extent, location] : margins_)
    if (const Extent own = solved(extent);
        !own.isNeverNegative() && std::ranges::count(needed, own, &Margin::extent) == 0)
      needed.push_back({own, location});
  return needed;
}

void Lengths::noteFixings(mlir::Operation *model) const {
  llvm::SmallVector<mlir::Attribute> notes;
  if (auto earlier = model->getAttrOfType<mlir::ArrayAttr>(fixedAttribute))
    llvm::append_range(notes, earlier);
  for (const std::string &fixing : fixings_)
    notes.push_back(mlir::StringAttr::get(model->getContext(), fixing));
  if (!notes.empty())
    model->setAttr(fixedAttribute, mlir::ArrayAttr::get(model->getContext(), notes));
}

} // namespace ppl::ir
