data {
  int N;
  real population, measures;
  array[N] int y;
}
transformed data {
  vector[2 * N + 1] ahead = measures - linspaced_vector(2 * N + 1, 0, N);
}
parameters {
  real<lower=0> beta, onset, recovery;
  real<lower=0, upper=1> remaining;
  real<lower=0> delay, seed;
  real<lower=0, upper=1> reported;
  real<lower=0> phi;
}
model {
  vector[2 * N + 1] rate = beta / population * (remaining + (1 - remaining) * inv_logit(ahead + delay));
  vector[N] cases;
  real s = population - 2 * seed, e = seed, i = seed;
  for (n in 1:N) {
    // The flows of infection, onset and recovery at each stage of RK4.
    real a1 = rate[2 * n - 1] * s * i, b1 = onset * e, c1 = recovery * i;
    real i2 = i + (b1 - c1) / 2;
    real a2 = rate[2 * n] * (s - a1 / 2) * i2, b2 = onset * (e + (a1 - b1) / 2), c2 = recovery * i2;
    real i3 = i + (b2 - c2) / 2;
    real a3 = rate[2 * n] * (s - a2 / 2) * i3, b3 = onset * (e + (a2 - b2) / 2), c3 = recovery * i3;
    real i4 = i + b3 - c3;
    real a4 = rate[2 * n + 1] * (s - a3) * i4, b4 = onset * (e + a3 - b3), c4 = recovery * i4;
    real a = (a1 + 2 * (a2 + a3) + a4) / 6, b = (b1 + 2 * (b2 + b3) + b4) / 6;
    s -= a;
    e += a - b;
    i += b - (c1 + 2 * (c2 + c3) + c4) / 6;
    cases[n] = b;
  }
  beta ~ lognormal(-0.5, 0.3);
  onset ~ lognormal(-1.2, 0.2);
  recovery ~ lognormal(-1.4, 0.2);
  remaining ~ beta(2.5, 4);
  delay ~ gamma(5, 1);
  seed ~ lognormal(3, 0.5);
  reported ~ beta(2, 4);
  phi ~ gamma(2, 0.1);
  y ~ neg_binomial_2(reported * cases, phi);
}
