data {
  int N, P, F;
  array[P] int factor_of;
  matrix[N, P] y;
}
transformed data {
  array[P] int which;
  for (p in 1:P) which[p] = factor_of[p] + 1;
  matrix[N, P + 1] extended = append_col(y, rep_vector(-1, N));
  matrix[P, P] unit = identity_matrix(P);
}
parameters {
  vector[P] nu;
  vector<lower=0>[P] loading, noise;
  cholesky_factor_corr[F] L;
}
model {
  matrix[P, P] root = cholesky_decompose(add_diag(tcrossprod(diag_pre_multiply(loading, L[which])), square(noise)));
  matrix[P + 1, P] whiten = mdivide_left_tri_low(root, append_col(unit, nu))';
  nu ~ normal(0, 5);
  loading ~ lognormal(0, 0.5);
  noise ~ gamma(2, 2);
  L ~ lkj_corr_cholesky(1);
  target += -sum(columns_dot_self(extended * whiten)) / 2 - N * sum(log(diagonal(root)));
}
