#pragma once

// All of pplc, but for the conversions in <ppl/Eigen.h>. Include these two; the others may move.
//
// A program that compiles against this release compiles against later ones, and means the same, if
// it leaves room for them to grow:
//
// - Namespace ppl::detail, and all that is private, may change.
// - A struct may gain fields anywhere, each with a default that keeps today's meaning. So name the
//   fields, as in `{.chains = 2, .seed = 1}`; those of options are in alphabetical order.
// - An enum may gain values at its end, and a base class virtual methods that have a default.
// - A function may gain overloads and default arguments, so call it rather than take its address.
// - The namespace may gain names, which `using namespace ppl` then brings beside your own.

#include "ppl/Algorithms/Predict.h"
#include "ppl/Algorithms/Svi.h"
#include "ppl/Data/Data.h"
#include "ppl/Data/Table.h"
#include "ppl/Distributions/Distributions.h"
#include "ppl/Effects/Effects.h"
#include "ppl/Inference/Inference.h"
#include "ppl/JIT/AxisLabels.h"
#include "ppl/JIT/CompiledFunction.h"
#include "ppl/JIT/CompiledLoss.h"
#include "ppl/JIT/CompiledModel.h"
#include "ppl/JIT/Export.h"
#include "ppl/Report/Report.h"
#include "ppl/Tensor/External.h"
#include "ppl/Tensor/Operations.h"
