#pragma once

#include "JIT/Functions/NoisePlan.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Model/Layout.h"

#include <mutex>

namespace ppl::detail {

class BoundKernel;
class Executable;

struct ProcedureOptions {
  Recording::Captured captured = Recording::Captured::MustAgree;
  /// Differentiates the first result, which must be a scalar, by the arguments.
  bool differentiate = false;
  bool fuse = true;
  /// It must outlive the procedure.
  Recording::NewData *newData = nullptr;
  int vectorWidth = 0;
};

/// A random function of flat arguments, compiled for one Data. With a given seed it draws what an
/// eager run draws. Any number of threads may call it at once.
class Procedure {
public:
  /// Adds a real argument, and returns it.
  using Declare = std::function<Tensor(const std::string &name, const Shape &shape)>;
  /// Runs under no handlers.
  using Body = std::function<Data(const Data &data, const Declare &declare)>;

  Procedure(Body body, const Data &data, const ProcedureOptions &options);
  ~Procedure();

  const Layout &arguments() const { return arguments_; }
  /// Results are passed as reals, whatever their own dtypes.
  const Layout &results() const { return results_; }
  const std::vector<DType> &resultTypes() const { return resultTypes_; }

  /// Returns the first element of the first result, and fills each span that is not empty. If a
  /// check fails or a result is NaN, the body runs eagerly, and throws what it finds.
  double operator()(std::span<const double> arguments, uint64_t seed, std::span<double> results,
                    std::span<double> gradient = {}) const;

private:
  void runEagerly(std::span<const double> arguments, uint64_t seed) const;

  Body body_;
  Data data_;
  ProcedureOptions options_;
  Layout arguments_;
  Layout results_;
  std::vector<DType> resultTypes_;
  NoisePlan noise_;
  std::unique_ptr<Executable> executable_;
  std::unique_ptr<BoundKernel> kernel_;
  mutable std::mutex bodyMutex_;
};

} // namespace ppl::detail
