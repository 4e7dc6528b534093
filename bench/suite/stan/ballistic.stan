data {
  int N, S;
  vector[4] typical;
  array[N] int subject, right;
  vector[N] time;
}
transformed data {
  // The places of each trial's numbers in the table of subjects.
  array[N] int winners, losers, subjects;
  for (n in 1:N) {
    subjects[n] = subject[n] + 1;
    winners[n] = subjects[n] + (1 - right[n]) * S;
    losers[n] = subjects[n] + right[n] * S;
  }
  vector[N] rate = inv(time);
  real peak = inv_sqrt(2 * pi());
}
parameters {
  vector[4] mu;
  vector<lower=0>[4] tau;
  matrix[S, 4] z;
}
model {
  matrix[S, 4] own = exp(rep_matrix(mu', S) + diag_post_multiply(z, tau));
  vector[N] winner = to_vector(own)[winners], loser = to_vector(own)[losers];
  vector[N] near = own[subjects, 4] .* rate, far = (own[:, 3] + own[:, 4])[subjects] .* rate;
  vector[N] a = near - winner, b = far - winner, c = near - loser, d = far - loser;
  vector[N] density = winner .* (Phi(b) - Phi(a))
                      + peak * (exp(-0.5 * square(a)) - exp(-0.5 * square(b)));
  vector[N] survival = d .* Phi(d) - c .* Phi(c)
                       + peak * (exp(-0.5 * square(d)) - exp(-0.5 * square(c)));
  mu ~ normal(log(typical), 0.3);
  tau ~ normal(0, 0.2);
  to_vector(z) ~ std_normal();
  target += sum(log(density .* survival)) - 2.0 * N / S * sum(log(own[:, 3]));
}
