data {
  int N;
  vector[N] y;
}
parameters {
  real<lower=0> drift;
  real<lower=0> noise;
  real start;
  vector[N] level;
}
model {
  drift ~ normal(0, 0.5);
  noise ~ normal(0, 1);
  start ~ normal(0, 5);
  level ~ normal(append_row(start, head(level, N - 1)), drift);
  y ~ normal(level, noise);
}
