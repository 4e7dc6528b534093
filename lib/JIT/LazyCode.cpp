#include "JIT/LazyCode.h"

#include "JIT/Session.h"
#include "JIT/Stopwatch.h"
#include "Tensor/Remarks.h"

namespace ppl::detail {

LazyCode::LazyCode(Program program, Stage from, PipelineOptions options)
    : program_(std::move(program)), from_(from), options_(std::move(options)) {
  options_.data.reset();
}

std::shared_ptr<const Executable> LazyCode::fitting(const Data &data, CompileReport &report) {
  std::scoped_lock lock(mutex_);
  if (refusal_)
    throw Error(*refusal_);
  if (latest_ && latest_->fits(data))
    return latest_;
  PipelineOptions options = options_;
  options.data = data;
  Stopwatch watch;
  // The main code has made the same ones.
  const Remarks repeated;
  try {
    Session session(program_);
    latest_ = std::make_shared<Executable>(session, options, from_);
  } catch (const Error &error) {
    if (error.kind() == ErrorKind::Unsupported)
      refusal_ = error;
    throw;
  }
  report.code = latest_->origin();
  report.codeSeconds += latest_->codeSeconds();
  report.passSeconds += watch.lap() - latest_->codeSeconds();
  return latest_;
}

const BoundKernel &LazyKernel::get(CompileReport *report) const {
  std::scoped_lock lock(mutex_);
  if (!kernel_) {
    const Recording::Pause pause;
    CompileReport unread;
    executable_ = code_.fitting(data_, report ? *report : unread);
    kernel_ = executable_->bind(data_);
  }
  return *kernel_;
}

} // namespace ppl::detail
