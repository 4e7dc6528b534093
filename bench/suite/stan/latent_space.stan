data {
  int N;
  array[N, N] int y;
}
transformed data {
  int M = (N * (N - 1)) %/% 2;
  array[M] int first, second, linked;
  int m = 0;
  for (i in 1:N)
    for (j in i + 1:N) {
      m += 1;
      first[m] = i;
      second[m] = j;
      linked[m] = y[i, j];
    }
}
parameters {
  real alpha;
  real<lower=0> tau, sigma;
  matrix[N, 2] z;
  vector[N] u;
}
model {
  vector[N] east = tau * z[:, 1];
  vector[N] north = tau * z[:, 2];
  vector[N] sociality = alpha / 2 + sigma * u;
  alpha ~ normal(0, 2);
  tau ~ normal(0, 2);
  sigma ~ std_normal();
  to_vector(z) ~ std_normal();
  u ~ std_normal();
  linked ~ bernoulli_logit(sociality[first] + sociality[second]
                           - sqrt(square(east[first] - east[second]) + square(north[first] - north[second])));
}
