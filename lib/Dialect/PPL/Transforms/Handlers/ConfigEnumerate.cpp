//   %z = ppl.sample "z" from %categorical    =>    %z = ppl.sample "z" from %categorical enumerate

#include "Dialect/PPL/Transforms/Handlers/HandlerPass.h"
#include "Tensor/Failure.h"

#include "llvm/ADT/StringSet.h"

namespace ppl::ir {

#define GEN_PASS_DEF_CONFIGENUMERATE
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct FiniteSites : ModelVisitor {
  Tensor site(const Site &site) override {
    if (site.kind == Site::Kind::Sample && !site.observed && site.fn.hasEnumerateSupport())
      names.push_back(site.name);
    return site.result;
  }

  std::vector<std::string> names;
};

class ConfigEnumeratePass : public HandlerPass<impl::ConfigEnumerateBase<ConfigEnumeratePass>> {
public:
  using HandlerPass::HandlerPass;

private:
  std::string findMisuse() const override { return ""; }

  void apply(ModelOp model) override {
    FiniteSites finite;
    interpret(model, finite);
    for (const std::string &name : sites)
      if (strict && !llvm::is_contained(finite.names, name))
        throw Error(ErrorKind::UnknownSite, "the model has no latent site '" + name +
                                                "' with a finite support" +
                                                core::suggestNearest(name, finite.names));
    llvm::StringSet<> chosen;
    for (const std::string &name : finite.names)
      if (sites.empty() || llvm::is_contained(sites, name))
        chosen.insert(name);
    model.walk([&](SampleOp site) {
      if (chosen.contains(site.getName()))
        site.setEnumerate(true);
    });
  }
};

} // namespace
} // namespace ppl::ir
