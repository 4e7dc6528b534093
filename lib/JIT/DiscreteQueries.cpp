#include "JIT/DiscreteQueries.h"

#include "Dialect/PPL/IR/Interpreter.h"
#include "Distributions/Noise.h"
#include "JIT/Session.h"
#include "ppl/Effects/Seed.h"
#include "ppl/Tensor/Shaping.h"

#include <cmath>

namespace ppl::detail {

namespace {

struct Signature : ir::ModelVisitor {
  explicit Signature(DiscreteQueries::Code &code) : code(code) {}

  Tensor input(const std::string &, const Tensor &placeholder) override {
    code.inputSize += placeholder.numel().peek();
    return placeholder;
  }
  void namedOutput(const ir::Output &output) override { code.outputs.push_back(output); }

  DiscreteQueries::Code &code;
};

} // namespace

const DiscreteQueries::Code &DiscreteQueries::codeFor(Query query) {
  std::scoped_lock lock(mutex_);
  if (auto found = codes_.find(query); found != codes_.end())
    return found->second;
  PipelineOptions options = options_;
  options.query = query == Query::Marginals ? "marginals" : query == Query::Map ? "map" : "draw";
  options.wrt.emplace();
  Session session(program_);
  session.run(options, Stage::Rolled, Stage::Function);
  // The code serves any data of these shapes, so no pass may look at the numbers.
  options.data.reset();
  Code code;
  Signature signature(code);
  ir::interpret(session.model(), signature);
  code.executable = std::make_unique<Executable>(session, options, Stage::Function);
  return codes_[query] = std::move(code);
}

Data BoundQueries::ask(DiscreteQueries &queries, const Data &data, Query query,
                       std::span<const double> q, std::optional<uint64_t> seed) {
  const DiscreteQueries::Code &code = queries.codeFor(query);
  std::unique_lock lock(mutex_);
  std::unique_ptr<BoundKernel> &kernel = kernels_[query];
  if (!kernel)
    kernel = code.executable->bind(data);
  lock.unlock();

  std::vector<double> inputs(q.begin(), q.end());
  auto drawNoise = [&] { return noise::uniform({code.inputSize - std::ssize(q)}).toVector(); };
  if (query == Query::Draw)
    std::ranges::copy(seed ? ppl::seed(drawNoise, *seed)() : drawNoise(),
                      std::back_inserter(inputs));
  int64_t count = 0;
  for (const ir::Output &output : code.outputs)
    count += output.value.numel().peek();
  std::vector<Element> flat(count + 1);
  if (!std::isfinite((*kernel)(inputs.data(), &flat.data()->real)))
    throw Error(ErrorKind::BadParameter, "the density is zero or undefined at this point, so the "
                                         "enumerated sites have no posterior there");

  Data results;
  const Element *next = flat.data();
  for (const auto &[name, like, stepNames] : code.outputs) {
    int64_t size = like.numel().peek();
    Tensor value = makeConstant(like.dtype(), like.shape(),
                                [&](Element *out) { std::copy_n(next, size, out); });
    next += size;
    if (!stepNames)
      results.set(name, value);
    for (size_t step = 0; stepNames && step < stepNames->size(); ++step)
      results.set((*stepNames)[step], value[step]);
  }
  return results;
}

} // namespace ppl::detail
