data {
  int N;
  int G;
  array[N] int group;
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
  real<lower=0> tau;
  vector[G] z;
}
model {
  mu ~ normal(0, 5);
  tau ~ normal(0, 5);
  z ~ std_normal();
  y ~ poisson_log((mu + tau * z)[g]);
}
