#pragma once

// The parts of the module pplc._core, and what they share.

#include "Casters.h"
#include "Tensor/Graph/Node.h"

namespace ppl::python {

using namespace nb::literals;

void bindMessages(nb::module_ &module);
void bindTensor(nb::module_ &module);
void bindOperations(nb::module_ &module);
void bindData(nb::module_ &module);
void bindDistributions(nb::module_ &module);
void bindSites(nb::module_ &module);
void bindHandlers(nb::module_ &module);
void bindControlFlow(nb::module_ &module);
void bindResults(nb::module_ &module);
void bindInference(nb::module_ &module);
void bindProcedure(nb::module_ &module);

/// While alive, gives errors and nodes the innermost line of Python that is not the package's own.
class AtUserLine {
public:
  AtUserLine();

private:
  detail::LocationScope scope_;
};
inline constexpr nb::call_guard<AtUserLine> atUserLine;

/// Has this thread issue its warnings as Python's, and share one store of params with the others.
void prepareThread();

/// While alive, lets other threads run Python.
class WithoutGil {
public:
  WithoutGil() { prepareThread(); }

private:
  nb::gil_scoped_release release_;
};
inline constexpr nb::call_guard<WithoutGil> withoutGil;

/// A function of a module of the package, for methods that are simpler to write in Python.
nb::object packageFunction(const char *module, const char *name);

/// The position of a word among those that an option takes. Any other is an ErrorKind::BadUsage.
size_t positionOf(std::string_view option, std::string_view word,
                  std::initializer_list<std::string_view> words);
/// The same as a value of an enum, whose values the words name in order.
template <class Enum>
Enum choose(std::string_view option, std::string_view word,
            std::initializer_list<std::string_view> words) {
  return static_cast<Enum>(positionOf(option, word, words));
}

/// One of the ELBOs, by its name in Python.
Loss lossNamed(std::string_view name, int64_t particles, bool strict);

/// A message as the dict that Pyro's handlers see, and the changes to that dict applied to it.
nb::dict toDict(const Message &message);
void update(Message &message, const nb::dict &before, const nb::dict &after);
Infer toInfer(const nb::dict &infer);

} // namespace ppl::python
