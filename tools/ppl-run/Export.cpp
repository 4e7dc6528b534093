#include "Commands.h"

namespace ppl::run {

void exportModel(const Inputs &inputs, const LibraryOptions &options) {
  const CompiledModel model = inputs.compile();
  try {
    const ExportReport report = exportLibrary(model, options.path, options.code);
    for (const std::string &limit : report.limits)
      warn("in this library, " + limit);
  } catch (const Error &error) {
    // The model has compiled, so only the name of the processor can be at fault.
    if (error.kind() == ErrorKind::BadUsage)
      throw UsageError(std::string("--cpu: ") + error.what());
    throw;
  }
}

} // namespace ppl::run
