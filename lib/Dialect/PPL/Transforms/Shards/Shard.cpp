//   %a = ppl.sample "a" from %prior                  rest:  %a = ppl.sample "a" from %prior
//   %loc = exp(%a) * %x                                     ppl.deterministic "shared 0" (exp(%a))
//   ppl.sample "y" from Poisson(%loc) in %rows  =>   rows:  %s = ppl.sample "shared 0" from flat
//                                                           ppl.sample "y" from Poisson(%s * %x)

#include "Dialect/PPL/Transforms/Shards/Shard.h"

#include "Dialect/PPL/Transforms/Handlers/HandlerPass.h"
#include "Dialect/PPL/Transforms/Shards/Split.h"
#include "ppl/Distributions/Families.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

namespace {

using core::RowLayout;

/// Writes one part of a model.
class PartWriter {
public:
  PartWriter(mlir::Operation *model, const std::string &plate, const Data &sample, bool isRows)
      : emitter(model->getContext()), split(model, plate, sample, emitter), isRows_(isRows) {}

  /// For the rest, returns the shared values in all steps of the scans round them.
  std::vector<Tensor> write() {
    stacked_ = split.shared();
    for (const Tensor &x : stacked_)
      homes_.push_back(split.homeOf(x));
    takeShared(0);
    for (const Split::Statement &statement : split.statements())
      if (isRows_ ? statement.isInRows : statement.isInRest)
        std::visit([&](const auto &what) { write(what, statement); }, statement.what);
    return stacked_;
  }

  Emitter emitter;
  Split split;

private:
  void write(const Check &check, const Split::Statement &) { emitter.check(check); }
  void write(const Assumption &assumption, const Split::Statement &) { emitter.assume(assumption); }

  void write(Site site, const Split::Statement &statement) {
    if (statement.isInRows && statement.isInRest && isRows_) {
      site.given = site.result;
      site.trusted = true;
      site.result = core::makeAlias(site.given);
    } else if (statement.isInRows && statement.isInRest) {
      site.fn = ImproperUniform(*site.support, site.fn.batchShape(), site.fn.eventShape());
      site.scales = site.masks = {};
    }
    emitter.site(site);
  }

  void write(Split::ScanBegins, const Split::Statement &statement) {
    emitter.enterScan(split.scanFor(statement.scan, isRows_));
    open_.push_back(statement.scan);
    takeShared(statement.scan);
  }

  void write(Split::ScanEnds, const Split::Statement &statement) {
    open_.pop_back();
    Scan scan = split.scanFor(statement.scan, isRows_);
    for (auto [value, home] : llvm::zip(stacked_, homes_))
      if (!isRows_ && home == statement.scan) {
        value = scan.addOutput(value);
        home = open_.back();
      }
    emitter.exitScan(scan);
  }

  /// In the rows, puts a latent in the place of each shared value that is at home in a scan.
  void takeShared(size_t scan) {
    for (auto [number, x] : llvm::enumerate(stacked_)) {
      if (!isRows_ || homes_[number] != scan)
        continue;
      const std::string name = RowLayout::sharedName(number);
      const Tensor value =
          x.dtype() == DType::Real ? x : core::makeStepValue(DType::Real, x.shape());
      emitter.site({.name = name, .fn = ImproperUniform(real, x.shape()), .result = value});
      if (x.dtype() != DType::Real)
        emitter.site({.kind = Site::Kind::Deterministic,
                      .name = name + " as a state",
                      .own = cast(value, x.dtype()),
                      .result = x});
    }
  }

  bool isRows_;
  std::vector<size_t> open_{0};
  std::vector<Tensor> stacked_;
  /// The scan in which each of those has its value.
  std::vector<size_t> homes_;
};

} // namespace

RowLayout keepRows(mlir::Operation *model, const std::string &plate, const Data &sample) {
  requireUnlowered(llvm::cast<ModelOp>(model));
  const core::Deferral deferral;
  PartWriter writer(model, plate, sample, /*isRows=*/true);
  writer.write();
  writer.emitter.moveInto(model);
  return writer.split.layout();
}

void keepRest(mlir::Operation *model, const std::string &plate, const Data &sample,
              const std::function<Tensor(const Tensor &)> &scoreRows) {
  const core::Deferral deferral;
  PartWriter writer(model, plate, sample, /*isRows=*/false);
  const std::vector<Tensor> shared = writer.write();
  std::vector<Tensor> parts{zeros({1})};
  for (auto [number, x] : llvm::enumerate(shared))
    if (scoreRows)
      parts.push_back(reshape(cast(x, DType::Real), {x.numel()}));
    else
      writer.emitter.site({.kind = Site::Kind::Deterministic,
                           .name = RowLayout::sharedName(number),
                           .own = x,
                           .result = core::makeAlias(x)});
  if (scoreRows)
    writer.emitter.site({.kind = Site::Kind::Factor,
                         .name = RowLayout::countKey(plate),
                         .own = scoreRows(cat(parts))});
  writer.emitter.moveInto(model);
}

#define GEN_PASS_DEF_SHARD
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

class ShardPass : public HandlerPass<impl::ShardBase<ShardPass>> {
public:
  using HandlerPass::HandlerPass;

private:
  std::string findMisuse() const override {
    return plate.empty()                      ? "needs plate=NAME"
           : part != "rows" && part != "rest" ? "needs part=rows or part=rest"
                                              : "";
  }

  void apply(ModelOp model) override {
    if (part == "rows")
      keepRows(model, plate, {});
    else
      keepRest(model, plate, {}, {});
  }
};

} // namespace
} // namespace ppl::ir
