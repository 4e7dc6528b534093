#include "Bindings.h"
#include "Tools.h"

#include <fmt/format.h>

namespace ppl::python {

nb::object packageFunction(const char *module, const char *name) {
  return nb::module_::import_((std::string("pplc.") + module).c_str()).attr(name);
}

size_t positionOf(std::string_view option, std::string_view word,
                  std::initializer_list<std::string_view> words) {
  const auto *found = std::ranges::find(words, word);
  if (found == words.end())
    throw Error(ErrorKind::BadUsage, fmt::format("{} is '{}', but must be one of '{}'", option,
                                                 word, fmt::join(words, "', '")));
  return found - words.begin();
}

namespace {

template <int (*Main)(int, char **)>
int runTool(const std::vector<nb::bytes> &arguments) {
  std::vector<std::string> words;
  for (const nb::bytes &argument : arguments)
    words.emplace_back(argument.c_str());
  std::vector<char *> argv;
  for (std::string &word : words)
    argv.push_back(word.data());
  argv.push_back(nullptr);
  return Main(static_cast<int>(words.size()), argv.data());
}

} // namespace
} // namespace ppl::python

NB_MODULE(_core, module) {
  using namespace ppl::python;
  // A model that refers to its own compiled form is a cycle through C++, which lives until exit.
  nb::set_leak_warnings(false);
  module.attr("version") = PPL_VERSION;
  module.def("ppl_run", runTool<ppl::runMain>).def("ppl_opt", runTool<ppl::optMain>);
  for (auto bind :
       {bindMessages, bindTensor, bindOperations, bindData, bindDistributions, bindSites,
        bindHandlers, bindControlFlow, bindResults, bindInference, bindProcedure})
    bind(module);
}
