// stanli has no row_stochastic_matrix, so these are arrays of simplexes.
data {
  int K, V, M, N;
  array[N] int doc, word;
  vector[K] alpha;
  vector[V] beta;
}
transformed data {
  array[N] int cell;
  for (n in 1:N) cell[n] = 1 + doc[n] + M * word[n];
}
parameters {
  array[M] simplex[K] theta;
  array[K] simplex[V] phi;
}
model {
  matrix[M, K] mixtures;
  matrix[K, V] topics;
  for (m in 1:M) mixtures[m] = theta[m]';
  for (k in 1:K) topics[k] = phi[k]';
  vector[M * V] log_word_probs = to_vector(log(mixtures * topics));
  target += sum(log(mixtures) * (alpha - 1)) + sum(log(topics) * (beta - 1));
  target += sum(log_word_probs[cell]);
}
