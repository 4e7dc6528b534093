data {
  int S, T;
  array[T] vector[S] outcome;
  array[T, S] int choice;
}
parameters {
  vector[3] mu;
  vector<lower=0>[3] tau;
  matrix[S, 3] z;
}
model {
  vector[S] tonic = mu[1] + tau[1] * z[:, 1], drift = exp(mu[2] + tau[2] * z[:, 2]);
  vector[S] sharpness = exp(mu[3] + tau[3] * z[:, 3]);
  vector[S] belief = rep_vector(0, S), spread = rep_vector(1, S);
  vector[S] level = tonic, upper_spread = rep_vector(1, S);
  for (t in 1:T) {
    choice[t] ~ bernoulli_logit(sharpness .* belief);
    vector[S] chance = inv_logit(belief), volatility = exp(level);
    vector[S] precision = inv(spread + volatility), weight = volatility .* precision;
    spread = inv(precision + chance - square(chance));
    vector[S] change = spread .* (outcome[t] - chance);
    vector[S] surprise = (spread + square(change)) .* precision - 1;
    upper_spread = inv(inv(upper_spread + drift)
                       + 0.5 * weight .* (weight + (2 * weight - 1) .* surprise));
    belief = belief + change;
    level = level + 0.5 * upper_spread .* weight .* surprise;
  }
  mu ~ normal([-3, -5, 0.5]', 0.5);
  tau ~ normal(0, 0.3);
  to_vector(z) ~ std_normal();
}
