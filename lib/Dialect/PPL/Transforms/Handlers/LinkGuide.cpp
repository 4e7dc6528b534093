#include "Dialect/PPL/IR/Conversions.h"
#include "Dialect/PPL/IR/SiteShapes.h"
#include "Dialect/PPL/Transforms/Handlers/HandlerPass.h"
#include "ppl/Tensor/Elementwise.h"

namespace ppl::ir {

namespace {

/// Merges a guide and a model into one model. It must visit the guide first, and then the model.
class GuideLinker : public Emitter {
public:
  using Emitter::Emitter;

  void startModel() { inModel_ = true; }

  Tensor site(const Site &old) override {
    Site site = old;
    if (!inModel_) {
      site.subtracted = true;
      guide_[site.name] = {site.kind, site.observed, site.result, loops().size()};
      return Emitter::site(site);
    }
    auto found = guide_.find(site.name);
    if (found == guide_.end())
      return Emitter::site(site);
    const Drawn &drawn = found->second;
    if (site.kind == Site::Kind::Param && drawn.kind == Site::Kind::Param)
      return site.given.defined() ? site.result : drawn.value;
    if (site.kind == Site::Kind::Sample && !site.observed) {
      if (drawn.kind != Site::Kind::Sample || drawn.observed)
        throw Error(ErrorKind::BadReplay, "the site is latent, but in the guide it is not");
      site.exact |= site.isFree();
      site.trusted = false;
      site.given = atSteps(drawn.value, loops());
      resolveShapes(site);
      site.result = makeResult(site, old.result.dtype());
    }
    site.name = "model/" + site.name;
    return Emitter::site(site);
  }

  /// Makes the guide's values outputs of its scans, so that the model can read them anywhere.
  std::vector<Tensor> exitScan(const Scan &old) override {
    Scan scan = old;
    for (auto &[name, drawn] : guide_)
      if (!inModel_ && drawn.depth == loops().size() && drawn.value.defined()) {
        drawn.value = scan.addOutput(drawn.value);
        --drawn.depth;
      }
    Emitter::exitScan(scan);
    return old.results;
  }

private:
  struct Drawn {
    Site::Kind kind;
    bool observed;
    Tensor value;
    /// The number of scans that the value is in.
    size_t depth;
  };

  bool inModel_ = false;
  std::map<std::string, Drawn> guide_;
};

} // namespace

void linkGuide(ModelOp model, mlir::ModuleOp guide) {
  auto models = guide.getOps<ModelOp>();
  if (!llvm::hasSingleElement(models))
    throw Error(ErrorKind::BadProgram, "a guide must be a program with one ppl.model");
  requireUnlowered(model);
  requireUnlowered(*models.begin());
  GuideLinker linker(model.getContext());
  linker.takeOpenRanks();
  interpret(*models.begin(), linker);
  linker.startModel();
  interpret(model, linker);
  linker.moveInto(model);
}

} // namespace ppl::ir
