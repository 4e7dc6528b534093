data {
  int N, K;
  real horizon;
  vector[N] gap;
  array[N] int kind;
}
transformed data {
  array[N] int which;
  vector[K] counts = zeros_vector(K);
  for (n in 1:N) {
    which[n] = kind[n] + 1;
    counts[which[n]] += 1;
  }
  real rest = horizon - sum(gap);
}
parameters {
  vector<lower=0>[K] base, decay;
  matrix<lower=0>[K, K] branching;
}
model {
  vector[N] rate;
  for (k in 1:K) {
    vector[N] kept = exp(-decay[k] * gap);
    vector[K] jump = decay[k] * branching[:, k];
    real excitement = 0;
    for (n in 1:N) {
      excitement *= kept[n];
      if (which[n] == k) rate[n] = base[k] + excitement;
      excitement += jump[which[n]];
    }
    // What the events have caused, less what is left of it at the horizon.
    target += excitement * exp(-decay[k] * rest) / decay[k] - dot_product(counts, branching[:, k]);
  }
  base ~ lognormal(-1, 1);
  decay ~ lognormal(0.5, 0.5);
  to_vector(branching) ~ exponential(5);
  target += sum(log(rate)) - horizon * sum(base);
}
