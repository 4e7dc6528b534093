// The eager mode of the programs suite.

#include "Case.h"
#include "Handlers.h"
#include "SiteRecords.h"
#include "ppl/Effects/Effects.h"
#include "ppl/Tensor/Elementwise.h"

namespace ppl::conformance {

void answerProgram(const Json &request, Writer &reply) {
  Case program(request);
  Data inputs = program.inputs();
  auto scope = with(ParamStore(), ValuesMessenger(program.values()));
  auto record = [&](const Case::Function &function) {
    return trace(function, {.graphType = GraphType::Dense}).getTrace(inputs);
  };

  InnerTraces innerTraces;
  Case::Function model = program.model(&innerTraces);
  Trace guideTrace;
  if (Case::Function guide = program.guide()) {
    guideTrace = record(guide);
    model = replay(model, guideTrace);
    reply.Key("guide_sites");
    writeSiteRecords(reply, guideTrace);
  }
  Trace modelTrace = record(model);

  reply.Key("log_density");
  writeTensor(reply, modelTrace.logProbSum() - guideTrace.logProbSum());
  reply.Key("sites");
  writeSiteRecords(reply, modelTrace);
  reply.Key("return");
  writeTensor(reply, modelTrace.returnValue());
  if (innerTraces.empty())
    return;
  reply.Key("traces");
  reply.StartObject();
  for (const auto &[name, innerTrace] : innerTraces) {
    writeString(reply, name);
    writeSiteRecords(reply, innerTrace);
  }
  reply.EndObject();
}

} // namespace ppl::conformance
