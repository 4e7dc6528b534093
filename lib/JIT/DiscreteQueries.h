#pragma once

// Code for the posterior of a model's enumerated sites, compiled when it is first asked for.

#include "Dialect/PPL/Transforms/Enumeration/Enumerator.h"
#include "JIT/Executable.h"
#include "ppl/JIT/Program.h"

#include <map>
#include <mutex>

namespace ppl::detail {

using ir::Query;

/// Serves all data that the model's own code fits. Any number of threads may use it.
class DiscreteQueries {
public:
  struct Code {
    std::unique_ptr<Executable> executable;
    int64_t inputSize = 0;
    /// With abstract values, for their dtypes and shapes.
    std::vector<ir::Output> outputs;
  };

  /// The program is at Stage::Rolled.
  DiscreteQueries(Program program, PipelineOptions options)
      : program_(std::move(program)), options_(std::move(options)) {}

  const Code &codeFor(Query query);

private:
  Program program_;
  PipelineOptions options_;
  std::mutex mutex_;
  std::map<Query, Code> codes_;
};

/// That code, bound to one set of data.
class BoundQueries {
public:
  Data ask(DiscreteQueries &queries, const Data &data, Query query, std::span<const double> q,
           std::optional<uint64_t> seed);

private:
  std::mutex mutex_;
  std::map<Query, std::unique_ptr<BoundKernel>> kernels_;
};

} // namespace ppl::detail
