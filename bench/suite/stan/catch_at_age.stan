data {
  int A, T;
  real natural;
  vector[A] mature;
  matrix[T, A] caught, survey;
}
transformed data {
  vector[A * T] log_caught = log(to_vector(caught')), log_survey = log(to_vector(survey'));
  vector[A] age = linspaced_vector(A, 0, A - 1);
}
parameters {
  vector<lower=0>[A] first;
  real<lower=0> steepness;
  real half;
  real<lower=0> slope, q;
  vector<lower=0>[2] sigma;
  vector[T] z, u;
}
model {
  matrix[A, T] fishing = inv_logit(slope * (age - half)) * exp(-1.2 + 0.1 * cumulative_sum(z))';
  matrix[A, T] total = fishing + natural, survival = exp(-total), numbers;
  vector[T] luck = steepness * exp(0.4 * u);
  numbers[:, 1] = first;
  for (t in 1:T - 1) {
    real spawners = dot_product(numbers[:, t], mature);
    numbers[1, t + 1] = luck[t] * spawners / (1 + spawners / 1000);
    for (a in 2:A) numbers[a, t + 1] = numbers[a - 1, t] * survival[a - 1, t];
    numbers[A, t + 1] += numbers[A, t] * survival[A, t];
  }
  vector[A * T] logs = log(to_vector(numbers));
  first ~ lognormal(5, 1);
  steepness ~ lognormal(0, 0.5);
  half ~ normal(3, 1);
  slope ~ lognormal(0, 0.3);
  q ~ lognormal(-1, 0.5);
  sigma ~ normal(0, 0.3);
  z ~ std_normal();
  u ~ std_normal();
  log_caught ~ normal(logs + to_vector(log(fishing ./ total .* (1 - survival))), sigma[1]);
  log_survey ~ normal(logs + log(q), sigma[2]);
}
