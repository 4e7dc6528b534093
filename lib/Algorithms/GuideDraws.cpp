#include "Algorithms/Latents.h"
#include "Algorithms/Particle.h"
#include "Algorithms/Seeds.h"
#include "Effects/Steps.h"
#include "Tensor/Node.h"
#include "ppl/Algorithms/Svi.h"
#include "ppl/Effects/Effects.h"
#include "ppl/JIT/CompiledLoss.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace ppl {

using namespace detail;

namespace {

/// Gives the sites that the guide leaves to enumeration values without numbers, so that whatever
/// depends on one has none either.
class Unknowns : public Messenger {
public:
  void processSample(Message &site) override {
    if (!isLatent(site) || site.done)
      return;
    if (!site.infer.enumerate)
      throw Error(ErrorKind::BadUsage,
                  "the site is latent in the model, but the guide lacks it; add it to the guide");
    site.value = makePlaceholder(site.fn.dtype(), site.fn.shape());
    site.done = true;
  }
};

struct Output {
  std::string name;
  bool isInScan;
  DType dtype;
};

std::vector<Output> findOutputs(const Model &model, const Model &guide, const Data &data,
                                const ParamStore &store) {
  const Isolation isolation(store, 0);
  const Trace own = trace(guide).getTrace(data);
  auto scope = with(trace(), Unknowns(), replay(own));
  model(data);
  for (const Trace *sites : {&own, &scope->trace()})
    for (const std::string &name : sites->paramNodes())
      if (!store.contains(name))
        throw Error(
            ErrorKind::MissingKey,
            fmt::format("the param store has no '{}'; fit the guide with svi() first", name));

  std::vector<Output> outputs;
  std::set<std::string> seen, leftOut;
  for (const Message &site : scope->trace()) {
    if (!isLatent(site) &&
        (site.type != MessageType::Sample || site.kind != SiteKind::Deterministic))
      continue;
    const std::string name(site.steps.empty() ? site.name : plainName(site.name));
    if (site.value.isAbstract() || std::ranges::any_of(site.condIndepStack, subsamples))
      leftOut.insert(name);
    if (seen.insert(name).second)
      outputs.push_back({name, !site.steps.empty(), site.value.dtype()});
  }
  std::erase_if(outputs, [&](const Output &output) { return leftOut.contains(output.name); });
  return outputs;
}

} // namespace

Draws drawFromGuide(const Model &model, const Model &guide, const Data &data,
                    const ParamStore &store, const GuideDrawOptions &options) {
  if (options.draws < 0)
    throw Error(ErrorKind::BadUsage,
                fmt::format("draws is {}, but must not be negative", options.draws));
  const std::vector<Output> outputs = findOutputs(model, guide, data, store);
  auto drawOnce = [&](const Data &inputs) {
    const Trace sites = trace(replay(model, trace(guide).getTrace(inputs))).getTrace(inputs);
    Data values{{"_LOSS", 0.0}};
    for (const auto &[name, isInScan, dtype] : outputs)
      values.set(name, isInScan ? sites.stacked(name) : sites[name].value);
    return values;
  };
  ParamStore copy = store;
  const CompiledLoss compiled = compileLoss(drawOnce, data, copy);

  const std::vector<double> params = compiled.read(store);
  std::vector<double> gradient(params.size()), row(compiled.results().dimension()), rows;
  int64_t count = 0;
  // The complement keeps the draws apart from the noise of an svi() with the same seed.
  for (; count < options.draws && !options.stopToken.stop_requested(); ++count) {
    compiled(params, seedOfCall(~options.seed, count), gradient, row);
    rows.insert(rows.end(), row.begin(), row.end());
  }

  const Tensor table = tensor(rows, {count, row.size()});
  Draws::Chain chain;
  for (const Output &output : outputs) {
    const Layout::Entry &entry = compiled.results()[output.name];
    const Tensor columns = slice(table, 1, entry.offset, entry.offset + entry.size);
    chain.values.set(output.name, cast(reshape(columns, Shape{count} + entry.shape), output.dtype));
  }
  return Draws({std::move(chain)}, count < options.draws);
}

} // namespace ppl
