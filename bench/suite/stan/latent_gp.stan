data {
  int N;
  array[N] real x;
  array[N] int y;
}
parameters {
  real<lower=0> length;
  real<lower=0> amplitude;
  real level;
  vector[N] f;
}
model {
  length ~ inv_gamma(5, 5);
  amplitude ~ normal(0, 1);
  level ~ normal(0, 2);
  f ~ multi_normal_cholesky(zeros_vector(N),
      cholesky_decompose(add_diag(gp_exp_quad_cov(x, amplitude, length), 1e-6)));
  y ~ poisson_log(level + f);
}
