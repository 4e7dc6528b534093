"""The models from five fields in NumPyro, each in the fastest form found for it."""

from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array, lax
from jax.nn import logsumexp
from jax.scipy.special import gammaln
from numpyro import factor, sample

from numpyro_models import take


def change_point(N: int, climate: Array, y: Array) -> None:
    level = sample("level", dist.Normal(10, 5).expand([2]))
    spread = sample("spread", dist.LogNormal(0.5, 0.5).expand([2]))
    slope = sample("slope", dist.Normal())
    early, late = dist.Gumbel(level[:, None] + slope * climate, spread[:, None]).log_prob(y)
    gain = early - late
    factor("y", late.sum() + logsumexp(jnp.cumsum(gain) - gain) - np.log(N))


def movement(
    K: int, S: int, T: int, length: Array, typical: Array, step: Array, turn: Array
) -> None:
    start = sample("start", dist.Dirichlet(np.ones(K)))
    moves = sample("moves", dist.Dirichlet(1 + 8 * np.eye(K)))
    stride = sample("stride", dist.LogNormal(np.log(typical), 0.5))[:, None]
    shape = sample("shape", dist.Gamma(4.0, 2.0).expand([K]))[:, None]
    rho = sample("persistence", dist.Beta(2.0, 2.0).expand([K]))[:, None]
    rate, x = shape / stride, step[:, None]
    constant = shape * jnp.log(rate) - gammaln(shape) + jnp.log((1 - rho**2) / (2 * np.pi))
    emitted = jnp.exp(constant + (shape - 1) * np.log(x) - rate * x)
    emitted /= 1 + rho**2 - 2 * rho * np.cos(turn)[:, None]
    emitted = jnp.where((np.arange(T)[:, None] < length)[:, None], emitted, 1.0)

    def forward(expected: Array, emitted: Array) -> Any:
        joint = expected * emitted
        total = joint.sum(0)
        return (moves[:, :, None] * (joint / total)[:, None]).sum(0), total

    _, totals = lax.scan(forward, jnp.broadcast_to(start[:, None], (K, S)), emitted)
    factor("y", jnp.log(totals).sum())


def latent_space(N: int, y: Array) -> None:
    alpha = sample("alpha", dist.Normal(0, 2))
    tau = sample("tau", dist.HalfNormal(2))
    sigma = sample("sigma", dist.HalfNormal())
    east, north = tau * sample("z", dist.Normal().expand([N, 2])).T
    sociality = sigma * sample("u", dist.Normal().expand([N]))
    first, second = np.triu_indices(N, 1)
    apart = [take(x, first) - take(x, second) for x in (east, north)]
    pull = alpha + take(sociality, first) + take(sociality, second)
    pull -= jnp.sqrt(apart[0] ** 2 + apart[1] ** 2)
    factor("y", -jnp.log(1 + jnp.exp((1 - 2 * y[first, second]) * pull)).sum())


def radial_velocity(
    N: int, P: int, I: int, guess: Array, time: Array, instrument: Array, error: Array, y: Array
) -> None:
    period = sample("period", dist.LogNormal(np.log(guess), 0.01))[:, None]
    phase = sample("phase", dist.Normal(0, 2).expand([P]))[:, None]
    e = sample("e", dist.Beta(0.867, 3.03).expand([P]))[:, None]
    omega = sample("omega", dist.Normal(0, 2).expand([P]))[:, None]
    amplitude = sample("amplitude", dist.LogNormal(2, 1).expand([P]))[:, None]
    offset = sample("zero_point", dist.Normal(0, 10).expand([I]))
    jitter = sample("jitter", dist.HalfNormal(3).expand([I]))
    mean = 2 * np.pi * time / period + phase

    def newton(x: Array) -> Array:
        return x - (x - e * jnp.sin(x) - mean) / (1 - e * jnp.cos(x))

    # The steps converge, so the last one alone has the root's derivative.
    root = lax.fori_loop(0, 5, lambda _, x: newton(x), mean + e * jnp.sin(mean))
    eccentric = newton(lax.stop_gradient(root))
    cosine, sine = jnp.cos(eccentric), jnp.sqrt(1 - e**2) * jnp.sin(eccentric)
    along = ((cosine - e) * jnp.cos(omega) - sine * jnp.sin(omega)) / (1 - e * cosine)
    velocity = (amplitude * (along + e * jnp.cos(omega))).sum(0)
    scale = jnp.sqrt(error**2 + take(jitter**2, instrument))
    sample("y", dist.Normal(take(offset, instrument) + velocity, scale), obs=y)


def hawkes(N: int, K: int, horizon: float, gap: Array, kind: Array) -> None:
    base = sample("base", dist.LogNormal(-1, 1).expand([K]))
    decay = sample("decay", dist.LogNormal(0.5, 0.5).expand([K]))
    branching = sample("branching", dist.Exponential(5.0).expand([K, K]))
    chosen = np.eye(K)[kind]
    caused = chosen @ branching

    def event(before: Array, given: Any) -> Any:
        excitement = before * given[0]
        return excitement + given[1], excitement

    last, excitement = lax.scan(
        event, jnp.zeros(K), (jnp.exp(-decay * gap[:, None]), caused), unroll=4
    )
    # What the events have caused, less what is left of it at the horizon.
    spent = chosen.sum(0) @ branching - last * jnp.exp(-decay * (horizon - gap.sum()))
    rates = ((base + decay * excitement) * chosen).sum(1)
    factor("y", jnp.log(rates).sum() - horizon * base.sum() - spent.sum())
