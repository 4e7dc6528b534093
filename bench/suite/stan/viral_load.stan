functions {
  vector rate(real t, vector x, real beta, real delta, real clear) {
    real infections = beta * x[1] * x[3];
    return [-infections, infections - delta * x[2], clear * (x[2] - x[3])]';
  }
}
data {
  int S, T;
  array[T] real time;
  matrix[T, S] y;
}
parameters {
  vector[3] mu;
  vector<lower=0>[3] omega;
  real<lower=0> sigma;
  matrix[S, 3] z;
}
model {
  matrix[S, 3] theta = exp(rep_matrix(mu', S) + diag_post_multiply(z, omega));
  for (s in 1:S) {
    array[T] vector[3] x = ode_rk45_tol(rate, [1, 0, 1e-5]', 0, time, 1e-6, 1e-10, 100000,
                                        theta[s, 1], theta[s, 2], theta[s, 3]);
    y[:, s] ~ normal(log(to_vector(x[:, 3])), sigma);
  }
  mu ~ normal(log([15, 1, 5]'), 0.5);
  omega ~ normal(0, 0.5);
  sigma ~ normal(0, 0.5);
  to_vector(z) ~ std_normal();
}
