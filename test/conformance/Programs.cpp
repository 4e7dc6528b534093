// The eager mode of the programs suite.

#include "Execution.h"
#include "Handlers.h"
#include "SiteRecords.h"
#include "ppl/Effects/Effects.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::conformance {

namespace {

void writePath(Writer &reply, const Trace &path) {
  reply.StartObject();
  reply.Key("sites");
  reply.StartArray();
  for (const Message &site : path) {
    if (site.type != MessageType::Sample || site.kind == SiteKind::PlateIndices)
      continue;
    reply.StartArray();
    writeString(reply, site.name);
    writeTensor(reply, site.value);
    reply.EndArray();
  }
  reply.EndArray();
  reply.Key("log_density");
  writeTensor(reply, path.logProbSum());
  reply.Key("return");
  writeTensor(reply, path.returnValue());
  reply.EndObject();
}

void writePaths(Writer &reply, const Case &program) {
  std::queue<Trace> queue({Trace()});
  std::vector<Tensor> densities;
  reply.Key("paths");
  reply.StartArray();
  const auto nextPath = trace(withQueue(program.innerModel(), queue));
  while (!queue.empty()) {
    const Trace path = nextPath.getTrace(program.inputs());
    writePath(reply, path);
    densities.push_back(path.logProbSum());
  }
  reply.EndArray();
  reply.Key("log_density");
  writeTensor(reply, logsumexp(stack(densities)));
}

void writePosterior(Writer &reply, const Case &program, const Trace &enumerated) {
  const Data probabilities = marginals(enumerated);
  reply.Key("marginals");
  writeData(reply, probabilities);

  const auto best = inferDiscrete(
      Handled(ValuesMessenger(program.values(), ValuesMessenger::Serves::Unmarked),
              program.innerModel()),
      {.firstAvailableDim = readInteger(member(program.handlers().back(), "first_available_dim")),
       .temperature = 0});
  const Trace assignment = trace(best).getTrace(program.inputs());
  Data states;
  for (const std::string &name : probabilities.keys())
    states.set(name, assignment[name].value);
  reply.Key("map");
  writeData(reply, states);
}

void writeInnerTraces(Writer &reply, const InnerTraces &traces) {
  reply.Key("traces");
  reply.StartObject();
  for (const auto &[name, innerTrace] : traces) {
    writeString(reply, name);
    writeSiteRecords(reply, innerTrace);
  }
  reply.EndObject();
}

} // namespace

void answerProgram(const Json &request, Writer &reply) {
  const Case program(request);
  auto scope = with(ParamStore(), ValuesMessenger(program.values()));
  if (program.endsIn("queue"))
    return writePaths(reply, program);

  const Execution execution(program, program.inputs());
  reply.Key("log_density");
  writeTensor(reply, execution.logDensity);
  reply.Key("sites");
  writeSiteRecords(reply, execution.model);
  reply.Key("return");
  writeTensor(reply, execution.model.returnValue());
  if (!execution.innerTraces.empty())
    writeInnerTraces(reply, execution.innerTraces);
  if (program.guide()) {
    reply.Key("guide_sites");
    writeSiteRecords(reply, execution.guide);
  } else if (program.endsIn("enum")) {
    writePosterior(reply, program, execution.model);
  }
}

} // namespace ppl::conformance
