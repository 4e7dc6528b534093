data {
  int N, K, H;
  matrix[N, K] X;
  vector[N] y;
}
parameters {
  matrix[K, H] w1;
  matrix[H, H] w2;
  row_vector[H] b1, b2;
  vector[H] w3;
  real b3;
  real<lower=0> sigma;
}
model {
  matrix[N, H] hidden = tanh(tanh(X * w1 + rep_matrix(b1, N)) * w2 + rep_matrix(b2, N));
  to_vector(w1) ~ std_normal();
  to_vector(w2) ~ std_normal();
  b1 ~ std_normal();
  b2 ~ std_normal();
  w3 ~ std_normal();
  b3 ~ std_normal();
  sigma ~ std_normal();
  y ~ normal_id_glm(hidden, b3, w3, sigma);
}
