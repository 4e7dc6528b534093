#include "Runtime/BridgeStan.h"

#include "Data/Formats.h"
#include "Runtime/Hessian.h"

#include <fmt/core.h>

#include <cstdlib>
#include <cstring>

using namespace ppl;

// These symbols are defined by the code that exportLibrary generates.
extern "C" const char ppl_image[];
extern "C" const detail::EvalFunction ppl_code[];

// A client refuses a library of an older minor version than its own, or warns of any other.
const int bs_major_version = 2, bs_minor_version = 9, bs_patch_version = 0;

struct bs_model {
  runtime::Instance instance;
  std::string name;
  std::string info;
};

struct bs_rng {
  detail::Philox engine;
};

namespace {

int fail(char **error, const char *message) {
  if (error)
    *error = strdup(message);
  return -1;
}

int attempt(char **error, const auto &action) {
  try {
    action();
    return 0;
  } catch (const std::bad_alloc &) {
    return fail(error, "there is not enough memory");
  } catch (const std::exception &failure) {
    return fail(error, failure.what());
  }
}

Data readJson(const char *text, const std::string &source) {
  return text && *text ? Data::parseJson(text, source) : Data();
}

Data readData(const char *data) {
  return data && std::string_view(data).ends_with(".json") ? detail::loadJson(data)
                                                           : readJson(data, "<data>");
}

/// The Rust client shares a model between threads only if it finds STAN_THREADS=true here.
std::string describe(const detail::Image &image) {
  return fmt::format("BridgeStan version: {}.{}.{}\npplc version: {}\nProcessor: {}\n"
                     "STAN_THREADS=true\nBRIDGESTAN_AD_HESSIAN=false\n",
                     bs_major_version, bs_minor_version, bs_patch_version, image.version,
                     image.cpu);
}

double densityAlone(const bs_model *model, bool jacobian, const double *point) {
  std::vector<double> gradient(bs_param_unc_num(model));
  return model->instance.logDensity(jacobian, point, gradient.data());
}

} // namespace

bs_model *bs_model_construct(const char *data, unsigned, char **error) {
  bs_model *model = nullptr;
  attempt(error, [&] {
    const detail::Image image = detail::readImage(ppl_image);
    model = new bs_model{{image, ppl_code, readData(data)}, image.name, describe(image)};
  });
  return model;
}

void bs_model_destruct(bs_model *model) { delete model; }
void bs_free_error_msg(char *error) { std::free(error); }

bs_rng *bs_rng_construct(unsigned seed, char **error) {
  bs_rng *rng = nullptr;
  attempt(error, [&] { rng = new bs_rng{detail::Philox(seed)}; });
  return rng;
}

void bs_rng_destruct(bs_rng *rng) { delete rng; }

// The callback is ignored, since a model prints nothing.
int bs_set_print_callback(void (*)(const char *, size_t), char **) { return 0; }

const char *bs_name(const bs_model *model) { return model->name.c_str(); }
const char *bs_model_info(const bs_model *model) { return model->info.c_str(); }

const char *bs_param_names(const bs_model *model, bool tp, bool gq) {
  return model->instance.values(tp, gq).names().c_str();
}

const char *bs_param_unc_names(const bs_model *model) {
  return model->instance.coordinates().names().c_str();
}

int bs_param_num(const bs_model *model, bool tp, bool gq) {
  return model->instance.values(tp, gq).size();
}
int bs_param_unc_num(const bs_model *model) { return model->instance.coordinates().size(); }

int bs_param_constrain(const bs_model *model, bool tp, bool gq, const double *point, double *values,
                       bs_rng *rng, char **error) {
  if (gq && !rng && model->instance.generates())
    return fail(error, "generated quantities need a generator from bs_rng_construct");
  return attempt(error, [&] {
    model->instance.constrain(tp, gq && rng ? &rng->engine : nullptr, point, values);
  });
}

int bs_param_unconstrain(const bs_model *model, const double *values, double *point, char **error) {
  return attempt(error, [&] { model->instance.unconstrain(values, point); });
}

int bs_param_unconstrain_json(const bs_model *model, const char *json, double *point,
                              char **error) {
  return attempt(error, [&] { model->instance.unconstrain(readJson(json, "<values>"), point); });
}

int bs_param_initialize(const bs_model *model, const char *json, bs_rng *rng, double radius,
                        int tries, bool jacobian, double *point, char **error) {
  if (!rng)
    return fail(error, "a start needs a generator from bs_rng_construct");
  return attempt(error, [&] {
    model->instance.initialize({jacobian, radius, tries, readJson(json, "<values>")}, rng->engine,
                               point);
  });
}

int bs_log_density(const bs_model *model, bool, bool jacobian, const double *point, double *value,
                   char **error) {
  return attempt(error, [&] { *value = densityAlone(model, jacobian, point); });
}

int bs_log_density_gradient(const bs_model *model, bool, bool jacobian, const double *point,
                            double *value, double *gradient, char **error) {
  return attempt(error, [&] { *value = model->instance.logDensity(jacobian, point, gradient); });
}

int bs_log_density_hessian(const bs_model *model, bool, bool jacobian, const double *point,
                           double *value, double *gradient, double *hessian, char **error) {
  return attempt(error, [&] {
    runtime::hessian(model->instance, jacobian, point, hessian);
    *value = model->instance.logDensity(jacobian, point, gradient);
  });
}

int bs_log_density_hessian_vector_product(const bs_model *model, bool, bool jacobian,
                                          const double *point, const double *vector, double *value,
                                          double *product, char **error) {
  return attempt(error, [&] {
    *value = densityAlone(model, jacobian, point);
    std::ranges::copy(runtime::hessianTimes(model->instance, jacobian, point, vector), product);
  });
}
