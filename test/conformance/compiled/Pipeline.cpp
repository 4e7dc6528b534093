#include "compiled/Pipeline.h"

#include "Handlers.h"
#include "JIT/Programs/Inspect.h"
#include "ppl/ppl.h"

#include <sstream>

namespace ppl::conformance {

namespace {

std::string literal(double number) {
  std::ostringstream text;
  text.precision(17);
  text << number;
  return text.str();
}

template <class Strings>
std::string joined(const Strings &items) {
  std::string text;
  for (const std::string &item : items)
    text += (text.empty() ? "" : ",") + item;
  return text;
}

/// Nothing if there are no items.
template <class Strings>
std::string listOption(const std::string &option, const Strings &items) {
  return items.empty() ? "" : " " + option + "=" + joined(items);
}

/// The sites of a program whose names pass a test.
Names selectSites(const std::vector<ir::Site> &sites,
                  const std::function<bool(const Message &)> &test) {
  std::vector<std::string> names;
  for (const ir::Site &site : sites)
    if (test({.name = site.name}))
      names.push_back(site.name);
  return names;
}

} // namespace

void Pipeline::apply(const Json &handler) {
  const std::string kind = readString(member(handler, "kind"));
  auto data = [&] { return environment_.table(member(handler, "data")); };
  if (kind == "block")
    return block(handler);
  if (kind == "condition")
    return run("condition", entries("sites", data()));
  if (kind == "config_enumerate")
    return run("config-enumerate", "");
  if (kind == "do")
    return intervene(data());
  if (kind == "lift")
    return lift(handler);
  if (kind == "reparam")
    return reparam(handler);
  if (kind == "substitute")
    return run("substitute", entries("params", data()));
  if (kind == "uncondition")
    return run("uncondition", "");

  const std::unique_ptr<Messenger> made = makeMessenger(environment_, handler);
  if (auto *replayed = dynamic_cast<ReplayMessenger *>(made.get()))
    return replay(*replayed);
  if (const auto *scale = dynamic_cast<const ScaleMessenger *>(made.get()))
    return run("scale", weight("by", scale->scale()));
  if (const auto *mask = dynamic_cast<const MaskMessenger *>(made.get()))
    return run("mask", weight("keep", mask->mask()));
  throw Error(ErrorKind::Unsupported, "there is no pass for the handler '" + kind + "'");
}

void Pipeline::replay(const SiteValues &sites, const Data &params) {
  run("replay", entries("sites", sites) + entries("params", params));
}

void Pipeline::replay(ReplayMessenger &messenger) {
  // The pass takes a table, so the messenger says what its trace holds for each latent.
  Data table;
  for (const ir::Site &site : sites()) {
    if (site.kind != ir::Site::Kind::Sample || site.observed)
      continue;
    Message message{.name = site.name};
    messenger.process(message);
    if (message.value.defined())
      table.set(site.name, message.value);
  }
  replay(table, messenger.params());
}

void Pipeline::intervene(Data values) {
  // The pass takes each value in the shape of its site.
  for (const ir::Site &site : sites())
    if (site.result.defined() && values.contains(site.name))
      values.set(site.name, expand(values.given(site.name), site.result.shape()));
  run("intervene", entries("sites", values));
}

std::vector<ir::Site> Pipeline::sites() const {
  struct Lister : ir::ModelVisitor {
    explicit Lister(const Data &entries) : entries(entries) {}

    Tensor data(const std::string &key, const ir::DataType &type) override {
      return ir::conform(key, entries.given(key), type);
    }
    Tensor site(const ir::Site &site) override { return sites.emplace_back(site).result; }

    const Data &entries;
    std::vector<ir::Site> sites;
  } lister(data_);
  detail::inspect(program_, lister, &data_);
  return lister.sites;
}

void Pipeline::block(const Json &handler) {
  const std::unique_ptr<Messenger> made = makeMessenger(environment_, handler);
  BlockOptions options = dynamic_cast<const BlockMessenger &>(*made).options();
  if (options.hideFn)
    options = {.hide = selectSites(sites(), options.hideFn)};
  else if (options.exposeFn)
    options = {.expose = selectSites(sites(), options.exposeFn)};

  std::string text = options.hideAll ? "hide-all=true" : "hide-all=false";
  if (options.exposeAll)
    text += " expose-all=true";
  auto add = [&](const std::string &option, const OptionalNames &names) {
    if (names)
      text += " " + option + "={" + joined(*names) + "}";
  };
  add("hide", options.hide);
  add("expose", options.expose);
  add("hide-types", options.hideTypes);
  add("expose-types", options.exposeTypes);
  run("block", text + entries("values", values_));
}

void Pipeline::lift(const Json &handler) {
  auto option = [&](const Json &json) {
    return "prior={" + call(environment_.distribution(json)) + "}";
  };
  const Json &prior = member(handler, "prior");
  if (prior.IsArray())
    return run("lift", option(prior));
  for (const auto &[name, distribution] : readObject(prior))
    run("lift", option(distribution) + " params=" + readString(name));
}

void Pipeline::reparam(const Json &handler) {
  // In the order of their names, a site comes before its auxiliary site.
  std::map<std::string, std::string> options;
  for (const auto &[name, json] : readObject(member(handler, "config"))) {
    const Call strategy(json);
    std::string &text = options[environment_.name(name)];
    text = strategy.head() == "transform" ? " strategy=transform" : " strategy=loc-scale";
    if (strategy.size() > 0 && !strategy[0].IsNull())
      text += " centered=" + literal(readTensor(strategy[0]).item());
  }
  for (const auto &[name, text] : options)
    run("reparam", std::string("sites=").append(name).append(text));
}

void Pipeline::run(const std::string &pass, const std::string &options) {
  program_ = program_.run("--ppl-" + pass + "=\"strict=false " + options + "\"");
}

std::string Pipeline::entries(const std::string &option, const SiteValues &values) {
  std::vector<std::string> items;
  for (const std::string &name : values.names())
    items.push_back(name + "=" + addEntry(values.find(name)));
  return listOption(option, items);
}

std::string Pipeline::weight(const std::string &option, const Tensor &value) {
  return value.rank() > 0 ? "input=" + addEntry(value) : option + "=" + literal(value.item());
}

std::string Pipeline::call(const Distribution &prior) {
  auto spell = [&]<class T>(const T &value) -> std::string {
    if constexpr (std::same_as<T, Tensor>)
      return value.rank() == 0 ? literal(value.item())
                               : addEntry(value) + ":" + std::to_string(value.rank());
    else if constexpr (std::same_as<T, int64_t>)
      return std::to_string(value);
    else if constexpr (std::same_as<T, Shape>)
      return value.str();
    else if constexpr (std::same_as<T, Distribution>)
      return call(value);
    else
      throw Error(ErrorKind::Unsupported, "the tool cannot spell this prior for --ppl-lift");
  };
  const Description description = prior.describe();
  std::vector<std::string> arguments;
  arguments.reserve(description.arguments.size());
  for (const Argument &argument : description.arguments)
    arguments.push_back(argument.name + "=" + std::visit(spell, argument.value));
  return description.name + "(" + joined(arguments) + ")";
}

std::string Pipeline::addEntry(const Tensor &value) {
  std::string key = "pass_" + std::to_string(data_.size());
  data_.set(key, constant(value));
  return key;
}

} // namespace ppl::conformance
