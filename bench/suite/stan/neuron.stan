functions {
  vector rate(real t, vector x, real a, real b, real c) {
    return [c * (x[1] * (1 - square(x[1]) / 3) + x[2]), (a - x[1] - b * x[2]) / c]';
  }
}
data {
  int T;
  array[T] real time;
  vector[T] y;
}
parameters {
  vector[5] theta;
  real<lower=0> sigma;
}
model {
  array[T] vector[2] x = ode_rk45_tol(rate, theta[4:5], 0, time, 1e-7, 1e-7, 100000, theta[1],
                                      theta[2], theta[3]);
  y ~ normal(to_vector(x[:, 1]), sigma);
  theta ~ normal([0, 0, 3, 0, 0]', 1);
  sigma ~ normal(0, 0.5);
}
