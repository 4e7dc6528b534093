// stanli has no gaussian_dlm_obs, so this is the filter, taking one reading at a time.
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
  matrix[D, D] a = damping * A;
  matrix[D, D] a_transposed = a';
  matrix[D, D] noise = diag_matrix(square(q));
  vector[M] r2 = square(r);
  vector[D] m = m0;
  matrix[D, D] p = p0;
  for (t in 1:T) {
    m = a * m;
    p = a * p * a_transposed + noise;
    for (i in 1:M) {
      vector[D] cross = p * F[:, i];
      real spread = dot_product(F[:, i], cross) + r2[i];
      real error = readings[i, t] - dot_product(F[:, i], m);
      vector[D] gain = cross / spread;
      m += gain * error;
      p -= gain * cross';
      target += -0.5 * (log(spread) + square(error) / spread);
    }
  }
  damping ~ beta(8, 2);
  q ~ std_normal();
  r ~ std_normal();
}
