data {
  int N, C, P;
  array[N] int compound, plate;
  vector[N] dose, y;
}
transformed data {
  array[N] int compounds, plates;
  for (n in 1:N) {
    compounds[n] = compound[n] + 1;
    plates[n] = plate[n] + 1;
  }
  vector[N] log_dose = log(dose);
}
parameters {
  vector[3] mu;
  vector<lower=0>[3] tau;
  real<lower=0> sigma;
  vector[P] top;
  matrix[C, 3] z;
}
model {
  vector[C] fall = inv_logit(-mu[1] - tau[1] * z[:, 1]), middle = mu[2] + tau[2] * z[:, 2];
  vector[C] slope = exp(mu[3] + tau[3] * z[:, 3]);
  vector[N] gone = inv_logit(slope[compounds] .* (log_dose - middle[compounds]));
  mu ~ std_normal();
  tau ~ std_normal();
  sigma ~ normal(0, 0.2);
  top ~ normal(1, 0.1);
  to_vector(z) ~ std_normal();
  y ~ student_t(4, top[plates] .* (1 - fall[compounds] .* gone), sigma);
}
