#pragma once

#include "Effects/ControlFlow/ScanRecorder.h"
#include "JIT/Functions/NoisePlan.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Model/Layout.h"

#include <mutex>

namespace ppl::detail {

class Executable;
class GradientKernel;
class LazyCode;
class Session;

struct ProcedureOptions {
  Recording::Captured captured = Recording::Captured::MustAgree;
  /// Differentiates the first result, which must be a scalar, by the arguments.
  bool differentiate = false;
  bool fuse = true;
  /// It must outlive the procedure.
  Recording::NewData *newData = nullptr;
  /// ScanMode::Unrolled if it is known that the scans cannot stay loops.
  ScanMode scans = ScanMode::Loop;
  int vectorWidth = 0;
};

/// A random function of flat arguments, compiled for one Data. With a given seed it draws what a
/// run under ScanMode::Stepwise draws or, if its scans had to be unrolled, an eager one. Any number
/// of threads may call it at once.
class Procedure {
public:
  /// What the body can ask for, both while it is recorded and when it runs to explain a failure.
  class Context {
  public:
    virtual ~Context() = default;

    /// Adds a real argument, and returns it.
    virtual Tensor declare(const std::string &name, const Shape &shape) = 0;
    /// The results of a function whose use of noise depends on whether scans are loops. A run that
    /// explains a failure does not call it, and gets what the compiled code has computed.
    virtual Data settle(const std::function<Data()> &function) = 0;
  };
  /// Runs under a ScanRecorder, and under no handlers.
  using Body = std::function<Data(const Data &data, Context &context)>;

  /// While alive, calls on this thread do not look for the cause of a failure, which takes a run
  /// through every step of every scan.
  class Unexplained {
  public:
    Unexplained();
    Unexplained(const Unexplained &) = delete;
    Unexplained &operator=(const Unexplained &) = delete;
    ~Unexplained();

  private:
    bool outer_;
  };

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
  class Tracer;
  class Explainer;

  /// One call of Context::settle().
  struct Settled {
    Layout values;
    std::vector<DType> types;
    size_t noiseCount;
  };

  /// Of the session's module, which is at Stage::Function.
  void compile(Session &session, const Data &entries, const std::vector<std::string> &wrt);
  void runEagerly(std::span<const double> arguments, uint64_t seed, const double *settled) const;

  Body body_;
  Data data_;
  ProcedureOptions options_;
  Layout arguments_;
  Layout results_;
  std::vector<DType> resultTypes_;
  std::vector<Settled> settled_;
  /// The elements of all those, which the code writes after the results.
  size_t settledCount_ = 0;
  NoisePlan noise_;
  std::unique_ptr<Executable> executable_;
  std::unique_ptr<LazyCode> careful_;
  std::unique_ptr<GradientKernel> kernel_;
  mutable std::mutex bodyMutex_;
};

} // namespace ppl::detail
