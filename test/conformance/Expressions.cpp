#include "Environment.h"
#include "ppl/Tensor/Operations.h"

#include <functional>

namespace ppl::conformance {

namespace {

using Arguments = std::vector<Tensor>;

/// Picks from the last axis of a table, whose other axes broadcast with the index.
Tensor gatherLast(Tensor table, const Tensor &index) {
  Tensor column = unsqueeze(index, -1);
  while (table.rank() < column.rank())
    table = unsqueeze(table, 0);
  while (column.rank() < table.rank())
    column = unsqueeze(column, 0);
  return squeeze(gather(table, -1, column), -1);
}

const std::map<std::string, std::function<Tensor(const Arguments &)>> operators = {
    {"add", [](const Arguments &x) { return x.at(0) + x.at(1); }},
    {"sub", [](const Arguments &x) { return x.at(0) - x.at(1); }},
    {"mul", [](const Arguments &x) { return x.at(0) * x.at(1); }},
    {"div", [](const Arguments &x) { return x.at(0) / x.at(1); }},
    {"neg", [](const Arguments &x) { return -x.at(0); }},
    {"exp", [](const Arguments &x) { return exp(x.at(0)); }},
    {"log", [](const Arguments &x) { return log(x.at(0)); }},
    {"tanh", [](const Arguments &x) { return tanh(x.at(0)); }},
    {"sigmoid", [](const Arguments &x) { return sigmoid(x.at(0)); }},
    {"lt", [](const Arguments &x) { return cast(x.at(0) < x.at(1), DType::Real); }},
    {"where", [](const Arguments &x) { return where(x.at(0) != 0, x.at(1), x.at(2)); }},
    {"sum", [](const Arguments &x) { return sum(x.at(0), x.at(1).item<int64_t>()); }},
    {"unsqueeze", [](const Arguments &x) { return unsqueeze(x.at(0), x.at(1).item<int64_t>()); }},
    {"softmax", [](const Arguments &x) { return softmax(x.at(0)); }},
    {"matmul", [](const Arguments &x) { return matmul(x.at(0), x.at(1)); }},
    {"gather", [](const Arguments &x) { return gatherLast(x.at(0), x.at(1)); }},
    {"index",
     [](const Arguments &x) {
       const Tensor &table = x.at(0);
       return ppl::index(table, Arguments(x.begin() + 1, x.end()));
     }},
};

} // namespace

const Json &Call::item(size_t position) const {
  if (position >= items_.Size())
    throw Error(ErrorKind::BadData, "bad request: a call has too few arguments");
  return items_[static_cast<rapidjson::SizeType>(position)];
}

Environment::Environment(const Data &inputs) {
  for (const std::string &key : inputs.keys())
    bind(key, inputs[key]);
}

void Environment::bind(const std::string &variable, const Tensor &value) {
  variables_[variable] = cast(value, DType::Real);
}

const Tensor &Environment::variable(const std::string &name) const {
  return lookUp(variables_, name, "variable");
}

std::string Environment::name(const Json &pattern) const {
  std::string text = readString(pattern);
  for (size_t open = text.find('{'); open != std::string::npos; open = text.find('{', open)) {
    size_t close = text.find('}', open);
    if (close == std::string::npos)
      break;
    auto number = variable(text.substr(open + 1, close - open - 1)).item<int64_t>();
    text.replace(open, close - open + 1, std::to_string(number));
  }
  return text;
}

Tensor Environment::expression(const Json &json) const {
  if (json.IsString())
    return variable(readString(json));
  if (!json.IsArray())
    return readTensor(json.IsObject() ? member(json, "const") : json);
  Call call(json);
  const auto &apply = lookUp(operators, call.head(), "operator");
  Arguments arguments;
  for (size_t i = 0; i < call.size(); ++i)
    arguments.push_back(expression(call[i]));
  return apply(arguments);
}

Data Environment::table(const Json &json) const {
  Data table;
  for (const auto &entry : readObject(json))
    table.set(name(entry.name), expression(entry.value));
  return table;
}

Tensor Environment::mask(const Json &json) const {
  return json.IsBool() ? Tensor(json.GetBool()) : expression(json) != 0;
}

} // namespace ppl::conformance
