#pragma once

// Tensor, and every operation on it.

#include "ppl/Tensor/Elementwise.h"
#include "ppl/Tensor/Grad.h"
#include "ppl/Tensor/LinearAlgebra.h"
#include "ppl/Tensor/Reductions.h"
#include "ppl/Tensor/Shaping.h"
#include "ppl/Tensor/Tensor.h"
