#include "JIT/Programs/Sharding.h"

#include "Dialect/PPL/Transforms/Shards/RowEntries.h"
#include "Dialect/PPL/Transforms/Shards/Shard.h"
#include "JIT/Session.h"

namespace ppl::detail {

RowEntries rowEntriesOf(const Program &program, const std::string &plate, const Data &sample) {
  Session session(program);
  return ir::findRowEntries(session.onlyModel(), plate, sample);
}

RowsPart RowsPart::of(const Program &program, const std::string &plate, const Data &sample) {
  Session session(program);
  RowLayout layout = ir::keepRows(session.onlyModel(), plate, sample);
  session.verify();
  return {session.save(), std::move(layout)};
}

Program withRowsElsewhere(const Program &program, const std::string &plate, const Data &sample,
                          const ExternalFunction &scoreRows) {
  Session session(program);
  ir::keepRest(session.onlyModel(), plate, sample, [&](const Tensor &x) { return scoreRows(x); });
  session.verify();
  return session.save();
}

} // namespace ppl::detail
