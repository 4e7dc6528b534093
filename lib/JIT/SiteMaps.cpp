#include "JIT/SiteMaps.h"

#include "Dialect/PPL/IR/Interpreter.h"
#include "Dialect/PPL/IR/Ops.h"
#include "Dialect/PPL/IR/SiteShapes.h"
#include "JIT/DataProgram.h"
#include "Tensor/Batching.h"
#include "ppl/Distributions/Transform.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <unordered_set>

namespace ppl::detail {

namespace {

/// A visitor that keeps tensors, and gives those from a scan an axis for its steps.
class Stacking : public ir::ModelVisitor {
public:
  void enterScan(const ir::Scan &scan) override {
    loops_.push_back(scan.loop);
    firstInScan_.push_back(kept_.size());
  }

  std::vector<Tensor> exitScan(const ir::Scan &scan) override {
    StepStacker stack(scan.loop);
    for (size_t i = firstInScan_.back(); i < kept_.size(); ++i)
      kept_[i] = stack.expanded(kept_[i]);
    loops_.pop_back();
    firstInScan_.pop_back();
    std::vector<Tensor> results;
    for (const Tensor &output : scan.outputs)
      results.push_back(stack.expanded(output));
    return results;
  }

protected:
  std::vector<Loop> loops_;
  std::vector<Tensor> kept_;

private:
  std::vector<size_t> firstInScan_;
};

} // namespace

class SiteMaps::Forward : public Stacking {
public:
  explicit Forward(SiteMaps &maps) : maps_(maps) {}

  Tensor input(const std::string &name, const Tensor &placeholder) override {
    if (placeholder.dtype() != DType::Real)
      throw Error(ErrorKind::BadProgram, "the input '" + name + "' of a density must be real");
    maps_.layout_.append(name, placeholder.shape());
    maps_.inputs_.push_back(placeholder);
    maps_.placeholders_[rawNode(placeholder)] = {placeholder, name};
    return placeholder;
  }

  void output(const std::string &, const Tensor &) override {
    throw Error(ErrorKind::BadProgram, "a model that is compiled as a density cannot have outputs");
  }

  Tensor site(const ir::Site &site) override {
    if ((site.support && maps_.layout_.contains(site.name)) ||
        (site.kind == ir::Site::Kind::Deterministic && !site.stepNames)) {
      sites_.emplace_back(site.name, site.location);
      kept_.push_back(site.result);
    }
    return site.result;
  }

  // Any placeholder that is no input is the value of an enumerated site.
  void finish() override {
    std::unordered_set<const Node *> unknown;
    auto isUnknown = [&](const Tensor &tensor) { return unknown.contains(rawNode(tensor)); };
    for (const Tensor &tensor : topologicalOrder(kept_))
      if (const Node *node = rawNode(tensor); node->op == Op::Placeholder
                                                  ? !maps_.placeholders_.contains(node)
                                                  : std::ranges::any_of(node->operands, isUnknown))
        unknown.insert(node);
    for (size_t i = 0; i < kept_.size(); ++i) {
      const auto &[name, location] = sites_[i];
      if (!isUnknown(kept_[i])) {
        maps_.names_.push_back(name);
        maps_.values_.push_back(kept_[i]);
      } else if (maps_.layout_.contains(name)) {
        throw Error(ErrorKind::Unsupported,
                    "the support of the site depends on an enumerated site, so no one set of "
                    "coordinates serves all states; give it a fixed support",
                    location)
            .atSite(name);
      }
    }
  }

private:
  SiteMaps &maps_;
  std::vector<std::pair<std::string, Location>> sites_;
};

class SiteMaps::Backward : public Stacking {
public:
  explicit Backward(SiteMaps &maps) : maps_(maps) {}

  Tensor input(const std::string &name, const Tensor &placeholder) override {
    maps_.placeholders_[rawNode(placeholder)] = {placeholder, name};
    return placeholder;
  }

  Tensor site(const ir::Site &site) override {
    if (!site.support || !maps_.layout_.contains(site.name))
      return site.result;
    Tensor whole = makePlaceholder(DType::Real, ir::stepShape(loops_) + site.result.shape());
    maps_.placeholders_[rawNode(whole)] = {whole, site.name};
    maps_.constrained_.append(site.name, whole.shape());
    Tensor value = ir::atSteps(whole, loops_);
    bool maps = maps_.bijections_;
    kept_.insert(kept_.end(), {maps ? bijectTo(*site.support).inverse(value) : value,
                               maps ? site.support->check(value) : true});
    maps_.inverses_.push_back({site.name,
                               {},
                               {.kind = ErrorKind::BadObservation,
                                .statement = "the value must be " + site.support->phrase(),
                                .site = site.name,
                                .location = site.location,
                                .eventRank = maps ? site.support->eventRank() : 0}});
    return value;
  }

  void finish() override {
    for (size_t i = 0; i < maps_.inverses_.size(); ++i) {
      maps_.inverses_[i].coordinates = kept_[2 * i];
      maps_.inverses_[i].inSupport.holds = kept_[2 * i + 1];
    }
  }

private:
  SiteMaps &maps_;
};

SiteMaps::SiteMaps(mlir::Operation *model, bool bijections) : bijections_(bijections) {
  // What follows the last site with a value to report need not be read, and may be long.
  llvm::DenseSet<mlir::Attribute> inputs;
  mlir::Operation *end =
      model->getRegion(0).front().empty() ? nullptr : &model->getRegion(0).front().front();
  model->walk([&](mlir::Operation *op) {
    if (auto input = llvm::dyn_cast<ir::InputOp>(op))
      inputs.insert(input.getNameAttr());
    auto site = llvm::dyn_cast<ir::SampleOp>(op);
    if (llvm::isa<ir::InputOp, ir::OutputOp, ir::DeterministicOp, ir::ParamOp>(op) ||
        (site && inputs.contains(site.getNameAttr())))
      end = model->getRegion(0).front().findAncestorOpInBlock(*op)->getNextNode();
  });
  Forward forward(*this);
  ir::interpret(model, forward, end);
  Backward backward(*this);
  ir::interpret(model, backward, end);
}

std::vector<Tensor> SiteMaps::evaluateAt(std::span<const Tensor> roots, const Data &named,
                                         const Data &data) const {
  return evaluate(roots, [&](const Tensor &leaf) {
    auto known = placeholders_.find(rawNode(leaf));
    return known == placeholders_.end() ? lookUp(leaf, data) : named.given(known->second.second);
  });
}

Data SiteMaps::constrain(std::span<const double> q, const Data &data) const {
  std::vector<Tensor> values = evaluateAt(values_, layout_.unpack(q), data);
  Data result;
  for (size_t i = 0; i < names_.size(); ++i)
    result.set(names_[i], values[i]);
  return result;
}

Data SiteMaps::constrainRows(const Tensor &points, const Data &data) const {
  const auto dimension = static_cast<int64_t>(layout_.dimension());
  if (points.rank() != 2 || points.size(1).peek() != dimension)
    throw Error(
        ErrorKind::ShapeMismatch,
        fmt::format("the points must be the rows of a matrix with {} columns, but the shape "
                    "is {}",
                    dimension, points.shape().str()));
  const Tensor matrix = valueOf(cast(points, DType::Real));
  const Shape rows = matrix.shape().first(1);
  Batcher batcher(rows, OnLatent);
  for (auto [input, entry] : llvm::zip(inputs_, layout_)) {
    const auto start = static_cast<int64_t>(entry.offset);
    const Tensor columns = slice(matrix, 1, start, start + static_cast<int64_t>(entry.size));
    batcher.replace(input, reshape(columns, rows + entry.shape));
  }
  std::vector<Tensor> roots;
  for (const Tensor &value : values_)
    roots.push_back(batcher.expanded(value));
  Data result;
  for (auto [name, value] : llvm::zip(names_, evaluateAt(roots, {}, data)))
    result.set(name, value);
  return result;
}

std::vector<double> SiteMaps::unconstrain(const Data &values, const Data &data) const {
  const Data given = constrained_.unpack(constrained_.pack(values));
  std::vector<Tensor> roots;
  for (const Inverse &inverse : inverses_)
    roots.insert(roots.end(), {inverse.inSupport.holds, inverse.coordinates});
  std::vector<Tensor> results = evaluateAt(roots, given, data);
  Data point;
  for (auto next = results.begin(); const Inverse &inverse : inverses_) {
    ir::Check check = inverse.inSupport;
    check.holds = *next++;
    check.value = given.given(inverse.name);
    check.enforce();
    if (bijections_ && !all(isFinite(*next)).item<bool>())
      throw Error(ErrorKind::BadObservation,
                  "the value lies on the boundary of the support, where it has no unconstrained "
                  "coordinates; move it into the interior",
                  check.location)
          .atSite(inverse.name);
    point.set(inverse.name, *next++);
  }
  return layout_.pack(point);
}

} // namespace ppl::detail
