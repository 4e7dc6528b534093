data {
  int R, F, D, C;
  array[R, F] int driver, team;
  matrix[R, F] start;
}
transformed data {
  array[R * F] int drivers, teams;
  for (f in 1:F)
    for (r in 1:R) {
      drivers[(f - 1) * R + r] = driver[r, f] + 1;
      teams[(f - 1) * R + r] = team[r, f] + 1;
    }
  vector[R * F] starts = to_vector(start);
  matrix[F, F] later = rep_matrix(0, F, F);
  for (f in 1:F) later[f:F, f] = rep_vector(1, F - f + 1);
}
parameters {
  vector<lower=0>[2] tau;
  real grid;
  vector[D] z_driver;
  vector[C] z_team;
}
model {
  vector[D] skill = tau[1] * z_driver;
  vector[C] car = tau[2] * z_team;
  vector[R * F] worth = skill[drivers] + car[teams] + grid * starts;
  tau ~ std_normal();
  grid ~ std_normal();
  z_driver ~ std_normal();
  z_team ~ std_normal();
  target += sum(worth) - sum(log(to_matrix(exp(worth), R, F) * later));
}
