#pragma once

// The primitive that calls a user's C++ function, which is in the node's body. The operand is
// [..., inputs]. The first attribute is the order of the derivative: 0 gives the values
// [..., outputs], and 1 the Jacobians [..., outputs, inputs]. The second is the function's address,
// so whatever compares nodes by their attributes tells two functions apart.
//
// Compiled code gets that address among the sizes of its call. Like any large number, it is in the
// code's table of numbers, so one piece of machine code serves every function.

#include "Tensor/Regions/Body.h"
#include "ppl/Tensor/External.h"

namespace ppl::detail {

struct Foreign {
  std::string name;
  int64_t inputs;
  int64_t outputs;
  ArrayFunction value;
  ArrayFunction jacobian;
};

/// No exception can pass through compiled code. So one from a user's function waits on its thread,
/// and later calls there give NaN. Whatever runs code with such calls must call this afterwards.
void rethrowFromExternal();

} // namespace ppl::detail
