#include "Host.h"

#include "Data/Formats.h"
#include "Tools.h"

namespace ppl::run {

Data Host::finish(Data data, const TableOptions &table, const FitRecord &) {
  return detail::finishTables(std::move(data), table);
}

Draws Host::predict(const Inputs &inputs, const Draws *posterior, const PredictOptions &options,
                    bool) {
  return posterior ? ppl::predict(inputs.program, *posterior, inputs.data, options)
                   : ppl::predict(inputs.program, inputs.data, options);
}

} // namespace ppl::run

int ppl::runMain(int argc, char **argv) {
  run::Host alone;
  return run::runOn(alone, argc, argv);
}
