data {
  int N, U, I, R;
  array[N] int user, item;
  vector[N] y;
}
transformed data {
  array[N] int user1, item1;
  for (n in 1:N) {
    user1[n] = user[n] + 1;
    item1[n] = item[n] + 1;
  }
}
parameters {
  real mu;
  real<lower=0> tau, sigma;
  matrix[U, R] u;
  matrix[I, R] v;
}
model {
  mu ~ normal(0, 5);
  tau ~ std_normal();
  sigma ~ std_normal();
  to_vector(u) ~ std_normal();
  to_vector(v) ~ normal(0, tau);
  y ~ normal(mu + rows_dot_product(u[user1], v[item1]), sigma);
}
