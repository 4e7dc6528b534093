data {
  int N;
  int S;
  int I;
  array[N] int subject;
  array[N] int item;
  vector[N] x;
  vector[N] y;
}
transformed data {
  array[N] int s;
  array[N] int i;
  for (n in 1:N) {
    s[n] = subject[n] + 1;
    i[n] = item[n] + 1;
  }
}
parameters {
  vector[2] beta;
  real<lower=0> sigma;
  real<lower=0> tau_item;
  vector<lower=0>[2] tau;
  cholesky_factor_corr[2] L;
  array[S] vector[2] u;
  vector[I] w;
}
model {
  beta ~ normal(0, 5);
  sigma ~ normal(0, 2);
  tau_item ~ normal(0, 1);
  tau ~ normal(0, 1);
  L ~ lkj_corr_cholesky(2);
  u ~ multi_normal_cholesky(beta, diag_pre_multiply(tau, L));
  w ~ normal(0, tau_item);
  y ~ normal(to_vector(u[s, 1]) + to_vector(u[s, 2]) .* x + w[i], sigma);
}
