#include "JIT/Survey/Survey.h"

#include "Data/DataEntries.h"
#include "Dialect/PPL/IR/Interpreter.h"
#include "Dialect/PPL/IR/SiteShapes.h"
#include "Distributions/Families/SiteFamilies.h"
#include "Distributions/Families/Wrappers.h"
#include "Effects/ControlFlow/ScanRecorder.h"
#include "Effects/ControlFlow/StepNames.h"
#include "JIT/Session.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <unordered_set>

namespace ppl::detail {

namespace {

void add(Survey &survey, Survey::Site site) {
  if (site.isLatent() || site.kind == ir::Site::Kind::Param)
    survey.unknowns.insert(&nodeOf(site.result));
  survey.sites.push_back(std::move(site));
}

/// Notes what a traced model reads. That may be a column of labels that it is not called with.
void addEntries(Survey &survey) {
  const std::vector<Tensor> leaves = survey.entriesIn(survey.roots());
  const Recording::Pause pause;
  for (const Tensor &leaf : leaves) {
    const Node &node = *rawNode(leaf);
    survey.read.insert(node.key);
    if (node.labels && !survey.data.contains(node.key))
      survey.data.set(node.key, leaf);
  }
}

/// Gives the program the real entries, so that its sizes are symbolic and yet have numbers, as they
/// do while a C++ model is traced.
class Surveyor : public ir::ModelVisitor {
public:
  explicit Surveyor(const Data &data) : survey{.data = data} {}

  Tensor data(const std::string &key, const ir::DataType &type) override {
    const Tensor entry = survey.data[key];
    ir::conform(key, entry, type);
    survey.read.insert(DataEntries::of(survey.data).find(key)->first);
    Tensor &leaf = leaves_[key];
    if (!leaf.defined())
      leaf = makeDataLeaf(key, valueOf(entry));
    // What is computed from it stays abstract, so that an overflow cannot change a declared type.
    return cast(reshape(unsqueeze(leaf, 0), leaf.shape()), type.dtype);
  }
  Size size(const Tensor &scalar) override {
    if (const Tensor &source = withoutViews(scalar);
        !source.isAbstract() && source.rank() == 0 && source.dtype() == DType::Int)
      return source;
    return scalar.isAbstract() && Size(scalar).isSymbolic() ? numbersOf(scalar) : scalar;
  }
  void assume(const ir::Assumption &assumption) override {
    assumption.enforce(numbersOf(assumption.value));
  }

  Tensor site(const ir::Site &site) override {
    if (site.kind != ir::Site::Kind::Sample || !isSubsample(site.fn))
      add(survey, {site, open_});
    return site.result;
  }
  void enterScan(const ir::Scan &scan) override {
    open_.push_back(survey.scans.size());
    survey.scans.push_back(scan);
  }
  std::vector<Tensor> exitScan(const ir::Scan &scan) override {
    survey.scans[open_.back()] = scan;
    open_.pop_back();
    return scan.results;
  }

  Survey survey;

private:
  std::map<std::string, Tensor> leaves_;
  std::vector<size_t> open_;
};

} // namespace

Tensor Survey::Site::formula() const {
  if (kind != Kind::Sample)
    return own;
  return withoutMasks(fn).logDensity(makePlaceholder(fn.dtype(), fn.shape()));
}

Shape Survey::Site::shape() const {
  if (!isScored())
    return result.shape();
  return kind == Kind::Sample ? ir::termShape(*this) + fn.eventShape() : ir::termShape(*this);
}

int64_t Survey::Site::jointRank() const {
  return kind == Kind::Sample ? withoutWrappers(fn).eventRank() : 0;
}

Survey Survey::of(const Program &program, const Data &data) {
  Session session(program);
  return of(session.onlyModel(), data);
}

Survey Survey::of(mlir::Operation *model, const Data &data) {
  Surveyor surveyor(data);
  ir::interpret(model, surveyor);
  return std::move(surveyor.survey);
}

Survey Survey::of(const Trace &trace, const Data &data) {
  Survey survey{.data = data};
  const ScanRecorder *recorder = ScanRecorder::current();
  for (size_t i = 0; recorder && i < recorder->kept().size(); ++i)
    survey.scans.push_back(scanOf(recorder->kept()[i]));
  std::map<std::pair<std::string, size_t>, size_t> scans;
  for (const Message &node : trace) {
    if (node.type != MessageType::Param &&
        (node.type != MessageType::Sample || node.kind == SiteKind::PlateIndices))
      continue;
    Site site{siteOf(node), {}};
    site.name = plainName(node);
    if (site.isLatent() && rawNode(site.result)->op == Op::Placeholder)
      site.given = {};
    if (site.observed)
      site.observations = overSteps(node, site.given);
    for (const Tensor &step : node.steps) {
      if (isLooped(node)) {
        site.scans.push_back(recorder->positionOf(step));
        continue;
      }
      const auto [entry, isNew] =
          scans.try_emplace({site.name, site.scans.size()}, survey.scans.size());
      if (isNew)
        survey.scans.emplace_back();
      survey.scans[entry->second].loop.length = step.item<int64_t>() + 1;
      site.scans.push_back(entry->second);
    }
    add(survey, std::move(site));
  }
  addEntries(survey);
  return survey;
}

std::vector<int64_t> Survey::drawShape(const Site &site) const {
  std::vector<int64_t> shape;
  for (size_t scan : site.scans)
    shape.push_back(scans[scan].loop.length.peek());
  std::ranges::copy(site.shape().peek(), std::back_inserter(shape));
  return shape;
}

bool Survey::hasSteps() const {
  return std::ranges::any_of(scans,
                             [](const ir::Scan &scan) { return !scan.loop.index.defined(); });
}

const Survey::Site *Survey::find(std::string_view name) const {
  const auto found = std::ranges::find(sites, name, &Site::name);
  return found == sites.end() ? nullptr : &*found;
}

std::vector<Tensor> Survey::roots() const {
  std::vector<Tensor> roots;
  for (const Site &site : sites) {
    roots.push_back(site.kind == Site::Kind::Sample ? site.fn.logDensity(site.result) : site.own);
    roots.push_back(site.result);
    roots.insert(roots.end(), site.masks.begin(), site.masks.end());
  }
  for (const ir::Scan &scan : scans) {
    for (const Carry &carry : scan.loop.carries)
      roots.insert(roots.end(), {carry.init, carry.next});
    roots.insert(roots.end(), scan.outputs.begin(), scan.outputs.end());
  }
  return roots;
}

Tensor Survey::definitionOf(const Tensor &placeholder) const {
  if (rawNode(placeholder)->op != Op::Placeholder)
    return {};
  for (const ir::Scan &scan : scans) {
    for (const Carry &carry : scan.loop.carries)
      if (rawNode(carry.previous) == rawNode(placeholder))
        return carry.next;
    for (size_t i = 0; i < scan.results.size(); ++i)
      if (rawNode(scan.results[i]) == rawNode(placeholder))
        return scan.outputs[i];
  }
  return {};
}

std::vector<Tensor> Survey::sourcesOf(const Tensor &root) const {
  std::vector<Tensor> sources;
  std::unordered_set<const Node *> seen;
  auto isSettled = [&](const Node &node) {
    return !(node.dependence & OnLatent) || seen.contains(&node);
  };
  for (std::vector<Tensor> next{root}; !next.empty();)
    for (const Tensor &tensor : topologicalOrder(std::exchange(next, {}), isSettled)) {
      seen.insert(rawNode(sources.emplace_back(tensor)));
      if (const Tensor definition = definitionOf(tensor); definition.defined())
        next.push_back(definition);
    }
  return sources;
}

std::vector<Tensor> Survey::entriesIn(std::span<const Tensor> roots) const {
  std::vector<Tensor> current;
  for (const Tensor &root : roots)
    if (root.defined())
      current.push_back(resolved(root));
  std::vector<Tensor> order = topologicalOrder(
      current, [&](const Node &node) { return !(node.dependence & OnData) || isUnknown(node); });
  std::erase_if(order, [](const Tensor &tensor) { return rawNode(tensor)->op != Op::Data; });
  return order;
}

ir::Scan scanOf(const KeptScan &scan) {
  return {scan.location, scan.loop, scan.isNested, scan.outputs, scan.results};
}

ir::Site siteOf(const Message &node) {
  using Kind = ir::Site::Kind;
  ir::Site site{.name = node.name, .location = node.location, .result = resolved(node.value)};
  if (node.type == MessageType::Param || node.kind == SiteKind::Deterministic) {
    site.kind = node.type == MessageType::Param ? Kind::Param : Kind::Deterministic;
    site.own = site.result;
  } else if (node.kind == SiteKind::Factor) {
    site.kind = Kind::Factor;
    site.own = resolved(node.logFactor());
  } else {
    site.fn = node.fn;
    site.given = site.result;
    site.observed = node.isObserved;
    site.enumerate = node.infer.enumerate.has_value() && !node.isObserved;
  }
  for (const CondIndepStackFrame &frame : node.condIndepStack)
    site.plates.push_back({frame.name, frame.location, frame.size, frame.dim,
                           frame.dim ? std::nullopt : std::optional(frame.counter)});
  if (node.scale.defined())
    site.scales = {node.scale};
  if (node.mask.defined())
    site.masks = {node.mask};
  // The axes of enumeration belong to no plate, and no handler has to expand a distribution.
  site.widens = node.enumerated != nullptr;
  site.unexpanded = true;
  return site;
}

Tensor numbersOf(const Tensor &tensor) {
  if (!tensor.isAbstract())
    return valueOf(tensor);
  return evaluate({&tensor, 1}, [](const Tensor &leaf) { return valueOf(leaf); })[0];
}

} // namespace ppl::detail
