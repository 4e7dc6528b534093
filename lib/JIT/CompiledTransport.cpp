#include "JIT/CompiledTransport.h"

#include "Dialect/PPL/Transforms/Passes.h"
#include "JIT/GradientKernel.h"
#include "JIT/Session.h"
#include "Tensor/Remarks.h"

namespace ppl::detail {

using ir::TransportFunction;

/// A function of a transport that has no gradient.
static Executable compileMap(const Program &rolled, PipelineOptions options, const Data &data,
                             TransportFunction function) {
  Session session(rolled);
  ir::TransportReport unread;
  session.run(ir::createChooseCoordinates(data, function, unread));
  options.data = data;
  options.wrt.emplace();
  return {session, options, Stage::Rolled};
}

struct TransportCode {
  /// The session holds the rewritten density.
  TransportCode(const Program &rolled, Session &session, const ir::TransportReport &report,
                PipelineOptions options, const Data &data)
      : layout(report.layout),
        restore(compileMap(rolled, options, data, TransportFunction::Restore)),
        survey(compileMap(rolled, options, data, TransportFunction::Survey)) {
    options.data = data;
    options.wrt = report.coordinates;
    if (suitsPlainCode(session)) {
      careful = std::make_unique<LazyCode>(session.save(), Stage::Rolled, options);
      options.plain = true;
    }
    density = std::make_unique<Executable>(session, options, Stage::Rolled);
  }

  bool fits(const Data &data) const {
    return density->fits(data) && restore.fits(data) && survey.fits(data);
  }

  TransportLayout layout;
  Executable restore, survey;
  std::unique_ptr<Executable> density;
  std::unique_ptr<LazyCode> careful;
};

namespace {

GradientKernel::Signature signatureOf(const TransportLayout &layout) {
  GradientKernel::Signature signature{.variables = layout.dimension};
  for (double first : layout.firstCoefficients())
    signature.otherInputs.push_back({first});
  return signature;
}

class BoundTransport final : public Transport {
public:
  BoundTransport(std::shared_ptr<TransportCode> code, const Data &data)
      : code_(std::move(code)),
        density_(*code_->density, code_->careful.get(), data, signatureOf(code_->layout)),
        restore_(code_->restore.bind(data)), survey_(code_->survey.bind(data)) {}

  const TransportLayout &layout() const override { return code_->layout; }
  double logDensity(const double *inputs, double *gradient) const override {
    return density_(inputs, gradient);
  }
  double restore(const double *inputs, double *q) const override { return (*restore_)(inputs, q); }
  void survey(const double *inputs, double *outputs) const override { (*survey_)(inputs, outputs); }
  double gradientCost() const override { return code_->density->cycles(); }

private:
  std::shared_ptr<TransportCode> code_;
  GradientKernel density_;
  std::unique_ptr<BoundKernel> restore_, survey_;
};

} // namespace

TransportCompiler::TransportCompiler(Program rolled, PipelineOptions options)
    : rolled_(std::move(rolled)), options_(std::move(options)) {
  options_.data.reset();
}

std::shared_ptr<TransportCode> TransportCompiler::fitting(const Data &data) {
  const std::scoped_lock lock(mutex_);
  if (latest_ && latest_->fits(data))
    return latest_;
  Session session(rolled_);
  ir::TransportReport report;
  session.run(ir::createChooseCoordinates(data, TransportFunction::Density, report));
  if (report.layout.notes.empty())
    return nullptr;
  return latest_ = std::make_shared<TransportCode>(rolled_, session, report, options_, data);
}

std::unique_ptr<Transport> TransportCompiler::bind(const Data &data) {
  try {
    // The model's main code has made the same ones.
    const Remarks repeated;
    const std::shared_ptr<TransportCode> code = fitting(data);
    return code ? std::make_unique<BoundTransport>(code, data) : nullptr;
  } catch (const Error &error) {
    remark(error.location(), "the model is sampled as it is written, since its coordinates could "
                             "not be rewritten: " +
                                 error.cause());
    return nullptr;
  }
}

} // namespace ppl::detail
