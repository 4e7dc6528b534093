data {
  int N, K;
  matrix[N, K] B;
  vector[N] y;
}
parameters {
  real start_loc, start_scale;
  real<lower=0> tau_loc, tau_scale;
  vector[K] z_loc, z_scale;
}
model {
  vector[N] log_scale = B * (start_scale + tau_scale * cumulative_sum(z_scale));
  vector[N] loc = B * (start_loc + tau_loc * cumulative_sum(z_loc));
  start_loc ~ normal(0, 2);
  start_scale ~ normal(0, 2);
  tau_loc ~ std_normal();
  tau_scale ~ std_normal();
  z_loc ~ std_normal();
  z_scale ~ std_normal();
  target += -sum(log_scale) - 0.5 * dot_self((y - loc) .* exp(-log_scale));
}
