// stanli has no hmm_marginal, so this is the forward algorithm, rescaled at each step.
data {
  int T, K;
  row_vector[T] u, v;
  array[K] vector[K] concentration;
  vector[K] prior_loc;
  real sigma_u, sigma_v;
}
transformed data {
  vector[K] initial = uniform_simplex(K);
}
parameters {
  array[K] simplex[K] transition;
  ordered[K] mu_u, mu_v;
}
model {
  matrix[K, K] gamma;
  matrix[K, T] emission;
  for (k in 1:K) {
    gamma[:, k] = transition[k];
    emission[k] = -0.5 * (square((u - mu_u[k]) / sigma_u) + square((v - mu_v[k]) / sigma_v));
  }
  row_vector[T] shift = initial' * emission;
  matrix[K, T] relative = exp(emission - rep_matrix(shift, K));
  vector[K] ahead = initial;
  vector[T] total;
  for (t in 1:T) {
    vector[K] joint = ahead .* relative[:, t];
    real mass = sum(joint);
    total[t] = mass;
    ahead = gamma * joint / mass;
  }
  for (k in 1:K) transition[k] ~ dirichlet(concentration[k]);
  mu_u ~ normal(prior_loc, 1);
  mu_v ~ normal(prior_loc, 1);
  target += sum(log(total)) + sum(shift);
}
