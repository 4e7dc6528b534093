#include "Dialect/PPL/Transforms/Shards/Split.h"

#include "Dialect/PPL/IR/Interpreter.h"
#include "Dialect/PPL/IR/SiteShapes.h"
#include "Dialect/PPL/Transforms/Shards/RowEntries.h"
#include "Dialect/PPL/Transforms/SiteDensity.h"
#include "Distributions/Arguments.h"
#include "Distributions/Families/SiteFamilies.h"
#include "Distributions/Traced.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

using namespace ppl::detail;
using Obstacle = RowFlow::Obstacle;

namespace {

/// The tensors that the op of a site is written from.
std::vector<Tensor> operandsOf(const Site &site) {
  std::vector<Tensor> all{site.own, site.given};
  llvm::append_range(all, site.scales);
  llvm::append_range(all, site.masks);
  if (site.kind == Site::Kind::Sample)
    collectTensors(traced(site.fn).describe(), all);
  return all;
}

const char *explain(Obstacle obstacle) {
  switch (obstacle) {
  case Obstacle::Mixing:
    return "this combines several rows, and no share has them all. If it is a statistic of the "
           "data, such as a mean, compute it beforehand and give it as an entry";
  case Obstacle::Position:
    return "this depends on the position of a row, and each share counts from 0. Give the "
           "positions as a column";
  case Obstacle::Count:
    return "this uses the number of rows, and each share knows only its own. Give the total as an "
           "entry";
  case Obstacle::None:
    break;
  }
  return "this reads the rows, but does not have an element for each";
}

} // namespace

Split::Split(mlir::Operation *model, const std::string &plate, const Data &sample,
             ModelVisitor &declarer)
    : plate_(plate), sample_(sample), declarer_(declarer),
      layout_{findRowEntries(model, plate, sample)},
      count_(declarer.data(RowLayout::countKey(plate), {DType::Int, std::vector<int64_t>()})),
      flow_(count_) {
  interpret(model, *this);
  lastSerial_ = nodesMade();
  flow_.settle();
  for (const auto &[scan, depth] : scans_)
    if (flow_.of(scan.loop.length).readsRows)
      requireShareable({.obstacle = Obstacle::Mixing}, false, scan.location);
  for (Statement &statement : statements_) {
    if (const auto *site = std::get_if<Site>(&statement.what)) {
      try {
        assign(statement, *site);
      } catch (Error &error) {
        error.atSite(site->name, site->location);
        throw;
      }
    } else if (const auto *check = std::get_if<Check>(&statement.what)) {
      statement.isInRows = flow_.of(std::array{check->holds, check->value}).readsRows;
      statement.isInRest = !statement.isInRows;
      if (statement.isInRows)
        demand({check->holds, check->value});
    } else {
      if (const auto *assumption = std::get_if<Assumption>(&statement.what))
        requireShareable(flow_.of(assumption->value), false, assumption->location);
      statement.isInRows = statement.isInRest = true;
    }
  }
  for (const Tensor &x : shared_) {
    const std::optional<int64_t> axis = flow_.rowAxis(x.shape());
    layout_.sharedAxes.push_back(axis ? std::optional(*axis + depthOf(homeOf(x))) : std::nullopt);
  }
  layout_.subjects = flow_.subjects();
}

Tensor Split::data(const std::string &key, const DataType &type) {
  if (layout_.entries.counts.contains(key))
    return cast(count_, type.dtype);
  const Tensor leaf = declarer_.data(key, withKnownRank(key, type, sample_));
  const auto axis = layout_.entries.axes.find(key);
  if (axis == layout_.entries.axes.end())
    return leaf;
  const Tensor rows = reshape(leaf, leaf.shape().with(axis->second, Size(count_)));
  flow_.declare(rows, {.readsRows = true});
  return rows;
}

Tensor Split::site(const Site &given) {
  Site site = given;
  if (site.kind == Site::Kind::Sample && site.isFree())
    if (const std::optional<Tensor> point = site.fn.point()) {
      if (isSubsample(site.fn))
        return *point;
      site.given = *point;
      site.result = makeResult(site, given.result.dtype());
    }
  if (site.isFree()) {
    const bool hasRows = flow_.rowAxis(site.result.shape()).has_value();
    const bool hasMany = site.result.rank() > 0 || open_.back() > 0;
    flow_.declare(site.result, {.readsRows = site.enumerate && hasRows,
                                .readsStates = site.enumerate && !hasRows && hasMany,
                                .scan = open_.back()});
  }
  if (site.isFree() || site.observed)
    results_[rawNode(site.result)] = site.name;
  add(site);
  return site.result;
}

void Split::enterScan(const Scan &scan) {
  scans_.emplace_back(scan, open_.size());
  open_.push_back(scans_.size());
  flow_.declare(scan.loop.index, {.scan = open_.back()});
  add(ScanBegins());
}

std::vector<Tensor> Split::exitScan(const Scan &scan) {
  add(ScanEnds());
  const size_t number = open_.back();
  open_.pop_back();
  scans_[number - 1].first = scan;
  for (const Carry &carry : scan.loop.carries)
    flow_.define(carry.previous, sources_[rawNode(carry.previous)] = {carry.init, carry.next},
                 number);
  for (auto [result, output] : llvm::zip(scan.results, scan.outputs))
    flow_.define(result, sources_[rawNode(result)] = {output}, open_.back());
  return scan.results;
}

void Split::requireShareable(const RowFlow::Facts &facts, bool hasRows, Location location) const {
  if (facts.obstacle != Obstacle::None || facts.isInSolver || (facts.readsRows && !hasRows))
    refusePlate(plate_, explain(facts.obstacle),
                facts.location.known() ? facts.location : location);
}

void Split::assign(Statement &statement, const Site &site) {
  const LocationScope scope(site.location);
  const Deferral deferral;
  const bool isScored = site.kind == Site::Kind::Sample || site.kind == Site::Kind::Factor;
  const std::optional<int64_t> axis =
      flow_.rowAxis(isScored ? termShape(site) : site.result.shape());
  RowFlow::Facts facts = flow_.of(operandsOf(site));
  if (site.kind == Site::Kind::Sample)
    facts.add(flow_.of(expandSite(site).terms));
  requireShareable(facts, axis && site.kind != Site::Kind::Param, site.location);

  const bool isLatent = site.kind == Site::Kind::Sample && site.isFree();
  const bool isMoved = isLatent && !site.enumerate;
  if (axis)
    layout_.sites[site.name] = *axis + depthOf(statement.scan);
  else if (isLatent)
    layout_.commonLatents.insert(site.name);
  statement.isInRows = isScored && facts.readsRows;
  statement.isInRest = isMoved || !facts.readsRows;
  if (!statement.isInRows)
    return;
  if (facts.readsStates)
    refusePlate(
        plate_,
        "this reads a site that is summed out in another plate or in a scan, which ties the "
        "rows together. Shard that other plate, if there is one");
  if (isMoved) {
    std::vector<Tensor> bounds;
    collectTensors(traced(*site.support, site.result.shape()).describe(), bounds);
    if (flow_.of(bounds).readsRows)
      refusePlate(
          plate_,
          "the bounds of this latent read the rows. Sample it between fixed bounds, and move it "
          "after that");
    demand({site.result});
  }
  demand(operandsOf(site));
}

bool Split::isShared(const Tensor &x) {
  const Node &node = *rawNode(x);
  const RowFlow::Facts facts = flow_.of(x);
  if (!(node.dependence & OnLatent) || facts.readsRows || facts.isBound || !node.results.empty())
    return false;
  if (node.op == Op::Placeholder && results_.contains(&node))
    return true;
  // What only spreads a value over the rows, or shows it in another shape, is left to them.
  return node.dtype == DType::Real && node.serial <= lastSerial_ && !flow_.rowAxis(node.shape) &&
         node.op->kind != OpKind::View && node.op != Op::Cast;
}

void Split::demand(std::vector<Tensor> roots) {
  while (!roots.empty()) {
    const Tensor x = roots.back();
    roots.pop_back();
    if (!x.defined() || !demanded_.try_emplace(rawNode(x), x).second)
      continue;
    if (isShared(x)) {
      shared_.push_back(x);
    } else if (const auto sources = sources_.find(rawNode(x)); sources != sources_.end()) {
      llvm::append_range(roots, sources->second);
    } else if (!flow_.isLeaf(x)) {
      if (const auto site = results_.find(rawNode(x));
          site != results_.end() && !layout_.sites.contains(site->second))
        layout_.commonObservations.insert(site->second);
      llvm::append_range(roots, rawNode(x)->operands);
    }
  }
}

Scan Split::scanFor(size_t number, bool rows) {
  auto isComputed = [&](const Tensor &x) {
    return rows ? demanded_.contains(rawNode(x)) && !isShared(x) : !flow_.of(x).readsRows;
  };
  const Scan &whole = scans_[number - 1].first;
  Scan part{whole.location, whole.loop, whole.isNested};
  std::erase_if(part.loop.carries, [&](const Carry &carry) { return !isComputed(carry.previous); });
  for (auto [result, output] : llvm::zip(whole.results, whole.outputs))
    if (isComputed(result)) {
      part.results.push_back(result);
      part.outputs.push_back(output);
    }
  return part;
}

} // namespace ppl::ir
