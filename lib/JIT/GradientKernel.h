#pragma once

#include "JIT/LazyCode.h"
#include "Tensor/Graph/Node.h"

#include <cmath>

namespace ppl::detail {

/// An objective and its gradient on one set of data. It runs the plain code, and the careful code
/// only where that gives a finite objective with a gradient that is not (Derivatives/Plain.h).
///
/// Some data spoils the plain gradient nearly everywhere. Two fixed points show that at once, and
/// the careful code is then the only one. So each result is a function of the inputs and the data
/// alone, whatever was evaluated before. Any number of threads may call it at once.
class GradientKernel {
public:
  struct Signature {
    /// The inputs that the gradient is by, which come first.
    size_t variables = 0;
    /// Any values that the other inputs may take.
    std::vector<Element> otherInputs = {};
    size_t outputsBeforeGradient = 0;
    size_t outputsAfterGradient = 0;
  };

  /// Both codes must outlive this. `careful` is null if `first` is careful itself. The report
  /// learns if that is taken at once, and what it took to compile.
  GradientKernel(const Executable &first, LazyCode *careful, const Data &data,
                 const Signature &signature, CompileReport *report = nullptr);

  double operator()(const double *inputs, double *outputs) const {
    const double objective = (*first_)(inputs, outputs);
    return isPlain_ && isSpoiled(objective, outputs) ? careful_->get()(inputs, outputs) : objective;
  }

private:
  bool hasFiniteGradient(const double *outputs) const;
  bool isSpoiled(double objective, const double *outputs) const {
    return std::isfinite(objective) && !hasFiniteGradient(outputs);
  }
  bool passesProbes(const Signature &signature) const;

  std::unique_ptr<BoundKernel> own_;
  std::optional<LazyKernel> careful_;
  const BoundKernel *first_;
  bool isPlain_;
  size_t gradientAt_, gradientSize_;
};

/// Whether plain code suits a module. It does not if that calls a user's function, which must see
/// no point but those that are asked for, and each only once.
bool suitsPlainCode(Session &session);

} // namespace ppl::detail
