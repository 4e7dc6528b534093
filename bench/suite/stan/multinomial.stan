data {
  int N, K, C;
  matrix[N, K] X;
  array[N] int y;
}
transformed data {
  array[N] int y1;
  for (n in 1:N) y1[n] = y[n] + 1;
}
parameters {
  vector[C] alpha;
  matrix[K, C] beta;
}
model {
  alpha ~ normal(0, 5);
  to_vector(beta) ~ std_normal();
  y1 ~ categorical_logit_glm(X, alpha, beta);
}
