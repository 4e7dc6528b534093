data {
  int N;
  int G;
  array[N] int group;
  vector[N] x;
  array[N] int y;
}
transformed data {
  array[N] int g;
  for (n in 1:N) {
    g[n] = group[n] + 1;
  }
}
parameters {
  real mu;
  real slope;
  real<lower=0> tau;
  vector[G] a;
}
model {
  mu ~ normal(0, 2);
  slope ~ normal(0, 2);
  tau ~ normal(0, 1);
  a ~ normal(mu, tau);
  y ~ bernoulli_logit(a[g] + slope * x);
}
