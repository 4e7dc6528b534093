#include "ppl/JIT/Export.h"

#include "Data/OutputFile.h"
#include "Dialect/PPL/IR/Externals.h"
#include "Dialect/PPL/Transforms/Passes.h"
#include "JIT/Executable.h"
#include "JIT/Native/Linker.h"
#include "JIT/Programs/Lifting.h"
#include "JIT/Session.h"
#include "Model/Image.h"

namespace ppl {

using namespace detail;

namespace {

class Exporter {
public:
  Exporter(const Program &program, const codegen::Target &target, bool generates)
      : program_(program), generates_(generates),
        image_{.version = PPL_VERSION, .cpu = target.tuning} {
    for (llvm::StringRef feature : target.features)
      image_.features.push_back(feature.drop_front().str());
    Session session(program);
    ir::Externals::refuseAny(session.module(), "an exported library");
    image_.name = mlir::SymbolTable::getSymbolName(session.onlyModel()).str();
  }

  /// Each serves more data than the last, and is slower.
  void addVariants(PipelineOptions options) {
    if (addVariant(options).atBind.entries.empty())
      return;
    // Even with no open length, such code serves the data that break the rewrites of the first.
    try {
      options.lengths = ir::OpenLengths::Major;
      image_.limits = addVariant(options).fixings;
      options.lengths = ir::OpenLengths::All;
      if (fixingsOf(options) != image_.limits)
        image_.limits = addVariant(options).fixings;
    } catch (const Error &error) {
      image_.limits.push_back(
          std::string("other data may be refused, since the model does not compile with its "
                      "lengths open: ") +
          error.what());
    }
  }

  const std::vector<std::string> &limits() const { return image_.limits; }

  std::vector<std::string> objects(const codegen::Target &target) const {
    std::vector<std::string> all = objects_;
    all.push_back(compileImage(writeImage(image_), objects_.size(), target));
    return all;
  }

private:
  std::vector<std::string> fixingsOf(const PipelineOptions &options) const {
    Session session(program_);
    session.run(options, Stage::Model, Stage::Function);
    return liftNotes(session.model(), ir::fixedAttribute);
  }

  /// Returns the binder of the kernel with the Jacobians. Adds nothing if it throws.
  const Binder &addVariant(PipelineOptions options) {
    Image::Variant variant;
    std::vector<std::string> objects = objects_;
    for (bool jacobian : {false, true}) {
      options.jacobian = jacobian;
      Session session(program_);
      session.run(options, Stage::Model, Stage::Unconstrained);
      if (!jacobian)
        variant.sites = liftSiteFormulas(session.model(), /*bijections=*/true);
      if (!jacobian && generates_)
        liftGenerated(session.model(), variant.sites);
      variant.kernels[jacobian] = {objects.size(),
                                   lowerToSizeless(session, options, Stage::Unconstrained)};
      session.run(options, Stage::Sizeless, Stage::LLVM);
      objects.push_back(compileObject(session, options.target, exportedEntry(objects.size())));
    }
    objects_ = std::move(objects);
    return image_.variants.emplace_back(std::move(variant)).kernels[true].binder;
  }

  const Program &program_;
  bool generates_;
  Image image_;
  std::vector<std::string> objects_;
};

} // namespace

ExportReport exportLibrary(const CompiledModel &model, const std::filesystem::path &path,
                           const ExportOptions &options) {
  Recording::Pause pause;
  const PipelineOptions pipeline{.data = model.data(),
                                 .freeParams = model.options().freeParams,
                                 .fuse = model.options().fuse,
                                 .reduceData = model.options().reduceData,
                                 .target = codegen::Target::portable(options.cpu)};
  requireWritable(path, /*overwrite=*/true);
  const Linker linker;

  Exporter exporter(model.program(), pipeline.target, options.generated);
  exporter.addVariants(pipeline);
  replaceFile(path, linker.link(exporter.objects(pipeline.target)));
  return {exporter.limits()};
}

} // namespace ppl
