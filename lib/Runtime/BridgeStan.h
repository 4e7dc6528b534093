#pragma once

// The C interface of BridgeStan 2.9, which is all that an exported library shows.
//
// A function that can fail returns -1 or null, and sets `*error`, unless `error` is null, to a
// message for bs_free_error_msg. Other strings live as long as their model.

#include <cstddef>

extern "C" {

struct bs_model;
struct bs_rng;

extern const int bs_major_version, bs_minor_version, bs_patch_version;

/// `data` is a path that ends in .json, or JSON text, or empty or null for no data.
bs_model *bs_model_construct(const char *data, unsigned seed, char **error);
void bs_model_destruct(bs_model *model);
void bs_free_error_msg(char *error);
bs_rng *bs_rng_construct(unsigned seed, char **error);
void bs_rng_destruct(bs_rng *rng);
int bs_set_print_callback(void (*callback)(const char *text, size_t size), char **error);

const char *bs_name(const bs_model *model);
const char *bs_model_info(const bs_model *model);

// `tp` adds the transformed parameters, and `gq` the generated quantities.
const char *bs_param_names(const bs_model *model, bool tp, bool gq);
const char *bs_param_unc_names(const bs_model *model);
int bs_param_num(const bs_model *model, bool tp, bool gq);
int bs_param_unc_num(const bs_model *model);

int bs_param_constrain(const bs_model *model, bool tp, bool gq, const double *point, double *values,
                       bs_rng *rng, char **error);
int bs_param_unconstrain(const bs_model *model, const double *values, double *point, char **error);
int bs_param_unconstrain_json(const bs_model *model, const char *json, double *point, char **error);
int bs_param_initialize(const bs_model *model, const char *json, bs_rng *rng, double radius,
                        int tries, bool jacobian, double *point, char **error);

// `propto` allows constants to be dropped.
int bs_log_density(const bs_model *model, bool propto, bool jacobian, const double *point,
                   double *value, char **error);
int bs_log_density_gradient(const bs_model *model, bool propto, bool jacobian, const double *point,
                            double *value, double *gradient, char **error);
int bs_log_density_hessian(const bs_model *model, bool propto, bool jacobian, const double *point,
                           double *value, double *gradient, double *hessian, char **error);
int bs_log_density_hessian_vector_product(const bs_model *model, bool propto, bool jacobian,
                                          const double *point, const double *vector, double *value,
                                          double *product, char **error);
}
