// A ParamStore as a JSON file. docs/variational.md has the format.

#include "Data/JsonValue.h"
#include "Data/JsonWriter.h"
#include "Data/OutputFile.h"
#include "Distributions/Registry.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Effects/ParamStore.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <map>
#include <sstream>

namespace ppl {

using namespace detail;

namespace {

constexpr std::string_view format = "pplc-params";
constexpr int64_t version = 2;

std::string tensorText(const Tensor &value) {
  return fmt::format(R"({{"shape": [{}], "values": {}}})", fmt::join(value.shape().peek(), ", "),
                     jsonTensor(flatten(cast(value, DType::Real))));
}

std::string constraintText(const Constraint &constraint) {
  const Description description = constraint.describe();
  if (!isRegisteredConstraint(description.name))
    throw Error(ErrorKind::Unsupported,
                fmt::format("the constraint '{}' is not built in, so a file cannot name it; use an "
                            "unconstrained param, and transform it",
                            description.name));
  std::string text = R"({"name": )" + jsonString(description.name);
  for (const auto &[name, value] : description.arguments) {
    text += fmt::format(", {}: ", jsonString(name));
    if (const auto *base = std::get_if<Constraint>(&value))
      text += constraintText(*base);
    else if (const auto *count = std::get_if<int64_t>(&value))
      text += std::to_string(*count);
    else
      text += tensorText(std::get<Tensor>(value));
  }
  return text + "}";
}

Tensor readTensor(const JsonValue &json) {
  Shape shape;
  for (const JsonValue &size : json["shape"].children())
    shape.append(size.integer());
  std::vector<double> values;
  for (const JsonValue &value : json["values"].children())
    values.push_back(value.real());
  return tensor(values, shape);
}

Constraint readConstraint(const JsonValue &json) {
  Description description{json["name"].string(), {}};
  for (const JsonValue &argument : json.children()) {
    if (argument.key() == "name")
      continue;
    if (argument.isNumber())
      description.arguments.push_back({argument.key(), argument.integer()});
    else if (argument.find("name"))
      description.arguments.push_back({argument.key(), readConstraint(argument)});
    else
      description.arguments.push_back({argument.key(), readTensor(argument)});
  }
  return makeConstraint(description);
}

void readParam(const JsonValue &json, ParamStore &store) {
  const std::string &name = json["name"].string();
  const Constraint constraint = readConstraint(json["constraint"]);
  const Tensor saved = readTensor(json["unconstrained"]);
  if (store.contains(name) || !all(isFinite(saved)).item<bool>())
    throw Error(ErrorKind::BadData, fmt::format("'{}' is there twice, or is not finite", name));
  // A param must start in the interior, and the image of this one may have rounded onto a bound.
  const Transform bijection = bijectTo(constraint);
  try {
    store.set(name, bijection.forward(saved), constraint);
  } catch (const Error &) {
    store.set(name, bijection.forward(zeros(saved.shape())), constraint);
  }
  store.setUnconstrained(name, saved);
}

/// In version 1 an automatic guide or a baseline has a param for each step of a scan, such as
/// "auto.z[3].loc". This adds the one that holds all steps, "auto.z.loc". The others stay, since
/// the sites of a C++ loop may have such names too.
void addStackedSteps(ParamStore &store) {
  // By site and suffix, the lengths of the scans, which the name of the last step tells.
  std::map<std::pair<std::string, std::string>, std::vector<int64_t>> lasts;
  for (const std::string &name : store.names())
    for (const std::string suffix : {".loc", ".scale", ".baseline"}) {
      const size_t open = name.rfind('[');
      if (!name.ends_with("]" + suffix) || open == std::string::npos)
        continue;
      std::vector<int64_t> lengths;
      std::istringstream steps(name.substr(open + 1));
      for (int step = 0; steps >> step && step >= 0; steps.ignore())
        lengths.push_back(int64_t{step} + 1);
      if (!lengths.empty())
        lasts[{name.substr(0, open), suffix}] = lengths;
    }
  for (const auto &[key, lengths] : lasts) {
    const auto &[site, suffix] = key;
    if (store.contains(site + suffix))
      continue;
    Constraint constraint = real;
    Tensor steps;
    try {
      steps = stackSteps(site, lengths, [&](const std::string &step) {
        constraint = store.constraint(step + suffix);
        return store.unconstrained(step + suffix);
      });
    } catch (const Error &) {
      // A step is missing or has another shape, so these are not the steps of a scan.
      continue;
    }
    store.set(site + suffix, bijectTo(constraint).forward(zeros(steps.shape())), constraint);
    store.setUnconstrained(site + suffix, steps);
  }
}

} // namespace

void ParamStore::save(const std::filesystem::path &path) const {
  const ParamStore snapshot = *this;
  std::vector<std::string> params;
  for (const std::string &name : snapshot.names()) {
    try {
      const Tensor value = snapshot.unconstrained(name);
      if (!all(isFinite(value)).item<bool>())
        throw Error(ErrorKind::BadParameter, "the param is not finite, so it cannot be saved");
      params.push_back(fmt::format(
          "\n  {{\"name\": {}, \"constraint\": {}, \"unconstrained\": {}}}", jsonString(name),
          constraintText(snapshot.constraint(name)), tensorText(value)));
    } catch (Error &error) {
      error.atSite(name);
      throw;
    }
  }
  replaceFile(path, fmt::format("{{\"format\": \"{}\", \"version\": {}, \"params\": [{}\n]}}\n",
                                format, version, fmt::join(params, ",")));
}

ParamStore ParamStore::load(const std::filesystem::path &path) {
  try {
    std::ifstream file(path, std::ios::binary);
    if (!file)
      throw Error(ErrorKind::BadData, std::generic_category().message(errno));
    std::ostringstream text;
    text << file.rdbuf();
    const JsonValue json = JsonValue::parse(text.view());
    if (!json.find("format") || json["format"].string() != format)
      throw Error(ErrorKind::BadData, "ParamStore::save did not write this file");
    const int64_t stated = json["version"].integer();
    if (stated < 1 || stated > version)
      throw Error(
          ErrorKind::BadData,
          fmt::format("the file has format version {}, but this pplc reads versions 1 to {}{}",
                      stated, version, stated > version ? "; upgrade pplc" : ""));
    ParamStore store;
    for (const JsonValue &param : json["params"].children())
      readParam(param, store);
    if (stated == 1)
      addStackedSteps(store);
    return store;
  } catch (const Error &error) {
    throw Error(ErrorKind::BadData,
                fmt::format("cannot load params from '{}': {}", path.string(), error.cause()));
  }
}

} // namespace ppl
