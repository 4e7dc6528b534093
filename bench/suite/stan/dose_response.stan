data {
  int N;
  vector[N] dose;
  vector[N] y;
}
parameters {
  real base;
  real top;
  real<lower=0> half;
  real<lower=0> sigma;
}
model {
  base ~ normal(0, 10);
  top ~ normal(0, 50);
  half ~ lognormal(3, 1.5);
  sigma ~ normal(0, 2);
  y ~ normal(base + top * dose ./ (half + dose), sigma);
}
