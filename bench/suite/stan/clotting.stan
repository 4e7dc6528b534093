functions {
  // The concentration is in closed form, which leaves the response.
  vector rate(real t, vector x, real size, real ka, real ke, real kout) {
    return [kout * (inv(1 + size * (exp(-t * ke) - exp(-t * ka))) - x[1])]';
  }
}
data {
  int S, T;
  array[T] real time;
  matrix[T, S] y;
}
parameters {
  vector[4] mu;
  vector<lower=0>[4] omega;
  real<lower=0> sigma;
  matrix[S, 4] z;
}
model {
  matrix[S, 4] theta = exp(rep_matrix(mu', S) + diag_post_multiply(z, omega));
  for (s in 1:S) {
    real size = 12 * theta[s, 1] / ((theta[s, 1] - theta[s, 2]) * theta[s, 3]);
    array[T] vector[1] x = ode_rk45_tol(rate, [1]', 0, time, 1e-6, 1e-6, 100000, size, theta[s, 1],
                                        theta[s, 2], theta[s, 4]);
    y[:, s] ~ normal(to_vector(x[:, 1]), sigma);
  }
  mu ~ normal(log([1, 0.03, 1.2, 0.05]'), 0.5);
  omega ~ normal(0, 0.5);
  sigma ~ normal(0, 0.5);
  to_vector(z) ~ std_normal();
}
