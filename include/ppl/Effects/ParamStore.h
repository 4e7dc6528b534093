#pragma once

#include "ppl/Data/Data.h"
#include "ppl/Effects/Messenger.h"

namespace ppl {

class ParamStoreMessenger;

/// The values behind param(), in the order in which they were added. `with(store)` makes one this
/// thread's current store. Threads may share a store; copies are independent.
///
/// A parameter is kept as an unconstrained variable(), so grad() can differentiate by that or by
/// the constrained value. Asking for a name that is absent is an ErrorKind::MissingKey.
class ParamStore {
public:
  using ScopeMessenger = ParamStoreMessenger;

  ParamStore();
  ParamStore(const ParamStore &other);
  ParamStore &operator=(const ParamStore &other);
  ~ParamStore();

  /// The innermost store that with() has installed on this thread, or else the thread's default.
  static ParamStore &current();

  /// The constrained value. It is the same tensor each time, until the parameter is set again.
  Tensor operator[](const Key &name) const;
  /// The variable() that bijectTo(constraint(name)) maps to that value.
  Tensor unconstrained(const Key &name) const;
  Constraint constraint(const Key &name) const;

  /// Adds or replaces a parameter, taking the numbers of `value` and nothing of their origin. A
  /// value that is not in the interior of the constraint is an ErrorKind::BadParameter. If none is
  /// given, the constraint stays as it was, or is `real`.
  void set(const Key &name, const Tensor &value, const std::optional<Constraint> &constraint = {});
  /// set(), unless the store has the name. Returns the constrained value.
  Tensor setDefault(const Key &name, const std::function<Tensor()> &init,
                    const Constraint &constraint = real);
  /// Moves a parameter, as an optimiser does. Its shape must stay as it is.
  void setUnconstrained(const Key &name, const Tensor &value);
  /// Returns whether there was such a parameter.
  bool erase(const std::string &name);
  void clear();

  bool contains(const std::string &name) const;
  std::vector<std::string> names() const;
  size_t size() const;
  bool empty() const { return size() == 0; }
  /// The constrained values, as replay takes them.
  Data values() const;

  /// Writes every parameter with its constraint, so that load() gives the same numbers. An earlier
  /// file is replaced whole or not at all; a failure is an ErrorKind::BadOutput.
  void save(const std::filesystem::path &path) const;
  /// A file that is damaged, or of a later version, is an ErrorKind::BadData.
  static ParamStore load(const std::filesystem::path &path);

private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Makes a store the current one while it is installed. It ignores all messages.
class ParamStoreMessenger : public Messenger {
public:
  explicit ParamStoreMessenger(ParamStore &store) : store_(&store) {}
  explicit ParamStoreMessenger(ParamStore &&store)
      : owned_(std::make_shared<ParamStore>(store)), store_(owned_.get()) {}

  ParamStore &store() const { return *store_; }

  void enter() override;
  void exit() noexcept override;

private:
  std::shared_ptr<ParamStore> owned_;
  ParamStore *store_;
};

} // namespace ppl
