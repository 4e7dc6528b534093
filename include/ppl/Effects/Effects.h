#pragma once

// The primitives of a model, the handlers, and Trace.

#include "ppl/Effects/Condition.h"
#include "ppl/Effects/Handler.h"
#include "ppl/Effects/Markov.h"
#include "ppl/Effects/Mask.h"
#include "ppl/Effects/Message.h"
#include "ppl/Effects/Messenger.h"
#include "ppl/Effects/ParamStore.h"
#include "ppl/Effects/Plate.h"
#include "ppl/Effects/Primitives.h"
#include "ppl/Effects/Replay.h"
#include "ppl/Effects/Scale.h"
#include "ppl/Effects/Scope.h"
#include "ppl/Effects/Seed.h"
#include "ppl/Effects/SiteValues.h"
#include "ppl/Effects/Trace.h"
#include "ppl/Effects/TraceMessenger.h"
