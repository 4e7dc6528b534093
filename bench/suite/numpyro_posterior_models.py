"""The hard posteriors, rewritten by hand as an expert would. Sites named *_raw are not reported."""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array, lax
from numpyro import deterministic, factor, sample


def standard(name: str, *shape: int) -> Any:
    return sample(f"{name}_raw", dist.Normal().expand(shape))


def flat(name: str, *shape: int) -> Any:
    return sample(f"{name}_raw", dist.ImproperUniform(dist.constraints.real, (), shape))


def autoregress(phi: Array, shocks: Array) -> Any:
    return lax.scan(lambda h, shock: (phi * h + shock,) * 2, jnp.zeros(shocks.shape[1:]), shocks)[1]


def schools(y: Array, sigma: Array) -> None:
    mu = sample("mu", dist.Normal(0, 5))
    tau = sample("tau", dist.HalfCauchy(5))
    theta = deterministic("theta", mu + tau * standard("theta", len(y)))
    sample("y", dist.Normal(theta, sigma), obs=y)


def sparse_groups(G: int, group: Array, x: Array, y: Array) -> None:
    mu = sample("mu", dist.Normal(0, 2))
    slope = sample("slope", dist.Normal(0, 2))
    tau = sample("tau", dist.HalfNormal(1))
    a = deterministic("a", mu + tau * standard("a", G))
    sample("y", dist.Bernoulli(logits=a[group] + slope * x), obs=y)


def rich_groups(G: int, group: Array, y: Array) -> None:
    mu = sample("mu", dist.Normal(0, 5))
    tau = sample("tau", dist.HalfNormal(5))
    a = sample("a_raw", dist.Normal(mu, tau).expand([G]))
    deterministic("z", (a - mu) / tau)
    factor("y", (y * a[group] - jnp.exp(a)[group]).sum())


def crossed(S: int, I: int, subject: Array, item: Array, x: Array, y: Array) -> None:  # noqa: E741
    beta = sample("beta", dist.Normal(0, 5).expand([2]))
    sigma = sample("sigma", dist.HalfNormal(2))
    tau_item = sample("tau_item", dist.HalfNormal(1))
    tau = sample("tau", dist.HalfNormal(1).expand([2]))
    L = sample("L", dist.LKJCholesky(2, 2))
    u = deterministic("u", beta + standard("u", S, 2) @ (tau[:, None] * L).T)
    w = deterministic("w", tau_item * standard("w", I))
    sample("y", dist.Normal(u[subject, 0] + u[subject, 1] * x + w[item], sigma), obs=y)


def raw_scale(X: Array, y: Array) -> None:
    Q, R = np.linalg.qr(np.column_stack([np.ones(len(X)), X]))
    rotated = flat("beta", Q.shape[1])
    coefficients = np.linalg.inv(R) @ rotated
    alpha, beta = deterministic("alpha", coefficients[0]), deterministic("beta", coefficients[1:])
    factor("prior", dist.Normal(0, 1000).log_prob(alpha) + dist.Normal(0, 10).log_prob(beta).sum())
    sample("y", dist.Bernoulli(logits=Q @ rotated), obs=y)


def local_level(y: Array) -> None:
    drift = sample("drift", dist.HalfNormal(0.5))
    noise = sample("noise", dist.HalfNormal(1))
    start = sample("start", dist.Normal(0, 5))
    level = deterministic("level", start + drift * jnp.cumsum(standard("level", len(y))))
    sample("y", dist.Normal(level, noise), obs=y)


def volatility(y: Array) -> None:
    mu = sample("mu", dist.Normal(0, 2))
    phi = sample("phi", dist.Beta(10, 2))
    sigma = sample("sigma", dist.HalfNormal(0.5))
    h = deterministic("h", mu + autoregress(phi, sigma * standard("h", len(y))))
    sample("y", dist.Normal(0, jnp.exp(h / 2)), obs=y)


def shrinkage(X: Array, y: Array) -> None:
    sigma = sample("sigma", dist.HalfNormal(2))
    tau = sample("tau", dist.HalfNormal(0.2))
    local = sample("lambda", dist.HalfCauchy(1).expand([X.shape[1]]))
    beta = deterministic("beta", tau * local * standard("beta", X.shape[1]))
    sample("y", dist.Normal(X @ beta, sigma), obs=y)


def latent_gp(x: Array, y: Array) -> None:
    length = sample("length", dist.InverseGamma(5, 5))
    amplitude = sample("amplitude", dist.HalfNormal(1))
    level = sample("level", dist.Normal(0, 2))
    kernel = amplitude**2 * jnp.exp(-0.5 * ((x[:, None] - x) / length) ** 2) + 1e-6 * np.eye(len(x))
    f = deterministic("f", jnp.linalg.cholesky(kernel) @ standard("f", len(x)))
    sample("y", dist.Poisson(jnp.exp(level + f)), obs=y)


def dose_response(dose: Array, y: Array) -> None:
    base = sample("base", dist.Normal(0, 10))
    half = sample("half", dist.LogNormal(3, 1.5))
    sigma = sample("sigma", dist.HalfNormal(2))
    stretch = 1 + half / dose.max()
    top = deterministic("top", flat("effect_at_highest_dose") * stretch)
    factor("top_prior", dist.Normal(0, 50).log_prob(top) + jnp.log(stretch))
    sample("y", dist.Normal(base + top * dose / (half + dose), sigma), obs=y)


def nested_counts(R: int, N: int, parent: Array, exposure: Array, y: Array) -> None:
    mu = sample("mu", dist.Normal(0, 2))
    region_sd = sample("region_sd", dist.HalfNormal(1))
    district_sd = sample("district_sd", dist.HalfNormal(1))
    region = deterministic("region", mu + region_sd * standard("region", R))
    district = deterministic("district", region[parent] + district_sd * standard("district", N))
    sample("y", dist.Poisson(exposure * jnp.exp(district)), obs=y)


def robust_groups(G: int, N: int, group: Array, y: Array) -> None:
    mu = sample("mu", dist.Normal(0, 5))
    tau = sample("tau", dist.HalfNormal(1))
    sigma = sample("sigma", dist.HalfNormal(2))
    effect = deterministic("effect", tau * sample("effect_raw", dist.StudentT(4).expand([G])))
    sample("y", dist.Normal(mu + effect[group], sigma), obs=y)


def linear_trend(N: int, y: Array) -> None:
    level_sd = sample("level_sd", dist.HalfNormal(0.5))
    slope_sd = sample("slope_sd", dist.HalfNormal(0.1))
    noise = sample("noise", dist.HalfNormal(1))
    start = sample("start", dist.Normal(0, 5))
    slope = deterministic("slope", slope_sd * jnp.cumsum(standard("slope", N)))
    rise = jnp.append(0.0, slope[:-1]) + level_sd * standard("level", N)
    sample("y", dist.Normal(deterministic("level", start + jnp.cumsum(rise)), noise), obs=y)


def count_panel(T: int, S: int, y: Array) -> None:
    mu = sample("mu", dist.Normal(0, 2))
    phi = sample("phi", dist.Beta(5, 2))
    sigma = sample("sigma", dist.HalfNormal(0.5))
    state = deterministic("state", autoregress(phi, sigma * standard("state", T, S)))
    sample("y", dist.Poisson(jnp.exp(mu + state)), obs=y)


def sparse_logit(N: int, X: Array, y: Array) -> None:
    alpha = sample("alpha", dist.Normal(0, 2))
    tau = sample("tau", dist.HalfNormal(0.2))
    local = sample("lambda", dist.HalfCauchy(1).expand([X.shape[1]]))
    beta = deterministic("beta", tau * local * standard("beta", X.shape[1]))
    sample("y", dist.Bernoulli(logits=alpha + X @ beta), obs=y)


def rich_slopes(S: int, N: int, subject: Array, x: Array, y: Array) -> None:
    beta = sample("beta", dist.Normal(0, 5).expand([2]))
    sigma = sample("sigma", dist.HalfNormal(2))
    tau = sample("tau", dist.HalfNormal(2).expand([2]))
    root = tau[:, None] * sample("L", dist.LKJCholesky(2, 2))
    u = sample("line_raw", dist.MultivariateNormal(beta, scale_tril=root).expand([S]))
    deterministic("z", jnp.linalg.solve(root, (u - beta).T).T)
    sample("y", dist.Normal(u[subject, 0] + u[subject, 1] * x, sigma), obs=y)


def gamma_rates(N: int, exposure: Array, y: Array) -> None:
    """The rates are summed out, and not drawn."""
    mean = sample("mean", dist.LogNormal(0, 1))
    shape = sample("shape", dist.LogNormal(3, 1.5))
    sample("y", dist.GammaPoisson(shape, shape / (mean * exposure)), obs=y)


def beta_shares(N: int, trials: Array, y: Array) -> None:
    """The shares are summed out, and not drawn."""
    mean = sample("mean", dist.Beta(1, 1))
    size = sample("size", dist.LogNormal(4, 1.5))
    sample("y", dist.BetaBinomial(mean * size, (1 - mean) * size, trials), obs=y)


def noisy_predictor(N: int, error: Array, x: Array, y: Array) -> None:
    """The true values are integrated out, and not drawn."""
    alpha, beta = sample("alpha", dist.Normal(0, 5)), sample("beta", dist.Normal(0, 5))
    centre = sample("centre", dist.Normal(0, 5))
    spread, sigma = sample("spread", dist.HalfNormal(2)), sample("sigma", dist.HalfNormal(1))
    sample("x", dist.Normal(centre, jnp.hypot(spread, error)), obs=x)
    trust = spread**2 / (spread**2 + error**2)
    width = jnp.sqrt(sigma**2 + beta**2 * trust * error**2)
    sample("y", dist.Normal(alpha + beta * (centre + trust * (x - centre)), width), obs=y)


def precise_walk(N: int, y: Array) -> None:
    drift = sample("drift", dist.HalfNormal(1))
    start = sample("start", dist.Normal(0, 5))
    path = flat("path", N)
    moves = jnp.diff(path, prepend=start)
    deterministic("step", moves / drift)
    factor("walk", dist.Normal(0, drift).log_prob(moves).sum())
    sample("y", dist.Poisson(jnp.exp(path)), obs=y)
