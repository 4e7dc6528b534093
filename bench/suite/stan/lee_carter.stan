data {
  int A, T;
  vector[A] typical;
  matrix[A, T] exposure;
  array[A, T] int y;
}
transformed data {
  array[A * T] int born, deaths;
  for (t in 1:T)
    for (a in 1:A) {
      born[(t - 1) * A + a] = t - a + A;
      deaths[(t - 1) * A + a] = y[a, t];
    }
  vector[A * T] log_exposure = log(to_vector(exposure));
}
parameters {
  vector[A] level, response;
  real drift;
  vector<lower=0>[2] tau;
  vector[T] z;
  vector[A + T - 1] u;
}
model {
  vector[T] period = cumulative_sum(drift + tau[1] * z);
  vector[A + T - 1] cohort = tau[2] * u;
  level ~ normal(typical, 1);
  response ~ normal(1, 0.3);
  drift ~ normal(0, 0.05);
  tau ~ normal(0, 0.05);
  z ~ std_normal();
  u ~ std_normal();
  deaths ~ poisson_log(to_vector(rep_matrix(level, T) + response * period') + cohort[born] + log_exposure);
}
