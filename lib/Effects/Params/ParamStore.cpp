#include "ppl/Effects/ParamStore.h"

#include "Effects/Params/ParamStandIns.h"
#include "Tensor/Failure.h"
#include "Tensor/Graph/Recording.h"
#include "Tensor/PerThread.h"
#include "ppl/Distributions/Transform.h"
#include "ppl/Tensor/Elementwise.h"
#include "ppl/Tensor/Grad.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

namespace ppl {

namespace {

using Installed = std::vector<ParamStoreMessenger *>;

struct Parameter {
  /// The values as this thread sees them in a store.
  detail::ParamStandIns::Values seen(const ParamStore &store, const std::string &name) const {
    return detail::ParamStandIns::seen(store, name, constraint, {unconstrained, constrained});
  }

  Constraint constraint;
  Tensor unconstrained;
  Tensor constrained;
};

/// Runs `work` apart from any model that is being compiled: the store outlives that, and holds
/// plain numbers. An Error is given the parameter's name.
template <class Work>
Parameter makeParameter(const Key &name, Work work) {
  detail::Recording::Pause pause;
  detail::LocationScope scope(name.location);
  try {
    return work();
  } catch (Error &error) {
    error.atSite(name.name, name.location);
    throw;
  }
}

Tensor numbersOf(const Tensor &value) {
  if (value.isAbstract())
    throw Error(ErrorKind::LatentBranch,
                "a param's first value and its constraint cannot depend on a latent or another "
                "param while the model is being compiled; set the param in the store beforehand");
  return detail::valueOf(cast(value, DType::Real));
}

Parameter fromUnconstrained(const Tensor &value, const Constraint &constraint) {
  Tensor unconstrained = variable(value);
  return {constraint, unconstrained, bijectTo(constraint).forward(unconstrained)};
}

Parameter fromConstrained(const Tensor &given, const Constraint &constraint) {
  Tensor value = numbersOf(given);
  if (auto failure =
          detail::describeFailure(constraint.check(value), value, constraint.eventRank()))
    throw Error(ErrorKind::BadParameter,
                fmt::format("the param must be {}, but {}", constraint.phrase(), *failure));
  Tensor unconstrained = numbersOf(bijectTo(constraint).inverse(value));
  if (detail::describeFailure(isFinite(unconstrained), unconstrained))
    throw Error(ErrorKind::BadParameter,
                fmt::format("the param lies on the boundary of its constraint '{}', where it has "
                            "no unconstrained value; start it in the interior",
                            constraint.name()));
  return fromUnconstrained(unconstrained, constraint);
}

} // namespace

struct ParamStore::State {
  std::optional<Parameter> find(const std::string &name) const {
    std::lock_guard lock(mutex);
    auto found = parameters.find(name);
    return found == parameters.end() ? std::nullopt : std::optional(found->second);
  }

  Parameter get(const Key &name) const {
    if (std::optional<Parameter> found = find(name.name))
      return *found;
    std::lock_guard lock(mutex);
    throw Error(ErrorKind::MissingKey,
                fmt::format("the param store has no '{}'{}", name.name,
                            detail::suggestNearest(name.name, names)),
                name.location);
  }

  /// Returns what the name has afterwards.
  Parameter put(const std::string &name, const Parameter &parameter, bool replace) {
    std::lock_guard lock(mutex);
    auto [slot, added] = parameters.try_emplace(name, parameter);
    if (added)
      names.push_back(name);
    else if (replace)
      slot->second = parameter;
    return slot->second;
  }

  mutable std::mutex mutex;
  std::vector<std::string> names;
  std::unordered_map<std::string, Parameter> parameters;
};

ParamStore::ParamStore() : state_(std::make_unique<State>()) {}

ParamStore::ParamStore(const ParamStore &other) : ParamStore() { *this = other; }

ParamStore &ParamStore::operator=(const ParamStore &other) {
  if (this != &other) {
    std::scoped_lock lock(state_->mutex, other.state_->mutex);
    state_->names = other.state_->names;
    state_->parameters = other.state_->parameters;
  }
  return *this;
}

ParamStore::~ParamStore() = default;

ParamStore &ParamStore::current() {
  if (const Installed &installed = detail::perThread<Installed>(); !installed.empty())
    return installed.back()->store();
  auto &fallback = detail::perThread<std::unique_ptr<ParamStore>>();
  if (!fallback)
    fallback = std::make_unique<ParamStore>();
  return *fallback;
}

Tensor ParamStore::operator[](const Key &name) const {
  return state_->get(name).seen(*this, name.name).constrained;
}

Tensor ParamStore::unconstrained(const Key &name) const {
  return state_->get(name).seen(*this, name.name).unconstrained;
}

Constraint ParamStore::constraint(const Key &name) const { return state_->get(name).constraint; }

void ParamStore::set(const Key &name, const Tensor &value,
                     const std::optional<Constraint> &constraint) {
  std::optional<Parameter> old = state_->find(name.name);
  Constraint range = constraint.value_or(old ? old->constraint : real);
  state_->put(name.name, makeParameter(name, [&] { return fromConstrained(value, range); }),
              /*replace=*/true);
}

Tensor ParamStore::setDefault(const Key &name, const std::function<Tensor()> &init,
                              const Constraint &constraint) {
  if (std::optional<Parameter> found = state_->find(name.name))
    return found->seen(*this, name.name).constrained;
  // No lock is held here, as `init` may use the store. If threads race, the first value stays.
  Parameter fresh = makeParameter(name, [&] {
    if (!init)
      throw Error(ErrorKind::BadUsage, "the initialiser is empty");
    return fromConstrained(init(), constraint);
  });
  return state_->put(name.name, fresh, /*replace=*/false).seen(*this, name.name).constrained;
}

void ParamStore::setUnconstrained(const Key &name, const Tensor &value) {
  Parameter old = state_->get(name);
  Parameter moved = makeParameter(name, [&] {
    if (!detail::compatible(value.shape(), old.unconstrained.shape()))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("the unconstrained value has shape {}, but the new one has shape {}",
                              old.unconstrained.shape().str(), value.shape().str()));
    return fromUnconstrained(numbersOf(value), old.constraint);
  });
  state_->put(name.name, moved, /*replace=*/true);
}

bool ParamStore::erase(const std::string &name) {
  std::lock_guard lock(state_->mutex);
  std::erase(state_->names, name);
  return state_->parameters.erase(name) > 0;
}

void ParamStore::clear() { *this = ParamStore(); }

bool ParamStore::contains(const std::string &name) const { return state_->find(name).has_value(); }

std::vector<std::string> ParamStore::names() const {
  std::lock_guard lock(state_->mutex);
  return state_->names;
}

size_t ParamStore::size() const {
  std::lock_guard lock(state_->mutex);
  return state_->names.size();
}

Data ParamStore::values() const {
  std::lock_guard lock(state_->mutex);
  Data values;
  for (const std::string &name : state_->names)
    values.set(name, state_->parameters.at(name).seen(*this, name).constrained);
  return values;
}

void ParamStoreMessenger::enter() { detail::perThread<Installed>().push_back(this); }

void ParamStoreMessenger::exit() noexcept { std::erase(detail::perThread<Installed>(), this); }

} // namespace ppl
