#pragma once

#include "Bridge/Recorder.h"
#include "JIT/Session.h"

namespace ppl::detail {

/// The entries of `data`, as a Recording takes them.
std::map<std::string, Tensor> entriesOf(const Data &data);

/// Traces a model and lowers it into the session's empty module. Returns `data`, with any entries
/// that the model has brought with it.
///
/// Its outermost handlers run as passes on the IR wherever that gives what running the model under
/// them gives. It does not if, say, a condition changes the shape of a value or C++ branches on
/// one, and the model is then traced a second time, under its handlers.
Data lowerModel(Session &session, const Model &model, const Data &data, Recording::Captured captured,
                bool strict, ir::ParamValues &params);

} // namespace ppl::detail
