data {
  int N;
  int K;
  matrix[N, K] X;
  array[N] int y;
}
parameters {
  real alpha;
  vector[K] beta;
}
model {
  alpha ~ normal(0, 1000);
  beta ~ normal(0, 10);
  y ~ bernoulli_logit_glm(X, alpha, beta);
}
