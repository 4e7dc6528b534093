data {
  int N;
  vector[N] climate, y;
}
parameters {
  vector[2] level;
  vector<lower=0>[2] spread;
  real slope;
}
model {
  vector[N] rest = y - slope * climate;
  vector[N] a = (level[1] - rest) / spread[1];
  vector[N] b = (level[2] - rest) / spread[2];
  vector[N] late = b - exp(b) - log(spread[2]);
  vector[N] gain = a - exp(a) - log(spread[1]) - late;
  level ~ normal(10, 5);
  spread ~ lognormal(0.5, 0.5);
  slope ~ std_normal();
  target += sum(late) + log_sum_exp(cumulative_sum(gain) - gain);
}
