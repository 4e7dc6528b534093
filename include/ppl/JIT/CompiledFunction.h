#pragma once

#include "ppl/Data/Data.h"
#include "ppl/Data/Names.h"

#include <functional>

namespace ppl {

struct FunctionOptions {
  /// See CompileOptions.
  bool fuse = true;
  /// The result to differentiate, which must be a scalar. By default, the first.
  std::string of = {};
  /// See CompileOptions.
  Integer<int> vectorWidth = 0;
  /// The inputs to differentiate by. They are taken as reals, and C++ cannot branch on them.
  Names wrt = {};
};

struct FunctionResult {
  /// The result that was differentiated, or else the first.
  Tensor value;
  /// Every result by name. That of a function that returns one tensor is called "value".
  Data values;
  /// The gradient by each input in `wrt`, under the input's name and in its shape.
  Data gradients;
};

/// A function of named tensors as machine code. It is cheap to copy, and may be called from many
/// threads at once.
class CompiledFunction {
public:
  using Function = std::function<Data(const Data &)>;

  /// See compileFunction().
  CompiledFunction(Function function, const Data &inputs, FunctionOptions options = {});

  /// Inputs are taken as they are, with no bijection. If they differ from the last ones in a key, a
  /// shape, a dtype or a number that C++ looked at, the function is traced and compiled again.
  FunctionResult operator()(const Data &inputs) const;

private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Compiles a function from `const Data &` to a Tensor, or to a Data of several. It may trace
/// models inside, but must draw nothing. Every entry of `inputs` is an argument of the compiled
/// code, and any other tensor that the function holds is a constant.
template <std::invocable<const Data &> F>
CompiledFunction compileFunction(F function, const Data &inputs, FunctionOptions options = {}) {
  if constexpr (std::same_as<std::decay_t<std::invoke_result_t<F &, const Data &>>, Data>)
    return {std::move(function), inputs, std::move(options)};
  else
    return {[function = std::move(function)](const Data &data) mutable {
              return Data{{"value", function(data)}};
            },
            inputs, std::move(options)};
}

} // namespace ppl
