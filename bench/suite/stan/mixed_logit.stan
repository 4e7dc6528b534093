data {
  int N, R, A, K;
  array[N] matrix[A, K] X;
  array[N] int person, y;
}
transformed data {
  // Everyone has as many tasks. A row is a product that was not chosen, less the one that was.
  int T = N %/% R;
  array[N] int order = sort_indices_asc(person);
  array[R] matrix[T * (A - 1), K] gains;
  for (r in 1:R) {
    int at = 0;
    for (n in order[(r - 1) * T + 1:r * T])
      for (a in 1:A)
        if (a != y[n] + 1) {
          at += 1;
          gains[r, at] = X[n, a] - X[n, y[n] + 1];
        }
  }
  row_vector[A - 1] every = ones_row_vector(A - 1);
}
parameters {
  vector[K] mu;
  vector<lower=0>[K] tau;
  cholesky_factor_corr[K] L;
  matrix[R, K] z;
}
model {
  matrix[K, R] taste = rep_matrix(mu, R) + diag_pre_multiply(tau, L) * z';
  matrix[T * (A - 1), R] worth;
  for (r in 1:R) worth[:, r] = gains[r] * taste[:, r];
  mu ~ normal(0, 2);
  tau ~ std_normal();
  L ~ lkj_corr_cholesky(2);
  to_vector(z) ~ std_normal();
  target += -sum(log1p(every * to_matrix(exp(worth), A - 1, N)));
}
