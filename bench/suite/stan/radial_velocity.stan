data {
  int N, P, I;
  vector[P] guess;
  vector[N] time, error, y;
  array[N] int instrument;
}
transformed data {
  array[N] int which;
  for (n in 1:N) which[n] = instrument[n] + 1;
  vector[N] error_squared = square(error);
}
parameters {
  vector<lower=0>[P] period;
  vector[P] phase;
  vector<lower=0, upper=1>[P] e;
  vector[P] omega;
  vector<lower=0>[P] amplitude;
  vector[I] zero_point;
  vector<lower=0>[I] jitter;
}
model {
  vector[N] velocity = zero_point[which];
  for (p in 1:P) {
    vector[N] anomaly = (2 * pi() / period[p]) * time + phase[p];
    vector[N] x = anomaly + e[p] * sin(anomaly);
    for (step in 1:6)
      x = x - (x - e[p] * sin(x) - anomaly) ./ (1 - e[p] * cos(x));
    vector[N] cosine = cos(x);
    real along = amplitude[p] * cos(omega[p]);
    real across = amplitude[p] * sin(omega[p]) * sqrt(1 - square(e[p]));
    velocity = velocity + (along * (cosine - e[p]) - across * sin(x)) ./ (1 - e[p] * cosine) + along * e[p];
  }
  period ~ lognormal(log(guess), 0.01);
  phase ~ normal(0, 2);
  e ~ beta(0.867, 3.03);
  omega ~ normal(0, 2);
  amplitude ~ lognormal(2, 1);
  zero_point ~ normal(0, 10);
  jitter ~ normal(0, 3);
  y ~ normal(velocity, sqrt(error_squared + square(jitter)[which]));
}
