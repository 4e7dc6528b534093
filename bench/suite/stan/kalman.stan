data {
  int T, D, M;
  matrix[D, D] A;
  matrix[M, D] H;
  matrix[T, M] y;
}
transformed data {
  matrix[M, T] readings = y';
  matrix[D, M] F = H';
  vector[D] m0 = zeros_vector(D);
  matrix[D, D] p0 = identity_matrix(D);
}
parameters {
  real<lower=0, upper=1> damping;
  vector<lower=0>[D] q;
  vector<lower=0>[M] r;
}
model {
  damping ~ beta(8, 2);
  q ~ std_normal();
  r ~ std_normal();
  readings ~ gaussian_dlm_obs(F, damping * A, square(r), diag_matrix(square(q)), m0, p0);
}
