data {
  int N;
  vector[N] y;
}
parameters {
  real mu;
  real<lower=0, upper=1> phi;
  real<lower=0> sigma;
  vector[N] h;
}
model {
  mu ~ normal(0, 2);
  phi ~ beta(10, 2);
  sigma ~ normal(0, 0.5);
  h ~ normal(mu + phi * (append_row(mu, head(h, N - 1)) - mu), sigma);
  y ~ normal(0, exp(h / 2));
}
