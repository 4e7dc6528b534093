"""The models of five kinds of study in NumPyro, each in the fastest form found for it."""

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from jax.nn import logsumexp
from jax.scipy.linalg import solve_triangular
from jax.scipy.special import erfc
from numpyro import factor, sample
from scipy import special

from numpyro_models import take, tall_product


def ballistic(N: int, S: int, typical: Array, subject: Array, time: Array, right: Array) -> None:
    mu = sample("mu", dist.Normal(np.log(typical), 0.3))
    tau = sample("tau", dist.HalfNormal(0.2).expand([4]))
    own = jnp.exp(mu + tau * sample("z", dist.Normal().expand([S, 4])))
    good, bad, spread, gap = own.T[:, :, None]
    # Everyone has as many trials, so they form a grid.
    order = np.argsort(subject, kind="stable")
    rate, is_right = 1 / time[order].reshape(S, -1), right[order].reshape(S, -1) == 1
    winner, loser = jnp.where(is_right, good, bad), jnp.where(is_right, bad, good)

    def cdf(x: Array) -> Array:
        return erfc(x * -np.sqrt(0.5)) / 2

    def pdf(x: Array) -> Array:
        return jnp.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)

    low, high = gap * rate - winner, (gap + spread) * rate - winner
    density = winner * (cdf(high) - cdf(low)) + pdf(low) - pdf(high)
    low, high = gap * rate - loser, (gap + spread) * rate - loser
    survival = high * cdf(high) - low * cdf(low) + pdf(high) - pdf(low)
    shared = np.log(time).sum() - 2 * N / S * jnp.log(spread).sum()
    factor("race", jnp.log(density * survival).sum() + shared)


def lee_carter(A: int, T: int, typical: Array, exposure: Array, y: Array) -> None:
    level = sample("level", dist.Normal(typical, 1))
    response = sample("response", dist.Normal(1, 0.3).expand([A]))
    drift = sample("drift", dist.Normal(0, 0.05))
    tau = sample("tau", dist.HalfNormal(0.05).expand([2]))
    period = jnp.cumsum(drift + tau[0] * sample("z", dist.Normal().expand([T])))
    cohort = tau[1] * sample("u", dist.Normal().expand([A + T - 1]))
    born = np.arange(T) - np.arange(A)[:, None] + A - 1
    eta = level[:, None] + response[:, None] * period + take(cohort, born)
    shared = (y * np.log(exposure) - special.gammaln(y + 1)).sum()
    factor("y", (y * eta - exposure * jnp.exp(eta)).sum() + shared)


def nearest_neighbours(
    *,
    N: int,
    S: int,
    M: int,
    K: int,
    X: Array,
    y: Array,
    site: Array,
    neighbours: Array,
    towards: Array,
    among: Array,
) -> None:
    beta = sample("beta", dist.Normal(0, 3).expand([K]))
    sill = sample("sigma", dist.HalfNormal(2)) ** 2
    nugget = sample("tau", dist.HalfNormal(1)) ** 2
    decay = 1 / sample("range", dist.LogNormal(-2, 0.5))
    residual = y - tall_product(X, beta)
    root = jnp.linalg.cholesky(sill * jnp.exp(-among * decay) + nugget * np.eye(M))
    sides = jnp.stack([sill * jnp.exp(-towards * decay), take(residual, neighbours)], -1)
    cross, seen = jnp.moveaxis(solve_triangular(root, sides, lower=True), -1, 0)
    scale = jnp.sqrt(sill + nugget - (cross**2).sum(-1))
    sample("y", dist.Normal((cross * seen).sum(-1), scale), obs=take(residual, site))


def dawid_skene(I: int, R: int, J: int, K: int, rater: Array, y: Array) -> None:  # noqa: E741
    prevalence = sample("prevalence", dist.Dirichlet(np.full(K, 2.0)))
    confusion = sample("confusion", dist.Dirichlet(1 + 4 * np.eye(K)).expand([J, K]))
    # How often each rater gave each item each class.
    counts = np.eye(J * K)[K * rater + y].sum(0).T.copy()
    logs = jnp.log(confusion).transpose(1, 0, 2).reshape(K, J * K)
    factor("y", logsumexp(jnp.log(prevalence)[:, None] + logs @ counts, 0).sum())


def plackett_luce(R: int, F: int, D: int, C: int, driver: Array, team: Array, start: Array) -> None:
    tau = sample("tau", dist.HalfNormal().expand([2]))
    grid = sample("grid", dist.Normal())
    skill = tau[0] * sample("z_driver", dist.Normal().expand([D]))
    car = tau[1] * sample("z_team", dist.Normal().expand([C]))
    worth = take(skill, driver.T) + take(car, team.T) + grid * start.T
    # A product with a triangle of ones is faster than XLA's running sum.
    factor("order", (worth - jnp.log(np.triu(np.ones((F, F))) @ jnp.exp(worth))).sum())
