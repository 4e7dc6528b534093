data {
  int N, K, L, G, H;
  matrix[N, K] X;
  matrix[N, L] Z;
  array[N] int site, year, y;
  vector[N] effort;
}
transformed data {
  // The zeros come first, so that the other rows are one GLM.
  array[N] int order = sort_indices_asc(y);
  int M = 0;
  array[N] int sites, years;
  for (n in 1:N) {
    M += y[n] == 0;
    sites[n] = site[order[n]] + 1;
    years[n] = year[order[n]] + 1;
  }
  vector[N] log_effort = log(effort[order]);
  matrix[M, K] X_zero = X[order[1:M]];
  matrix[M, L] Z_zero = Z[order[1:M]];
  matrix[N - M, K] X_some = X[order[M + 1:N]];
  array[N - M] int y_some = y[order[M + 1:N]];
}
parameters {
  real alpha;
  vector[K] beta;
  vector[L] gamma;
  vector<lower=0>[2] tau;
  real<lower=0> phi;
  vector[G] z_site;
  vector[H] z_year;
}
model {
  vector[G] of_site = alpha + tau[1] * z_site;
  vector[H] of_year = tau[2] * z_year;
  vector[N] effects = of_site[sites] + of_year[years] + log_effort;
  vector[M] empty = -phi * log1p_exp(head(effects, M) + X_zero * beta - log(phi));
  alpha ~ student_t(3, 0, 2.5);
  beta ~ std_normal();
  gamma ~ logistic(0, 1);
  tau ~ std_normal();
  phi ~ gamma(2, 0.5);
  z_site ~ std_normal();
  z_year ~ std_normal();
  y_some ~ neg_binomial_2_log_glm(X_some, tail(effects, N - M), beta, phi);
  target += sum(empty + log1p_exp(Z_zero * gamma - empty)) - sum(log1p_exp(Z * gamma));
}
