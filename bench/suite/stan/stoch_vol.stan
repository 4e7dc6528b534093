data {
  int T;
  vector[T] y;
}
transformed data {
  vector[T] y2 = square(y);
}
parameters {
  real mu;
  real<lower=-1, upper=1> phi;
  real<lower=0> sigma;
  real z0;
  vector[T] z;
}
model {
  vector[T] walk = z;
  walk[1] += phi * z0 * inv_sqrt(1 - square(phi));
  for (t in 2:T) walk[t] += phi * walk[t - 1];
  vector[T] minus_h = -mu - sigma * walk;
  mu ~ cauchy(0, 10);
  sigma ~ cauchy(0, 5);
  z0 ~ std_normal();
  z ~ std_normal();
  target += 0.5 * (sum(minus_h) - dot_product(y2, exp(minus_h)));
}
