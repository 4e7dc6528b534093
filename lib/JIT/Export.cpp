#include "ppl/JIT/Export.h"

#include "JIT/Executable.h"
#include "JIT/Lifting.h"
#include "JIT/Linker.h"
#include "JIT/Session.h"
#include "Model/Image.h"
#include "Report/Files.h"

namespace ppl {

using namespace detail;

namespace {

class Exporter {
public:
  Exporter(const Program &program, const codegen::Target &target)
      : program_(program), image_{.version = PPL_VERSION, .cpu = target.tuning} {
    for (llvm::StringRef feature : target.features)
      image_.features.push_back(feature.drop_front().str());
    Session session(program);
    image_.name = mlir::SymbolTable::getSymbolName(session.onlyModel()).str();
  }

  /// Adds nothing if it throws.
  void addVariant(PipelineOptions options) {
    Image::Variant variant;
    std::vector<std::string> objects = objects_;
    for (bool jacobian : {false, true}) {
      options.jacobian = jacobian;
      Session session(program_);
      session.run(options, Stage::Model, Stage::Unconstrained);
      if (jacobian)
        variant.sites = liftSiteFormulas(session.model(), /*bijections=*/true);
      variant.kernels[jacobian] = {objects.size(),
                                   lowerToSizeless(session, options, Stage::Unconstrained)};
      session.run(options, Stage::Sizeless, Stage::LLVM);
      objects.push_back(compileObject(session, options.target, exportedEntry(objects.size())));
    }
    objects_ = std::move(objects);
    image_.variants.push_back(std::move(variant));
  }

  std::vector<std::string> objects(const codegen::Target &target) const {
    std::vector<std::string> all = objects_;
    all.push_back(compileImage(writeImage(image_), objects_.size(), target));
    return all;
  }

private:
  const Program &program_;
  Image image_;
  std::vector<std::string> objects_;
};

} // namespace

void exportLibrary(const CompiledModel &model, const std::filesystem::path &path,
                   const ExportOptions &options) {
  Recording::Pause pause;
  const PipelineOptions pipeline{.data = model.data(),
                                 .freeParams = model.options().freeParams,
                                 .fuse = model.options().fuse,
                                 .reduceData = model.options().reduceData,
                                 .target = codegen::Target::portable(options.cpu)};
  requireWritable(path, /*overwrite=*/true);
  const Linker linker;

  Exporter exporter(model.program(), pipeline.target);
  exporter.addVariant(pipeline);
  replaceFile(path, linker.link(exporter.objects(pipeline.target)));
}

} // namespace ppl
