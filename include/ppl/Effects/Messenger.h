#pragma once

// Each thread has its own stack of handlers. See docs/handlers.md.

#include "ppl/Effects/Message.h"

namespace ppl {

namespace detail {
class Installation;
} // namespace detail

struct OperationOptions {
  /// Runs on the way back, in place of on the way out.
  bool post = false;
};

/// The base of every handler. with() installs one, and HandlerForms gives it the other two forms.
///
/// Under compile, values are abstract: a messenger that should work there builds tensors from
/// them, and never asks for their numbers.
class Messenger {
public:
  using Operation = std::function<void(Message &)>;

  Messenger() = default;
  Messenger(const Messenger &) = default;
  Messenger(Messenger &&) = default;
  Messenger &operator=(const Messenger &) = default;
  Messenger &operator=(Messenger &&) = default;
  virtual ~Messenger() = default;

  /// Run just before the messenger joins the stack, and just after it leaves, also by an
  /// exception. If enter() throws, nothing is installed and exit() does not run.
  virtual void enter() {}
  virtual void exit() noexcept {}

  /// Forgets a run of the model that has been abandoned; see NonlocalExit::resetStack().
  virtual void reset() {}

  /// Sees each message on its way out, innermost handler first. By default, this calls the
  /// operation that is registered for the message's type, or else the hook for it.
  virtual void process(Message &message);
  virtual void processSample(Message &) {}
  virtual void processParam(Message &) {}
  virtual void processEffect(Message &) {}

  /// The same on the way back, outermost handler first, when the message has its value. Only
  /// a site that is about to escape may have none.
  virtual void postprocess(Message &message);
  virtual void postprocessSample(Message &) {}
  virtual void postprocessParam(Message &) {}
  virtual void postprocessEffect(Message &) {}

  /// Makes this messenger, and later copies of it, handle the messages of one Message::typeName()
  /// with `operation`. An empty type or operation is an ErrorKind::BadUsage.
  void registerOperation(const std::string &type, Operation operation,
                         OperationOptions options = {});
  /// Removes what is registered for a type, in both directions.
  void unregisterOperation(const std::string &type);
  bool hasOperations() const { return operations_ != nullptr; }

  /// How a wrapped model is called while the messenger is installed. A derived class may hide this
  /// to see the arguments, the result or an exception.
  template <class F, class... Args>
  decltype(auto) call(F &model, Args &&...args) {
    return model(std::forward<Args>(args)...);
  }

private:
  friend class detail::Installation;
  friend class ReentrantMessenger;
  struct Operations;

  /// Whether an operation was registered for the message, and has run.
  bool runOperation(Message &message, bool post) const;

  std::shared_ptr<const Operations> operations_;
  /// What the copies of a ReentrantMessenger share. It is 0 in any other messenger.
  uint64_t identity_ = 0;
};

/// A messenger that may be installed while it, or a copy of it, is installed already, as round a
/// recursive function. The first stays on the stack alone, and so sees each message once; its
/// enter() and exit() run for every installation.
class ReentrantMessenger : public Messenger {
public:
  ReentrantMessenger();
};

/// Sends a message through this thread's handlers: process() from the innermost until one sets
/// `stop`, then the default step, postprocess() on the way back, and the continuation. An Error
/// that passes through is given the message's name and location.
void applyStack(Message &message);

/// The default step, which leaves the message `done`. A sample site has its shapes, its parameters
/// and its observed value checked, and is drawn if it has no value. A param without a value takes
/// that of ParamStore::current(), which it first initialises if need be. An effect without
/// a value calls its function.
void defaultProcessMessage(Message &message);

/// Whether this thread has any handler installed.
bool amIWrapped();

} // namespace ppl
