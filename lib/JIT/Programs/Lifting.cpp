#include "JIT/Programs/Lifting.h"

#include "Dialect/PPL/IR/Interpreter.h"
#include "Dialect/PPL/IR/Ops.h"
#include "Dialect/PPL/IR/SiteShapes.h"
#include "Distributions/Noise.h"
#include "ppl/Distributions/Transform.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <unordered_set>

namespace ppl::detail {

namespace {

struct DataLifter : ir::ModelVisitor {
  Tensor data(const std::string &key, const ir::DataType &type) override {
    program.entries.emplace_back(key, type);
    return ModelVisitor::data(key, type);
  }
  void check(const ir::Check &check) override { program.checks.push_back(check); }
  void assume(const ir::Assumption &assumption) override {
    program.assumptions.push_back(assumption);
  }
  void enterScan(const ir::Scan &) override { ir::rejectScan(); }
  void output(const std::string &name, const Tensor &value) override {
    program.outputs.emplace_back(name, value);
  }

  DataProgram program;
};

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
  /// For each kept tensor, whether it needs a placeholder other than these, which is then the value
  /// of an enumerated site.
  std::vector<bool> needEnumerated(const std::unordered_set<const Node *> &known) const {
    std::unordered_set<const Node *> unknown;
    auto isUnknown = [&](const Tensor &tensor) { return unknown.contains(rawNode(tensor)); };
    for (const Tensor &tensor : topologicalOrder(kept_))
      if (const Node *node = rawNode(tensor); node->op == Op::Placeholder
                                                  ? !known.contains(node)
                                                  : std::ranges::any_of(node->operands, isUnknown))
        unknown.insert(node);
    std::vector<bool> needs;
    std::ranges::transform(kept_, std::back_inserter(needs), isUnknown);
    return needs;
  }

  std::vector<Loop> loops_;
  std::vector<Tensor> kept_;

private:
  std::vector<size_t> firstInScan_;
};

class Forward : public Stacking {
public:
  explicit Forward(SiteFormulas &formulas) : formulas_(formulas) {}

  Tensor input(const std::string &name, const Tensor &placeholder) override {
    if (placeholder.dtype() != DType::Real)
      throw Error(ErrorKind::BadProgram, "the input '" + name + "' of a density must be real");
    formulas_.inputs.emplace_back(name, placeholder);
    inputNames_.insert(name);
    inputNodes_.insert(rawNode(placeholder));
    return placeholder;
  }

  void output(const std::string &, const Tensor &) override {
    throw Error(ErrorKind::BadProgram, "a model that is compiled as a density cannot have outputs");
  }

  Tensor site(const ir::Site &site) override {
    if ((site.support && inputNames_.contains(site.name)) ||
        (site.kind == ir::Site::Kind::Deterministic && !site.stepNames)) {
      sites_.emplace_back(site.name, site.location);
      kept_.push_back(site.result);
    }
    return site.result;
  }

  void finish() override {
    const std::vector<bool> isUnknown = needEnumerated(inputNodes_);
    for (size_t i = 0; i < kept_.size(); ++i) {
      const auto &[name, location] = sites_[i];
      if (!isUnknown[i])
        formulas_.values.emplace_back(name, kept_[i]);
      else if (inputNames_.contains(name))
        throw Error(ErrorKind::Unsupported,
                    "the support of the site depends on an enumerated site, so no one set of "
                    "coordinates serves all states; give it a fixed support",
                    location)
            .atSite(name);
    }
  }

private:
  SiteFormulas &formulas_;
  std::unordered_set<std::string> inputNames_;
  std::unordered_set<const Node *> inputNodes_;
  std::vector<std::pair<std::string, Location>> sites_;
};

/// Runs after Forward.
class Inverse : public Stacking {
public:
  explicit Inverse(SiteFormulas &formulas)
      : formulas_(formulas), inputs_(formulas.inputs.begin(), formulas.inputs.end()) {}

  Tensor input(const std::string &name, const Tensor &) override { return inputs_.at(name); }

  Tensor site(const ir::Site &site) override {
    if (!site.support || !inputs_.contains(site.name))
      return site.result;
    Tensor whole = makePlaceholder(DType::Real, ir::stepShape(loops_) + site.result.shape());
    formulas_.latents.emplace_back(site.name, whole);
    Tensor value = ir::atSteps(whole, loops_);
    bool maps = formulas_.bijections;
    kept_.insert(kept_.end(), {maps ? bijectTo(*site.support).inverse(value) : value,
                               maps ? site.support->check(value) : true});
    formulas_.inverses.push_back({{},
                                  {.kind = ErrorKind::BadObservation,
                                   .statement = "the value must be " + site.support->phrase(),
                                   .site = site.name,
                                   .location = site.location,
                                   .eventRank = maps ? site.support->eventRank() : 0}});
    return value;
  }

  void finish() override {
    for (size_t i = 0; i < formulas_.inverses.size(); ++i) {
      formulas_.inverses[i].coordinates = kept_[2 * i];
      formulas_.inverses[i].inSupport.holds = kept_[2 * i + 1];
    }
  }

private:
  SiteFormulas &formulas_;
  std::unordered_map<std::string, Tensor> inputs_;
};

/// Runs after Forward. It draws the noise of a site in a scan for all steps at once.
class Generator : public Stacking, NoiseSource {
public:
  explicit Generator(SiteFormulas &formulas)
      : formulas_(formulas), inputs_(formulas.inputs.begin(), formulas.inputs.end()) {}

  Tensor input(const std::string &name, const Tensor &) override {
    known_.insert(rawNode(inputs_.at(name)));
    return inputs_.at(name);
  }

  Tensor site(const ir::Site &site) override {
    const bool isObserved = site.kind == ir::Site::Kind::Sample && site.observed;
    const bool isFactor = site.kind == ir::Site::Kind::Factor;
    if (isObserved)
      replicate(site);
    if (isObserved || isFactor) {
      const Tensor mask = site.mask().defined() ? site.mask() : true;
      const Tensor terms = isFactor ? site.own : site.fn.logProb(site.given, mask);
      keep(site.name + "_log_lik", where(mask, expand(terms, ir::termShape(site)), 0.0));
    }
    return site.result;
  }

  void finish() override {
    const std::vector<bool> isUnknown = needEnumerated(known_);
    for (size_t i = 0; i < kept_.size(); ++i)
      if (!isUnknown[i] &&
          std::ranges::count(formulas_.values, names_[i], &NamedTensors::value_type::first) == 0)
        formulas_.generated.emplace_back(names_[i], kept_[i]);
  }

private:
  void keep(std::string name, const Tensor &value) {
    names_.push_back(std::move(name));
    kept_.push_back(value);
  }

  void replicate(const ir::Site &site) {
    try {
      keep(site.name + "_rep", site.fn.family().draw(ir::termShape(site)));
    } catch (const Error &) { // NOLINT(bugprone-empty-catch)
      // A flat prior has no draws, and a user's family has left only its density in the program.
    }
  }

  Tensor noise(const Shape &shape, bool isNormal) {
    const Tensor whole = makePlaceholder(DType::Real, ir::stepShape(loops_) + shape);
    formulas_.noise.emplace_back(whole, isNormal);
    known_.insert(rawNode(whole));
    return ir::atSteps(whole, loops_);
  }
  Tensor uniform(const Shape &shape) override { return noise(shape, false); }
  Tensor normal(const Shape &shape) override { return noise(shape, true); }
  Tensor distinctIndices(int64_t, int64_t, const Shape &) override {
    throw Error(ErrorKind::Unsupported, "the indices of a subsample have no replicate");
  }

  SiteFormulas &formulas_;
  std::unordered_map<std::string, Tensor> inputs_;
  std::unordered_set<const Node *> known_;
  std::vector<std::string> names_;
};

} // namespace

void liftGenerated(mlir::Operation *model, SiteFormulas &formulas) {
  Generator generator(formulas);
  ir::interpret(model, generator);
}

DataProgram liftDataProgram(mlir::Operation *model) {
  DataLifter lifter;
  ir::interpret(model, lifter);
  return std::move(lifter.program);
}

SiteFormulas liftSiteFormulas(mlir::Operation *model, bool bijections) {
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
  SiteFormulas formulas{.bijections = bijections};
  Forward forward(formulas);
  ir::interpret(model, forward, end);
  Inverse backward(formulas);
  ir::interpret(model, backward, end);
  return formulas;
}

std::vector<std::string> liftNotes(mlir::Operation *model, std::string_view attribute) {
  std::vector<std::string> notes;
  if (auto list = model->getAttrOfType<mlir::ArrayAttr>(attribute))
    for (llvm::StringRef note : list.getAsValueRange<mlir::StringAttr>())
      notes.push_back(note.str());
  return notes;
}

} // namespace ppl::detail
