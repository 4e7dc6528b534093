#pragma once

// Distributions, constraints, transforms and the random state.

#include "ppl/Distributions/Constraint.h"
#include "ppl/Distributions/Description.h"
#include "ppl/Distributions/Distribution.h"
#include "ppl/Distributions/Families.h"
#include "ppl/Distributions/Random.h"
#include "ppl/Distributions/Requirement.h"
#include "ppl/Distributions/Transform.h"
