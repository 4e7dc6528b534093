#pragma once

// Code that most runs never need, and that is compiled when one does.

#include "JIT/Executable.h"
#include "ppl/JIT/Program.h"

#include <mutex>

namespace ppl::detail {

/// Any number of threads may use it.
class LazyCode {
public:
  /// The program is at the stage `from`. The data of the options is left aside.
  LazyCode(Program program, Stage from, PipelineOptions options);

  /// Its rewrites of the data may rest on other facts than those of the model's main code, so data
  /// that fits the one may not fit the other. What has to be compiled is added to the report.
  std::shared_ptr<const Executable> fitting(const Data &data, CompileReport &report);

private:
  Program program_;
  Stage from_;
  PipelineOptions options_;
  std::mutex mutex_;
  std::shared_ptr<const Executable> latest_;
  std::optional<Error> refusal_;
};

/// That code, bound to one set of data when it is first asked for. Any number of threads may use
/// it.
class LazyKernel {
public:
  /// The code must outlive this.
  LazyKernel(LazyCode &code, Data data) : code_(code), data_(std::move(data)) {}

  const BoundKernel &get(CompileReport *report = nullptr) const;

private:
  LazyCode &code_;
  Data data_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Executable> executable_;
  mutable std::unique_ptr<BoundKernel> kernel_;
};

} // namespace ppl::detail
