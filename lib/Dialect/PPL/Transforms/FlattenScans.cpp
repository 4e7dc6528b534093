//   ppl.scan %t < 9 carrying(%s = %s0) {         %s = ppl.recurrence (%s = %s0, %x = %y^2) {
//     ppl.factor "y" (%y[%t] / %s)         =>      ppl.yield next(%s + %x)
//     ppl.yield next(%s + %y[%t]^2)              }
//   }                                            ppl.factor "y" (%y / %s)

#include "Dialect/PPL/IR/SiteShapes.h"
#include "Dialect/PPL/Transforms/Rewrite.h"
#include "ppl/Tensor/Shaping.h"

#include <variant>

namespace ppl::ir {

namespace {

class Flattener : public Emitter {
public:
  using Emitter::Emitter;

  void enterScan(const Scan &) override { bodies_.emplace_back(); }

  Tensor site(const Site &site) override {
    if (bodies_.empty())
      return Emitter::site(site);
    if (site.kind != Site::Kind::Factor)
      throw Error(ErrorKind::BadProgram,
                  "only factors can leave a scan; run --ppl-expand-densities first");
    bodies_.back().emplace_back(site);
    return {};
  }

  void check(const Check &condition) override {
    if (bodies_.empty())
      Emitter::check(condition);
    else
      bodies_.back().emplace_back(condition);
  }

  std::vector<Tensor> exitScan(const Scan &scan) override {
    core::StepStacker stack(scan.loop);
    Body body = std::move(bodies_.back());
    bodies_.pop_back();
    for (auto &statement : body)
      std::visit([&](auto &own) { flatten(own, stack); }, statement);
    std::vector<Tensor> results;
    for (const Tensor &output : scan.outputs)
      results.push_back(stack.expanded(output));
    return results;
  }

private:
  using Body = std::vector<std::variant<Site, Check>>;

  void flatten(Site &factor, core::StepStacker &stack) {
    core::LocationScope scope(factor.location);
    Tensor terms = expand(factor.own, termShape(factor));
    int64_t rank = terms.rank();
    for (const auto *weights : {&factor.scales, &factor.masks})
      for (const Tensor &weight : *weights)
        rank = std::max(rank, weight.rank());
    for (auto *weights : {&factor.scales, &factor.masks})
      for (Tensor &weight : *weights)
        if (core::dependsOnStep(weight))
          weight = stack(core::padAfter(weight, 0, rank));
    factor.own = stack.expanded(core::padAfter(terms, 0, rank));
    factor.plates.clear();
    factor.stepNames = nullptr;
    site(factor);
  }

  void flatten(Check &condition, core::StepStacker &stack) {
    core::LocationScope scope(condition.location);
    // One that is the same in each step needs no axis for them, unless they have names.
    if (core::dependsOnStep(condition.holds) || core::dependsOnStep(condition.value) ||
        condition.stepNames) {
      int64_t rank = std::max(condition.holds.rank(), condition.value.rank() - condition.eventRank);
      condition.holds = stack.expanded(core::padAfter(condition.holds, 0, rank));
      condition.value =
          stack.expanded(core::padAfter(condition.value, 0, rank + condition.eventRank));
    }
    check(condition);
  }

  /// The statements so far of the scans that are open.
  std::vector<Body> bodies_;
};

} // namespace

#define GEN_PASS_DEF_FLATTENSCANS
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct FlattenScansPass : impl::FlattenScansBase<FlattenScansPass> {
  void runOnOperation() override {
    auto isScan = [](mlir::Operation *op) { return op->getName().getStringRef() == "ppl.scan"; };
    if (holdsOp(getOperation(), isScan) && mlir::failed(rewriteModels<Flattener>(getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
