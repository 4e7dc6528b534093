#pragma once

#include "JIT/Pipeline.h"
#include "Model/Transport.h"
#include "ppl/JIT/Program.h"

#include <mutex>

namespace ppl::detail {

struct TransportCode;

/// Compiles the coordinates in which a model is best sampled, when they are first asked for, and
/// again if other data needs other code. Any number of threads may use it.
class TransportCompiler {
public:
  /// The program is at Stage::Rolled. The data of the options is left aside.
  TransportCompiler(Program rolled, PipelineOptions options);

  /// Null if the coordinates are the model's own.
  std::unique_ptr<Transport> bind(const Data &data);

private:
  std::shared_ptr<TransportCode> fitting(const Data &data);

  Program rolled_;
  PipelineOptions options_;
  std::mutex mutex_;
  std::shared_ptr<TransportCode> latest_;
};

} // namespace ppl::detail
