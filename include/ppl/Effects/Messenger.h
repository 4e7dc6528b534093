#pragma once

// Each thread has its own stack of handlers. See docs/handlers.md.

#include "ppl/Effects/Message.h"

namespace ppl {

/// The base of every handler. with() installs one, and HandlerForms gives it the other two forms.
///
/// Under compile, values are abstract: a messenger that should work there builds tensors from
/// them, and never asks for their numbers.
class Messenger {
public:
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

  /// Sees each message on its way out, innermost handler first. By default, this calls the hook
  /// for the message's type.
  virtual void process(Message &message);
  virtual void processSample(Message &) {}
  virtual void processParam(Message &) {}

  /// The same on the way back, outermost handler first, when the message has its value. Only
  /// a site that is about to escape may have none.
  virtual void postprocess(Message &message);
  virtual void postprocessSample(Message &) {}
  virtual void postprocessParam(Message &) {}

  /// How a wrapped model is called while the messenger is installed. A derived class may hide this
  /// to see the arguments, the result or an exception.
  template <class F, class... Args>
  decltype(auto) call(F &model, Args &&...args) {
    return model(std::forward<Args>(args)...);
  }
};

/// Sends a message through this thread's handlers: process() from the innermost until one sets
/// `stop`, then the default step, postprocess() on the way back, and the continuation. An Error
/// that passes through is given the message's name and location.
void applyStack(Message &message);

/// The default step, which leaves the message `done`. A sample site has its shapes, its parameters
/// and its observed value checked, and is drawn if it has no value. A param without a value takes
/// that of ParamStore::current(), which it first initialises if need be.
void defaultProcessMessage(Message &message);

/// Whether this thread has any handler installed.
bool amIWrapped();

} // namespace ppl
