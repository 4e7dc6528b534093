// A message as a dict with Pyro's keys.

#include "Bindings.h"

namespace ppl::python {

namespace {

using Dict = nb::typed<nb::dict, nb::str, nb::any>;

/// The flags of Infer, by their keys.
constexpr std::pair<std::string_view, bool Infer::*> flags[] = {
    {"do_not_trace", &Infer::doNotTrace},
    {"is_auxiliary", &Infer::isAuxiliary},
    {"was_observed", &Infer::wasObserved}};

nb::object orNone(const Tensor &x) { return x.defined() ? nb::cast(x) : nb::none(); }
Tensor orUndefined(nb::handle x) { return x.is_none() ? Tensor() : toTensor(x); }

nb::dict fromInfer(const Infer &infer) {
  nb::dict keys = nb::cast<nb::dict>(nb::cast(infer.user, nb::rv_policy::copy));
  for (const auto &[key, flag] : flags)
    if (infer.*flag)
      keys[nb::cast(key)] = true;
  if (infer.enumerate)
    keys["enumerate"] = infer.enumerate == Enumerate::Parallel ? "parallel" : "sequential";
  if (infer.expand)
    keys["expand"] = *infer.expand;
  if (infer.numSamples)
    keys["num_samples"] = *infer.numSamples;
  if (infer.obs.defined())
    keys["obs"] = infer.obs;
  return keys;
}

} // namespace

Infer toInfer(const nb::dict &keys) {
  Infer infer;
  for (const auto &[given, value] : keys) {
    const auto key = nb::cast<std::string>(given);
    const auto *flag =
        std::ranges::find_if(flags, [&](const auto &one) { return one.first == key; });
    if (value.is_none())
      continue;
    if (flag != std::end(flags))
      infer.*flag->second = nb::cast<bool>(value);
    else if (key == "enumerate")
      infer.enumerate = choose<Enumerate>(key, nb::str(value).c_str(), {"parallel", "sequential"});
    else if (key == "expand")
      infer.expand = nb::cast<bool>(value);
    else if (key == "num_samples")
      infer.numSamples = nb::cast<int64_t>(value);
    else if (key == "obs")
      infer.obs = toTensor(value);
    else if (!nb::try_cast(value, infer.user[key], false))
      infer.user[key] = toTensor(value);
  }
  return infer;
}

nb::dict toDict(const Message &message) {
  Dict site;
  site["type"] = message.typeName();
  site["name"] = message.name;
  site["fn"] = message.fn.defined() ? nb::cast(message.fn, nb::rv_policy::copy) : nb::none();
  site["value"] = orNone(message.value);
  site["is_observed"] = message.isObserved;
  site["scale"] = message.scale.defined() ? nb::cast(message.scale) : nb::float_(1.0);
  site["mask"] = orNone(message.mask);
  site["cond_indep_stack"] = nb::tuple(nb::cast(message.condIndepStack, nb::rv_policy::copy));
  site["infer"] = fromInfer(message.infer);
  site["done"] = message.done;
  site["stop"] = message.stop;
  return site;
}

void update(Message &message, const nb::dict &before, const nb::dict &after) {
  auto changed = [&](const char *key) { return !nb::object(after[key]).is(before[key]); };
  for (const char *key : {"type", "cond_indep_stack"})
    if (changed(key))
      throw Error(ErrorKind::Unsupported,
                  std::string("a messenger in Python cannot change '") + key + "'");
  message.name = nb::cast<std::string>(after["name"]);
  if (changed("fn"))
    message.fn = nb::cast<Distribution>(after["fn"]);
  for (const auto &[key, field] :
       {std::pair("value", &Message::value), {"scale", &Message::scale}, {"mask", &Message::mask}})
    if (changed(key))
      message.*field = orUndefined(after[key]);
  for (const auto &[key, field] : {std::pair("is_observed", &Message::isObserved),
                                   {"done", &Message::done},
                                   {"stop", &Message::stop}})
    message.*field = bool(nb::bool_(after[key]));

  // These have no key, and stay as they are.
  Infer infer = toInfer(nb::cast<nb::dict>(after["infer"]));
  infer.isObserved = message.infer.isObserved;
  infer.prior = message.infer.prior;
  infer.tmc = message.infer.tmc;
  message.infer = std::move(infer);
}

} // namespace ppl::python
