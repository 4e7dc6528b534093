#pragma once

#include "Bridge/Recorder.h"
#include "JIT/Session.h"

namespace ppl::detail {

/// What the tracings of one model share.
struct TraceHistory {
  /// The data of the first. The tensors that the model holds must agree with it, and are replaced
  /// by the entries of any later data.
  std::optional<Data> firstData;
  ir::ParamValues params;
};

/// Traces a model and lowers it into the session's empty module. Returns `data`, with any entries
/// that the model has brought with it. The module is not verified: any pass does that in reading
/// it.
///
/// Its outermost handlers run as passes on the IR wherever that gives what running the model under
/// them gives. It does not if, say, a condition changes the shape of a value or C++ branches on
/// one, and the model is then traced a second time, under its handlers.
Data lowerModel(Session &session, const Model &model, const Data &data, bool strict,
                TraceHistory &history);

} // namespace ppl::detail
