#pragma once

// Tensor, and every operation on it.
//
// Some are declared `template <class = void>` and are called like any other function. Where a
// program's own function of that name, or the C library's, fits a call equally well, a template
// yields to it, so the call keeps the meaning that it had before pplc had the operation.

#include "ppl/Tensor/Elementwise.h"
#include "ppl/Tensor/Grad.h"
#include "ppl/Tensor/LinearAlgebra.h"
#include "ppl/Tensor/Reductions.h"
#include "ppl/Tensor/Series.h"
#include "ppl/Tensor/Shaping.h"
#include "ppl/Tensor/Tensor.h"
