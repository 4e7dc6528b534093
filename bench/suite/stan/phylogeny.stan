data {
  int N, S;
  array[N - 1] int left, right;
  array[N, S] int base;
}
transformed data {
  array[N] matrix[S, 4] tips;
  for (n in 1:N)
    for (s in 1:S) tips[n, s] = one_hot_row_vector(4, base[n, s] + 1);
  matrix[4, 4] identity = identity_matrix(4);
}
parameters {
  simplex[4] frequency;
  vector<lower=0>[2 * N - 2] length;
}
model {
  vector[2 * N - 2] stays = exp(-length / (1 - dot_self(frequency)));
  array[2 * N - 2] matrix[4, 4] moves;
  array[N - 1] matrix[S, 4] partial;
  for (n in 1:2 * N - 2) moves[n] = stays[n] * identity + rep_matrix((1 - stays[n]) * frequency, 4);
  for (n in 1:N - 1) {
    int a = left[n] + 1, b = right[n] + 1;
    partial[n] = (a <= N ? tips[a] * moves[a] : partial[a - N] * moves[a])
                 .* (b <= N ? tips[b] * moves[b] : partial[b - N] * moves[b]);
  }
  frequency ~ dirichlet(rep_vector(5, 4));
  length ~ exponential(10);
  target += sum(log(partial[N - 1] * frequency));
}
