#pragma once

#include "ppl/Inference/Diagnostics.h"
#include "ppl/Inference/Draws.h"
#include "ppl/Inference/Loo.h"
#include "ppl/Inference/Nuts.h"
#include "ppl/Inference/Optimize.h"
#include "ppl/Inference/Pathfinder.h"
