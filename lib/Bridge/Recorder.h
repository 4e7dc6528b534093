#pragma once

#include "Bridge/StatementTree.h"
#include "ppl/Effects/Trace.h"

#include <functional>

namespace ppl::ir {

/// The values of params, by name.
using ParamValues = std::map<std::string, Tensor>;

/// One run of a model with abstract latents.
struct RecordedModel {
  /// The value of each site is a node of its own, from which all that follows is computed.
  Trace trace;
  /// The sites of the trace that the IR needs, in order and in their scans. The indices of a plate
  /// are among them only if they are to be drawn.
  Statements statements;
  /// Whether a messenger inside could have seen what a handler outside does to a message.
  bool hasObservers = false;
};

/// Traces a model on an empty handler stack, within the active Recording. Values are not validated,
/// since a pass may yet mask or replace them. A param takes its value from `params` or, if it is
/// not there, from the store, and is then added.
RecordedModel recordModel(const std::function<void()> &model, ParamValues &params);

} // namespace ppl::ir
