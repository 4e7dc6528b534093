data {
  int G, S;
  vector[S] depth, treated;
  array[S, G] int y;
}
parameters {
  vector<lower=0>[2] tau;
  real typical;
  vector[G] level, z_effect, z_shape;
}
model {
  vector[G] shape = exp(typical + tau[2] * z_shape);
  vector[G] shifted = level + tau[1] * z_effect;
  // A sample is treated or it is not.
  for (s in 1:S)
    y[s] ~ neg_binomial_2_log((treated[s] == 1 ? shifted : level) + log(depth[s]), shape);
  tau ~ normal(0, 0.2);
  typical ~ normal(2, 1);
  level ~ normal(3, 2);
  z_effect ~ std_normal();
  z_shape ~ std_normal();
}
