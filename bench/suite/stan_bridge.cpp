// The part of BridgeStan's C interface that nutpie calls, round one Stan model. BridgeStan's own
// C++ is in no package, and this way the model has the same Stan and flags as CmdStan's.
#include <stan/io/json/json_data.hpp>
#include <stan/math/rev.hpp>
#include <stan/model/model_base.hpp>

#include <cstring>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#ifndef STAN_THREADS
#error "nutpie calls a model from its own threads, so compile with -DSTAN_THREADS"
#endif

stan::model::model_base &new_model(stan::io::var_context &data, unsigned int seed,
                                   std::ostream *messages);

namespace {

using Point = Eigen::Map<const Eigen::VectorXd>;

/// Names in one string, with commas between them.
struct Names {
  explicit Names(const std::vector<std::string> &names = {}) : count(names.size()) {
    for (const std::string &name : names)
      text += (text.empty() ? "" : ",") + name;
  }
  std::string text;
  int count;
};

/// Only a model's parameters are reported, so constraining draws nothing at random.
struct Model {
  std::unique_ptr<stan::model::model_base> stan;
  Names constrained, unconstrained;
};

template <class Action>
int attempt(char **error, Action action) {
  try {
    action();
    return 0;
  } catch (const std::exception &failure) {
    if (error)
      *error = strdup(failure.what());
    return -1;
  }
}

} // namespace

#pragma GCC visibility push(default)
extern "C" {

extern const int bs_major_version = 2, bs_minor_version = 7, bs_patch_version = 0;

void *bs_model_construct(const char *data, unsigned seed, char **error) {
  auto model = std::make_unique<Model>();
  int status = attempt(error, [&] {
    std::istringstream text(data);
    stan::json::json_data context(text);
    model->stan.reset(&new_model(context, seed, nullptr));
    std::vector<std::string> constrained, unconstrained;
    model->stan->constrained_param_names(constrained, false, false);
    model->stan->unconstrained_param_names(unconstrained, false, false);
    model->constrained = Names(constrained);
    model->unconstrained = Names(unconstrained);
  });
  return status == 0 ? model.release() : nullptr;
}

void bs_model_destruct(void *model) { delete static_cast<Model *>(model); }
void bs_free_error_msg(char *error) { free(error); }
void *bs_rng_construct(unsigned seed, char **) { return new stan::rng_t(seed); }
void bs_rng_destruct(void *rng) { delete static_cast<stan::rng_t *>(rng); }

const char *bs_name(const void *) { return "model"; }
const char *bs_model_info(const void *) { return "STAN_THREADS=true"; }

const char *bs_param_names(const void *model, bool, bool) {
  return static_cast<const Model *>(model)->constrained.text.c_str();
}
const char *bs_param_unc_names(const void *model) {
  return static_cast<const Model *>(model)->unconstrained.text.c_str();
}
int bs_param_num(const void *model, bool, bool) {
  return static_cast<const Model *>(model)->constrained.count;
}
int bs_param_unc_num(const void *model) {
  return static_cast<const Model *>(model)->unconstrained.count;
}

int bs_param_constrain(const void *model, bool, bool, const double *point, double *out, void *rng,
                       char **error) {
  return attempt(error, [&] {
    Eigen::VectorXd free = Point(point, bs_param_unc_num(model)), values;
    static_cast<const Model *>(model)->stan->write_array(*static_cast<stan::rng_t *>(rng), free,
                                                         values, false, false);
    std::copy_n(values.data(), values.size(), out);
  });
}

int bs_log_density_gradient(const void *model, bool propto, bool jacobian, const double *point,
                            double *value, double *gradient, char **error) {
  // Each thread has a tape of its own.
  static thread_local stan::math::ChainableStack tape;
  int status = attempt(error, [&] {
    if (!propto || !jacobian)
      throw std::invalid_argument("only the sampler's density is offered");
    const int size = bs_param_unc_num(model);
    Eigen::Matrix<stan::math::var, Eigen::Dynamic, 1> parameters = Point(point, size);
    stan::math::var target =
        static_cast<const Model *>(model)->stan->log_prob_propto_jacobian(parameters, nullptr);
    target.grad();
    Eigen::Map<Eigen::VectorXd>(gradient, size) = parameters.adj();
    *value = target.val();
  });
  stan::math::recover_memory();
  return status;
}

// nutpie looks these up when it loads a library, and never calls them.
[[noreturn]] void unused() { std::abort(); }
[[gnu::alias("unused")]] void bs_log_density();
[[gnu::alias("unused")]] void bs_log_density_hessian();
[[gnu::alias("unused")]] void bs_log_density_hessian_vector_product();
[[gnu::alias("unused")]] void bs_param_unconstrain();
[[gnu::alias("unused")]] void bs_param_unconstrain_json();
[[gnu::alias("unused")]] void bs_set_print_callback();
}
#pragma GCC visibility pop
