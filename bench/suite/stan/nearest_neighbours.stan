data {
  int N, S, M, K;
  matrix[N, K] X;
  vector[N] y;
  array[S] int site;
  array[S, M] int neighbours;
  array[S] vector[M] towards;
  array[S] matrix[M, M] among;
}
transformed data {
  array[S] int sites;
  array[S, M] int near;
  for (s in 1:S) {
    sites[s] = site[s] + 1;
    for (m in 1:M) near[s, m] = neighbours[s, m] + 1;
  }
}
parameters {
  vector[K] beta;
  real<lower=0> sigma, tau, range;
}
model {
  vector[N] residual = y - X * beta;
  real ratio = square(tau / sigma), decay = -1 / range;
  vector[S] forecast, explained;
  for (s in 1:S) {
    vector[M] cross = exp(decay * towards[s]);
    vector[M] weights = mdivide_left_spd(add_diag(exp(decay * among[s]), ratio), cross);
    forecast[s] = dot_product(weights, residual[near[s]]);
    explained[s] = dot_product(weights, cross);
  }
  beta ~ normal(0, 3);
  sigma ~ normal(0, 2);
  tau ~ std_normal();
  range ~ lognormal(-2, 0.5);
  target += normal_lupdf(residual[sites] | forecast, sigma * sqrt(1 + ratio - explained));
}
