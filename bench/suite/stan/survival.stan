data {
  int N, K;
  matrix[N, K] X;
  vector[N] time;
  array[N] int failed;
}
transformed data {
  // The likelihood is that of a Poisson regression of `failed`, with log(time) as a predictor.
  matrix[N, K + 1] Z = append_col(-X, log(time));
  int failures = sum(failed);
}
parameters {
  real alpha;
  vector[K] beta;
  real<lower=0> shape;
}
model {
  alpha ~ normal(0, 5);
  beta ~ std_normal();
  shape ~ gamma(2, 1);
  failed ~ poisson_log_glm(Z, -shape * alpha, shape * append_row(beta, 1));
  target += failures * log(shape);
}
