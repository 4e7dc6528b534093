#pragma once

// All of pplc, but for the conversions in <ppl/Eigen.h>.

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
#include "ppl/Report/Report.h"
#include "ppl/Tensor/Operations.h"
