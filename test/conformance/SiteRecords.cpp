#include "SiteRecords.h"

namespace ppl::conformance {

namespace {

void writeInfer(Writer &writer, const Infer &infer) {
  writer.StartObject();
  if (infer.enumerate) {
    writer.Key("enumerate");
    writeString(writer, infer.enumerate == Enumerate::Parallel ? "parallel" : "sequential");
  }
  if (infer.expand) {
    writer.Key("expand");
    writer.Bool(*infer.expand);
  }
  if (infer.isAuxiliary) {
    writer.Key("is_auxiliary");
    writer.Bool(true);
  }
  if (infer.wasObserved) {
    writer.Key("was_observed");
    writer.Bool(true);
  }
  for (const auto &[key, value] : infer.user) {
    if (key.starts_with('_'))
      continue;
    writeString(writer, key);
    std::visit(
        [&]<class T>(const T &item) {
          if constexpr (std::same_as<T, bool>)
            writer.Bool(item);
          else if constexpr (std::same_as<T, std::string>)
            writeString(writer, item);
          else
            writeTensor(writer, item);
        },
        value);
  }
  writer.EndObject();
}

void writeFrames(Writer &writer, const std::vector<CondIndepStackFrame> &frames) {
  writer.StartArray();
  for (const CondIndepStackFrame &frame : frames) {
    writer.StartArray();
    writeString(writer, frame.name);
    if (frame.dim)
      writer.Int64(*frame.dim);
    else
      writer.Null();
    writer.Int64(frame.size);
    writer.Int64(frame.counter);
    writer.EndArray();
  }
  writer.EndArray();
}

void writeSampleFields(Writer &writer, const Trace &trace, const Message &site) {
  writer.Key("batch_shape");
  writeShape(writer, site.fn.batchShape());
  writer.Key("event_shape");
  writeShape(writer, site.fn.eventShape());
  writer.Key("log_prob_sum");
  writeTensor(writer, site.logProbSum());
  writer.Key("parents");
  writer.StartArray();
  for (const std::string &parent : trace.predecessors(site.name))
    writeString(writer, parent);
  writer.EndArray();
}

} // namespace

void writeSiteRecords(Writer &writer, const Trace &trace) {
  writer.StartArray();
  for (const Message &site : trace) {
    bool isSample = site.type == MessageType::Sample && site.kind != SiteKind::PlateIndices;
    if (!isSample && site.type != MessageType::Param)
      continue;
    writer.StartObject();
    writer.Key("name");
    writeString(writer, site.name);
    writer.Key("type");
    writeString(writer, isSample ? "sample" : "param");
    writer.Key("is_observed");
    writer.Bool(site.isObserved);
    writer.Key("shape");
    writeShape(writer, site.value.shape());
    writer.Key("value");
    writeTensor(writer, site.value);
    writer.Key("scale");
    writeTensor(writer, site.scale.defined() ? site.scale : 1.0);
    writer.Key("mask");
    writeTensor(writer, site.mask);
    writer.Key("cond_indep_stack");
    writeFrames(writer, site.condIndepStack);
    writer.Key("infer");
    writeInfer(writer, site.infer);
    if (isSample)
      writeSampleFields(writer, trace, site);
    writer.EndObject();
  }
  writer.EndArray();
}

} // namespace ppl::conformance
