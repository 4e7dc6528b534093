"""The everyday models in NumPyro, each in the fastest form found for it."""

from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array, lax
from jax.nn import logsumexp, sigmoid, softplus
from jax.scipy.linalg import solve_triangular
from jax.scipy.special import gammaln
from numpyro import factor, sample
from scipy import special

from numpyro_models import take, tall_product


def zero_inflated(
    *,
    N: int,
    K: int,
    L: int,
    G: int,
    H: int,
    X: Array,
    Z: Array,
    site: Array,
    year: Array,
    effort: Array,
    y: Array,
) -> None:
    alpha = sample("alpha", dist.StudentT(3.0, 0, 2.5))
    beta = sample("beta", dist.Normal().expand([K]))
    gamma = sample("gamma", dist.Logistic().expand([L]))
    tau = sample("tau", dist.HalfNormal().expand([2]))
    phi = sample("phi", dist.Gamma(2.0, 0.5))
    of_site = alpha - jnp.log(phi) + tau[0] * sample("z_site", dist.Normal().expand([G]))
    of_year = tau[1] * sample("z_year", dist.Normal().expand([H]))

    def logits(rows: Array) -> Array:
        effects = take(of_site, site[rows]) + take(of_year, year[rows])
        return effects + tall_product(X[rows], beta) + np.log(effort[rows])

    counts, some = y[y > 0], logits(y > 0)
    terms = counts * some - (counts + phi) * softplus(some) + gammaln(counts + phi)
    zeros = jnp.logaddexp(tall_product(Z[y == 0], gamma), -phi * softplus(logits(y == 0)))
    shared = len(counts) * gammaln(phi) + special.gammaln(counts + 1).sum()
    factor("y", terms.sum() + zeros.sum() - softplus(tall_product(Z, gamma)).sum() - shared)


def prophet(N: int, S: int, K: int, t: Array, changes: Array, X: Array, y: Array) -> None:
    k = sample("k", dist.Normal(0, 5))
    m = sample("m", dist.Normal(0, 5))
    delta = sample("delta", dist.Laplace(0, 0.05).expand([S]))
    beta = sample("beta", dist.Normal(0, 10).expand([K]))
    sigma = sample("sigma", dist.HalfNormal(0.5))
    trend = k * t + m + tall_product(np.maximum(t[:, None] - changes, 0), delta)
    sample("y", dist.Normal(trend * (1 + tall_product(X, beta)), sigma), obs=y)


def seir(N: int, population: float, measures: float, y: Array) -> None:
    beta = sample("beta", dist.LogNormal(-0.5, 0.3))
    onset = sample("onset", dist.LogNormal(-1.2, 0.2))
    recovery = sample("recovery", dist.LogNormal(-1.4, 0.2))
    remaining = sample("remaining", dist.Beta(2.5, 4.0))
    delay = sample("delay", dist.Gamma(5.0, 1.0))
    seed = sample("seed", dist.LogNormal(3, 0.5))
    reported = sample("reported", dist.Beta(2.0, 4.0))
    phi = sample("phi", dist.Gamma(2.0, 0.1))
    contact = remaining + (1 - remaining) * sigmoid(measures + delay - np.arange(2 * N + 1) / 2)
    contact *= beta / population

    def slope(rate: Array, susceptible: Array, exposed: Array, ill: Array) -> Any:
        infected, onsets = rate * susceptible * ill, onset * exposed
        return -infected, infected - onsets, onsets - recovery * ill

    def day(x: Any, rates: Any) -> Any:
        k1 = slope(rates[0], *x)
        k2 = slope(rates[1], *(a + k / 2 for a, k in zip(x, k1)))
        k3 = slope(rates[1], *(a + k / 2 for a, k in zip(x, k2)))
        k4 = slope(rates[2], *(a + k for a, k in zip(x, k3)))
        change = [(a + 2 * (b + c) + d) / 6 for a, b, c, d in zip(k1, k2, k3, k4)]
        return tuple(a + b for a, b in zip(x, change)), -change[0] - change[1]

    start = (population - 2 * seed, seed, seed)
    _, cases = lax.scan(day, start, (contact[:-1:2], contact[1::2], contact[2::2]))
    odds = reported / phi * cases
    terms = y * jnp.log(odds) - (y + phi) * jnp.log1p(odds) + gammaln(y + phi)
    factor("y", terms.sum() - N * gammaln(phi) - special.gammaln(y + 1).sum())


def mixed_logit(N: int, R: int, A: int, K: int, X: Array, person: Array, y: Array) -> None:
    mu = sample("mu", dist.Normal(0, 2).expand([K]))
    tau = sample("tau", dist.HalfNormal().expand([K]))
    L = sample("L", dist.LKJCholesky(K, 2.0))
    taste = mu[:, None] + (tau[:, None] * L) @ sample("z", dist.Normal().expand([R, K])).T
    # Everyone has as many tasks, so they form a grid, with the people last.
    gains = (X - X[np.arange(N), y][:, None])[np.argsort(person)].reshape(R, -1, A, K)
    gains = np.ascontiguousarray(gains.T)
    factor("y", -logsumexp(sum(gains[k] * taste[k] for k in range(K)), 0).sum())


def factor_analysis(N: int, P: int, F: int, factor_of: Array, y: Array) -> None:
    nu = sample("nu", dist.Normal(0, 5).expand([P]))
    loading = sample("loading", dist.LogNormal(0, 0.5).expand([P]))
    noise = sample("noise", dist.Gamma(2.0, 2.0).expand([P]))
    common = loading[:, None] * take(sample("L", dist.LKJCholesky(F, 1.0)), factor_of)
    root = jnp.linalg.cholesky(common @ common.T + jnp.diag(noise**2))
    white = solve_triangular(root, np.eye(P), lower=True) @ (y - nu).T
    scale = jnp.log(jnp.diag(root)).sum() + P / 2 * np.log(2 * np.pi)
    factor("y", -(white**2).sum() / 2 - N * scale)
