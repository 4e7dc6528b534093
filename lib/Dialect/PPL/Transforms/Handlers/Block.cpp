//   %y = ppl.sample "y" from %d observed(%value); use(%y)    =>    use(%value)

#include "ppl/Effects/Block.h"

#include "Dialect/PPL/IR/SiteShapes.h"
#include "Dialect/PPL/Transforms/Handlers/HandlerPass.h"

namespace ppl::ir {

#define GEN_PASS_DEF_BLOCK
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

class BlockPass : public HandlerPass<impl::BlockBase<BlockPass>> {
public:
  using HandlerPass::HandlerPass;

private:
  std::string findMisuse() const override {
    try {
      messenger();
      return "";
    } catch (const Error &error) {
      return "has options that do not fit: " + error.cause();
    }
  }

  BlockMessenger messenger() const {
    auto names = [](const ListOption<std::string> &list) {
      return list.hasValue() ? OptionalNames(std::vector<std::string>(list.begin(), list.end()))
                             : OptionalNames();
    };
    return BlockMessenger({.expose = names(expose),
                           .exposeAll = exposeAll,
                           .exposeTypes = names(exposeTypes),
                           .hide = names(hide),
                           .hideAll = hideAll,
                           .hideTypes = names(hideTypes)});
  }

  void apply(ModelOp model) override {
    if (strict)
      for (const auto *list : {&hide, &expose})
        requireSites(model, std::vector<std::string>(list->begin(), list->end()), "site",
                     [](mlir::Operation *) { return true; });
    BlockMessenger block = messenger();
    auto hides = [&](llvm::StringRef name, Site::Kind kind, bool observed) {
      return block.hides(
          {.type = kind == Site::Kind::Param ? MessageType::Param : MessageType::Sample,
           .isObserved =
               observed || kind == Site::Kind::Factor || kind == Site::Kind::Deterministic,
           .name = name.str()});
    };

    NamedEntries entries(model, *values);
    replaySites(
        model,
        [&](llvm::StringRef name, mlir::RankedTensorType type) {
          return hides(name, Site::Kind::Sample, false) ? entries(name, type) : mlir::Value();
        },
        [](llvm::StringRef, mlir::RankedTensorType) { return mlir::Value(); }, /*onlyFree=*/true);
    if (strict)
      entries.requireAllUsed();
    rewriteSites(model, [&](Emitter &emitter, Site site) {
      if (!hides(site.name, site.kind, site.observed))
        return emitter.site(site);
      if (site.kind == Site::Kind::Factor || !site.isFree())
        return site.result;
      std::optional<Tensor> value = site.kind == Site::Kind::Param ? site.own : site.fn.point();
      if (!value)
        throw Error(ErrorKind::UnrecordedDraw, "a hidden latent would be drawn once and stay so; "
                                               "give it a value, with values=NAME=KEY");
      return *value;
    });
  }
};

} // namespace
} // namespace ppl::ir
