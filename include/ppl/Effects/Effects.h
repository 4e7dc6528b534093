#pragma once

// The primitives of a model, the handlers, and Trace.

#include "ppl/Effects/Cond.h"
#include "ppl/Effects/Effectful.h"
#include "ppl/Effects/Guide.h"
#include "ppl/Effects/Handler.h"
#include "ppl/Effects/Handlers.h"
#include "ppl/Effects/Message.h"
#include "ppl/Effects/Messenger.h"
#include "ppl/Effects/ParamStore.h"
#include "ppl/Effects/Posterior.h"
#include "ppl/Effects/Primitives.h"
#include "ppl/Effects/Runtime.h"
#include "ppl/Effects/Scan.h"
#include "ppl/Effects/Scope.h"
#include "ppl/Effects/Solvers.h"
#include "ppl/Effects/Trace.h"
#include "ppl/Effects/Validation.h"
#include "ppl/Effects/While.h"
#include "ppl/Effects/WithGradient.h"
