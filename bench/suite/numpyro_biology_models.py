"""The models from the life sciences in NumPyro, each in the fastest form found for it."""

from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array, lax
from jax.nn import sigmoid, softplus
from jax.scipy.special import gammaln
from numpyro import factor, sample
from scipy import special

from numpyro_models import take


def compound_curves(
    N: int, C: int, P: int, compound: Array, plate: Array, dose: Array, y: Array
) -> None:
    mu = sample("mu", dist.Normal().expand([3]))
    tau = sample("tau", dist.HalfNormal().expand([3]))
    sigma = sample("sigma", dist.HalfNormal(0.2))
    top = sample("top", dist.Normal(1, 0.1).expand([P]))
    own = (mu + tau * sample("z", dist.Normal().expand([C, 3]))).T
    # Each compound has as many rows, so they form a grid, with the compounds last.
    grid = np.argsort(compound, kind="stable").reshape(C, -1).T
    bottom, left = sigmoid(own[0]), sigmoid(jnp.exp(own[2]) * (own[1] - np.log(dose[grid])))
    mean = take(top, plate[grid]) * (bottom + (1 - bottom) * left)
    terms = jnp.log1p(((y[grid] - mean) / sigma) ** 2 / 4)
    factor("y", -2.5 * terms.sum() + N * (np.log(3 / 8) - jnp.log(sigma)))


def gaussian_filter(S: int, T: int, outcome: Array, choice: Array) -> None:
    mu = sample("mu", dist.Normal(np.array([-3, -5, 0.5]), 0.5))
    tau = sample("tau", dist.HalfNormal(0.3).expand([3]))
    traits = (mu + tau * sample("z", dist.Normal().expand([S, 3]))).T
    drift = jnp.exp(traits[1])

    def trial(x: Any, seen: Array) -> Any:
        chance, volatility = sigmoid(x[0]), jnp.exp(x[2] + traits[0])
        precision = 1 / (x[1] + volatility)
        variance = 1 / (precision + chance * (1 - chance))
        step, weight = variance * (seen - chance), volatility * precision
        surprise = (variance + step**2) * precision - 1
        upper = 1 / (1 / (x[3] + drift) + weight / 2 * (weight + (2 * weight - 1) * surprise))
        return (x[0] + step, variance, x[2] + upper * weight * surprise / 2, upper), x[0]

    start = (np.zeros(S), np.ones(S), np.zeros(S), np.ones(S))
    _, beliefs = lax.scan(trial, start, 1.0 * outcome)
    factor("choice", -softplus((1.0 - 2 * choice) * jnp.exp(traits[2]) * beliefs).sum())


def gene_counts(G: int, S: int, depth: Array, treated: Array, y: Array) -> None:
    tau = sample("tau", dist.HalfNormal(0.2).expand([2]))
    typical = sample("typical", dist.Normal(2, 1))
    level = sample("level", dist.Normal(3, 2).expand([G]))
    effect = tau[0] * sample("z_effect", dist.Normal().expand([G]))
    log_shape = typical + tau[1] * sample("z_shape", dist.Normal().expand([G]))
    shape = jnp.exp(log_shape)
    logits = level - log_shape + treated[:, None] * effect + np.log(depth)[:, None]
    terms = y * logits - (y + shape) * softplus(logits) + gammaln(y + shape)
    factor("y", terms.sum() - S * gammaln(shape).sum() - special.gammaln(y + 1).sum())


def phylogeny(N: int, S: int, left: Array, right: Array, base: Array) -> None:
    frequency = sample("frequency", dist.Dirichlet(np.full(4, 5.0)))
    length = sample("length", dist.Exponential(10.0).expand([2 * N - 2]))
    stays = jnp.exp(-length / (1 - (frequency**2).sum()))
    patterns, counts = np.unique(base, axis=1, return_counts=True)
    partial: list[Any] = [1.0 * (tip == np.arange(4)[:, None]) for tip in patterns]

    def from_child(node: int) -> Any:
        return stays[node] * partial[node] + (1 - stays[node]) * (frequency @ partial[node])

    for a, b in zip(left, right):
        partial.append(from_child(a) * from_child(b))
    factor("alignment", (counts * jnp.log(frequency @ partial[-1])).sum())


def catch_at_age(
    A: int, T: int, natural: float, mature: Array, caught: Array, survey: Array
) -> None:
    first = sample("first", dist.LogNormal(5, 1).expand([A]))
    steepness = sample("steepness", dist.LogNormal(0, 0.5))
    half, slope = sample("half", dist.Normal(3, 1)), sample("slope", dist.LogNormal(0, 0.3))
    q = sample("q", dist.LogNormal(-1, 0.5))
    sigma = sample("sigma", dist.HalfNormal(0.3).expand([2]))
    effort = jnp.exp(-1.2 + 0.1 * jnp.cumsum(sample("z", dist.Normal().expand([T]))))
    luck = steepness * jnp.exp(0.4 * sample("u", dist.Normal().expand([T])))
    fishing = effort[:, None] * sigmoid(slope * (np.arange(A) - half))
    survival = jnp.exp(-fishing - natural)

    def year(numbers: Array, given: Any) -> Any:
        left, spawners = numbers * given[0], (numbers * mature).sum()
        recruits = given[1] * spawners / (1 + spawners / 1000)
        return jnp.concatenate([recruits[None], left[:-2], left[-2:-1] + left[-1:]]), numbers

    logs = jnp.log(lax.scan(year, first, (survival, luck))[1])
    share = fishing / (fishing + natural) * (1 - survival)
    sample("catch", dist.LogNormal(logs + jnp.log(share), sigma[0]), obs=caught)
    sample("survey", dist.LogNormal(logs + jnp.log(q), sigma[1]), obs=survey)
