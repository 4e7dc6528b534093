#pragma once

// Loads and calls an exported library as a client of BridgeStan would.

#include "JIT/Support.h"
#include "Runtime/BridgeStan.h"

#include <dlfcn.h>

/// A function of the library that a Client has loaded.
#define BS(client, name) reinterpret_cast<decltype(&bs_##name)>((client).symbol("bs_" #name))

namespace ppl::test {

using Numbers = std::vector<double>;

inline std::filesystem::path freshPath(const std::string &extension) {
  static int count = 0;
  return testing::TempDir() + "pplc-export-" + std::to_string(getpid()) + "-" +
         std::to_string(count++) + extension;
}

/// The library stays loaded, as it does in BridgeStan's clients.
inline void *exportAndLoad(const CompiledModel &compiled, const ExportOptions &options = {},
                           ExportReport *report = nullptr) {
  const std::filesystem::path path = freshPath(".so");
  const ExportReport made = exportLibrary(compiled, path, options);
  if (report)
    *report = made;
  void *library = dlopen(path.c_str(), RTLD_NOW);
  std::filesystem::remove(path);
  if (!library)
    throw std::runtime_error(dlerror());
  return library;
}

/// Throws the library's messages, as Errors of the kind BadData.
struct Client {
  Client(void *library, const char *data) : library(library) {
    check([&](char **error) { return !(model = BS(*this, model_construct)(data, 0, error)); });
  }
  Client(void *library, const Data &data) : Client(library, data.toJson().c_str()) {}
  Client(const Client &) = delete;
  ~Client() { BS(*this, model_destruct)(model); }

  void *symbol(const char *name) const { return dlsym(library, name); }

  void check(const std::function<int(char **)> &call) const {
    char *error = nullptr;
    if (call(&error) == 0)
      return;
    const std::string message = error;
    BS(*this, free_error_msg)(error);
    throw Error(ErrorKind::BadData, message);
  }

  Numbers blank() const { return Numbers(BS(*this, param_unc_num)(model), NAN); }

  /// The gradient, and then the log density.
  Numbers evaluate(const Numbers &point, bool jacobian = true) const {
    Numbers out(point.size() + 1, NAN);
    check([&](char **error) {
      return BS(*this, log_density_gradient)(model, true, jacobian, point.data(), &out.back(),
                                             out.data(), error);
    });
    return out;
  }

  Numbers constrain(const Numbers &point, bool tp = false) const {
    Numbers out(BS(*this, param_num)(model, tp, false), NAN);
    check([&](char **error) {
      return BS(*this, param_constrain)(model, tp, false, point.data(), out.data(), nullptr, error);
    });
    return out;
  }

  Numbers unconstrain(const Data &values) const {
    Numbers out = blank();
    check([&](char **error) {
      return BS(*this, param_unconstrain_json)(model, values.toJson().c_str(), out.data(), error);
    });
    return out;
  }

  Numbers initialize(const char *json, unsigned seed, double radius = 2) const {
    std::shared_ptr<bs_rng> rng(BS(*this, rng_construct)(seed, nullptr), BS(*this, rng_destruct));
    Numbers out = blank();
    check([&](char **error) {
      return BS(*this, param_initialize)(model, json, rng.get(), radius, 20, true, out.data(),
                                         error);
    });
    return out;
  }

  void *library;
  bs_model *model = nullptr;
};

} // namespace ppl::test
