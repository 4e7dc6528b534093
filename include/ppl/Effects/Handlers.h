#pragma once

// The handlers.

#include "ppl/Effects/Block.h"
#include "ppl/Effects/Collapse.h"
#include "ppl/Effects/Condition.h"
#include "ppl/Effects/Enumerate.h"
#include "ppl/Effects/Escape.h"
#include "ppl/Effects/Intervene.h"
#include "ppl/Effects/Lift.h"
#include "ppl/Effects/Markov.h"
#include "ppl/Effects/Mask.h"
#include "ppl/Effects/Plate.h"
#include "ppl/Effects/Queue.h"
#include "ppl/Effects/Reparam.h"
#include "ppl/Effects/Replay.h"
#include "ppl/Effects/Scale.h"
#include "ppl/Effects/Seed.h"
#include "ppl/Effects/SiteValues.h"
#include "ppl/Effects/TraceMessenger.h"
