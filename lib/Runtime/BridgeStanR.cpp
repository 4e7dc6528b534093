// BridgeStan's functions as its R client calls them, through .C: every argument is a pointer, and
// nothing is returned.

#include "Runtime/BridgeStan.h"

namespace {

/// Returns an error message to R. R copies the text, so it also gets the address, to free it.
class Report {
public:
  Report(char **text, void **address) : text_(text), address_(address) {}
  Report(const Report &) = delete;
  Report &operator=(const Report &) = delete;
  ~Report() {
    if (message_)
      *address_ = *text_ = message_;
  }

  operator char **() { return &message_; }

private:
  char **text_;
  void **address_;
  char *message_ = nullptr;
};

} // namespace

extern "C" {

void bs_version_R(int *major, int *minor, int *patch) {
  *major = bs_major_version;
  *minor = bs_minor_version;
  *patch = bs_patch_version;
}

void bs_model_construct_R(char **data, int *seed, bs_model **model, char **text, void **address) {
  *model = bs_model_construct(*data, *seed, Report(text, address));
}

void bs_model_destruct_R(bs_model **model) { bs_model_destruct(*model); }
void bs_free_error_msg_R(void **address) { bs_free_error_msg(static_cast<char *>(*address)); }

void bs_rng_construct_R(int *seed, bs_rng **rng, char **text, void **address) {
  *rng = bs_rng_construct(*seed, Report(text, address));
}

void bs_rng_destruct_R(bs_rng **rng) { bs_rng_destruct(*rng); }
void bs_name_R(bs_model **model, const char **name) { *name = bs_name(*model); }
void bs_model_info_R(bs_model **model, const char **info) { *info = bs_model_info(*model); }

void bs_param_names_R(bs_model **model, int *tp, int *gq, const char **names) {
  *names = bs_param_names(*model, *tp, *gq);
}

void bs_param_unc_names_R(bs_model **model, const char **names) {
  *names = bs_param_unc_names(*model);
}

void bs_param_num_R(bs_model **model, int *tp, int *gq, int *count) {
  *count = bs_param_num(*model, *tp, *gq);
}

void bs_param_unc_num_R(bs_model **model, int *count) { *count = bs_param_unc_num(*model); }

// Without generated quantities, the client passes an integer in the place of the generator.
void bs_param_constrain_R(bs_model **model, int *tp, int *gq, const double *point, double *values,
                          bs_rng **rng, int *status, char **text, void **address) {
  *status = bs_param_constrain(*model, *tp, *gq, point, values, *gq ? *rng : nullptr,
                               Report(text, address));
}

void bs_param_unconstrain_R(bs_model **model, const double *values, double *point, int *status,
                            char **text, void **address) {
  *status = bs_param_unconstrain(*model, values, point, Report(text, address));
}

void bs_param_unconstrain_json_R(bs_model **model, const char **json, double *point, int *status,
                                 char **text, void **address) {
  *status = bs_param_unconstrain_json(*model, *json, point, Report(text, address));
}

void bs_log_density_R(bs_model **model, int *propto, int *jacobian, const double *point,
                      double *value, int *status, char **text, void **address) {
  *status = bs_log_density(*model, *propto, *jacobian, point, value, Report(text, address));
}

void bs_log_density_gradient_R(bs_model **model, int *propto, int *jacobian, const double *point,
                               double *value, double *gradient, int *status, char **text,
                               void **address) {
  *status = bs_log_density_gradient(*model, *propto, *jacobian, point, value, gradient,
                                    Report(text, address));
}

void bs_log_density_hessian_R(bs_model **model, int *propto, int *jacobian, const double *point,
                              double *value, double *gradient, double *hessian, int *status,
                              char **text, void **address) {
  *status = bs_log_density_hessian(*model, *propto, *jacobian, point, value, gradient, hessian,
                                   Report(text, address));
}

void bs_log_density_hessian_vector_product_R(bs_model **model, int *propto, int *jacobian,
                                             const double *point, const double *vector,
                                             double *value, double *product, int *status,
                                             char **text, void **address) {
  *status = bs_log_density_hessian_vector_product(*model, *propto, *jacobian, point, vector, value,
                                                  product, Report(text, address));
}
}
