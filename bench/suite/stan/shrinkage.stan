data {
  int N;
  int K;
  matrix[N, K] X;
  vector[N] y;
}
parameters {
  real<lower=0> sigma;
  real<lower=0> tau;
  vector<lower=0>[K] lambda;
  vector[K] beta;
}
model {
  sigma ~ normal(0, 2);
  tau ~ normal(0, 0.2);
  lambda ~ cauchy(0, 1);
  beta ~ normal(0, tau * lambda);
  y ~ normal_id_glm(X, 0, beta, sigma);
}
