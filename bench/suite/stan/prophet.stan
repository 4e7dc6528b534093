data {
  int N, S, K;
  vector[N] t, y;
  vector[S] changes;
  matrix[N, K] X;
}
transformed data {
  matrix[N, S + 2] ramps;
  ramps[:, 1] = t;
  ramps[:, 2] = ones_vector(N);
  for (s in 1:S) ramps[:, s + 2] = fmax(t - changes[s], 0);
}
parameters {
  real k, m;
  vector[S] delta;
  vector[K] beta;
  real<lower=0> sigma;
}
model {
  k ~ normal(0, 5);
  m ~ normal(0, 5);
  delta ~ double_exponential(0, 0.05);
  beta ~ normal(0, 10);
  sigma ~ normal(0, 0.5);
  y ~ normal((ramps * append_row([k, m]', delta)) .* (1 + X * beta), sigma);
}
