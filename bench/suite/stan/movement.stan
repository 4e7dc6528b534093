data {
  int K, S, T;
  array[S] int length;
  vector[K] typical;
  matrix[T, S] step, turn;
}
transformed data {
  // The tracks lie end to end, with no padding.
  int N = sum(length);
  row_vector[N] x, cosine;
  array[S] int first;
  for (s in 1:S) {
    first[s] = 1 + sum(length[1:s - 1]);
    x[first[s]:first[s] + length[s] - 1] = step[1:length[s], s]';
    cosine[first[s]:first[s] + length[s] - 1] = cos(turn[1:length[s], s])';
  }
  row_vector[N] log_x = log(x);
}
parameters {
  simplex[K] start;
  array[K] simplex[K] moves;
  vector<lower=0>[K] stride, shape;
  vector<lower=0, upper=1>[K] persistence;
}
model {
  matrix[K, K] transition;
  matrix[K, N] emitted;
  for (k in 1:K) {
    real rate = shape[k] / stride[k];
    real rho = persistence[k];
    transition[k] = moves[k]';
    emitted[k] = (shape[k] * log(rate) - lgamma(shape[k]) + log1m(square(rho)))
                 + (shape[k] - 1) * log_x - rate * x - log((1 + square(rho)) - 2 * rho * cosine);
    target += 8 * log(moves[k, k]);
  }
  stride ~ lognormal(log(typical), 0.5);
  shape ~ gamma(4, 2);
  persistence ~ beta(2, 2);
  for (s in 1:S)
    target += hmm_marginal(block(emitted, 1, first[s], K, length[s]), transition, start);
}
