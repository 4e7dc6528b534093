data {
  int I, R, J, K;
  array[R, I] int rater, y;
}
transformed data {
  // How often each rater gave each item each class.
  matrix[I, J * K] counts = rep_matrix(0, I, J * K);
  for (r in 1:R)
    for (i in 1:I) counts[i, K * rater[r, i] + y[r, i] + 1] += 1;
}
parameters {
  simplex[K] prevalence;
  array[J, K] simplex[K] confusion;
}
model {
  matrix[J * K, K] logs;
  for (j in 1:J)
    for (k in 1:K) {
      logs[(j - 1) * K + 1:j * K, k] = log(confusion[j, k]);
      target += 4 * logs[(j - 1) * K + k, k];
    }
  prevalence ~ dirichlet(rep_vector(2, K));
  target += sum(log(exp(counts * logs) * prevalence));
}
