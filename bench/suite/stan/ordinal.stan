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
  vector[K] beta;
  ordered[C - 1] cutpoints;
}
model {
  beta ~ std_normal();
  cutpoints ~ normal(0, 5);
  y1 ~ ordered_logistic_glm(X, beta, cutpoints);
}
