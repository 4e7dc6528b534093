"""The untuned models in NumPyro, each in the fastest form found for it."""

from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array, checkpoint, lax
from jax.nn import logsumexp, sigmoid, softplus
from jax.scipy.special import gammaln
from numpyro import factor, sample
from scipy import special

from numpyro_models import take


def poisson_log(name: str, y: Array, log_rate: Array) -> None:
    factor(name, (y * log_rate - jnp.exp(log_rate)).sum() - special.gammaln(y + 1).sum())


def renewal(
    R: int, T: int, W: int, G: int, interval: Array, week: Array, population: Array, y: Array
) -> None:
    mu = sample("mu", dist.Normal(0, 0.3))
    sigma = sample("sigma", dist.HalfNormal(0.05))
    reported = sample("reported", dist.Beta(4.0, 6.0))
    phi = sample("phi", dist.Gamma(2.0, 0.1))
    seed = sample("seed", dist.LogNormal(4, 1).expand([R]))
    z = sample("z", dist.Normal().expand([R, W]))
    contact = take(jnp.exp(mu + sigma * jnp.cumsum(z.T, 0)) / population, week)

    def step(state: Any, contact: Array) -> Any:
        recent, susceptible = state
        new = -susceptible * jnp.expm1(-contact * (interval[:, None] * recent).sum(0))
        return (jnp.concatenate([new[None], recent[:-1]]), susceptible - new), new

    _, infected = lax.scan(step, (jnp.broadcast_to(seed, (G, R)), population), contact)
    odds = reported / phi * infected
    terms = y * jnp.log(odds) - (y + phi) * jnp.log1p(odds) + gammaln(y + phi)
    factor("y", terms.sum() - R * T * gammaln(phi) - special.gammaln(y + 1).sum())


def pk_rk4(
    S: int, T: int, J: int, dt: float, typical: Array, dose: Array, seen: Array, y: Array
) -> None:
    mu = sample("mu", dist.Normal(np.log(typical), 0.5))
    omega = sample("omega", dist.HalfNormal(0.3).expand([6]))
    sigma = sample("sigma", dist.HalfNormal(0.3))
    ka, vmax, km, v1, q, v2 = jnp.exp(mu + omega * sample("z", dist.Normal().expand([S, 6]))).T
    k12, k21, half = q / v1, q / v2, km * v1

    def slope(gut: Array, central: Array, tissue: Array) -> Any:
        absorbed, moved = ka * gut, k12 * central - k21 * tissue
        return -absorbed, absorbed - moved - vmax * central / (half + central), moved

    def step(x: Any, _: Any) -> Any:
        k1 = slope(*x)
        k2 = slope(*(a + dt / 2 * k for a, k in zip(x, k1)))
        k3 = slope(*(a + dt / 2 * k for a, k in zip(x, k2)))
        k4 = slope(*(a + dt * k for a, k in zip(x, k3)))
        x = tuple(a + dt / 6 * (b + 2 * (c + d) + e) for a, b, c, d, e in zip(x, k1, k2, k3, k4))
        return x, x[1]

    _, central = lax.scan(
        checkpoint(step, prevent_cse=False), (dose, jnp.zeros(S), jnp.zeros(S)), length=T
    )
    sample("y", dist.Normal(jnp.log(take(central, seen) / v1), sigma), obs=np.log(y))
    factor("log_scale", -np.log(y).sum())


def holt_winters(S: int, T: int, P: int, y: Array) -> None:
    damping = sample("damping", dist.Beta(9.0, 1.0))
    alpha = sample("alpha", dist.Beta(2.0, 4.0).expand([S]))
    beta = sample("beta", dist.Beta(1.0, 15.0).expand([S]))
    gamma = sample("gamma", dist.Beta(2.0, 10.0).expand([S]))
    sigma = sample("sigma", dist.HalfNormal().expand([S]))
    level0 = sample("level0", dist.Normal(10, 5).expand([S]))
    trend0 = sample("trend0", dist.Normal(0, 0.2).expand([S]))
    season0 = sample("season0", dist.Normal().expand([S, P]))

    def month(state: Any, adjusted: Array) -> Any:
        trend = damping * state[1]
        level = state[0] + trend
        error = adjusted - level
        return (level + alpha * error, trend + beta * error), error

    # A seasonal term is next read a year later, so a year's terms are updated together.
    def year(state: Any, values: Array) -> Any:
        smooth, errors = lax.scan(month, state[0], values - state[1], unroll=2)
        return (smooth, state[1] + gamma * errors), errors

    _, errors = lax.scan(year, ((level0, trend0), season0.T), y.reshape(-1, P, S), unroll=2)
    factor(
        "y",
        -(0.5 * (errors**2).sum((0, 1)) / sigma**2 + T * jnp.log(sigma * np.sqrt(2 * np.pi))).sum(),
    )


def varying_slopes(N: int, K: int, G: int, X: Array, group: Array, y: Array) -> None:
    mu = sample("mu", dist.Normal(0, 2).expand([K]))
    tau = sample("tau", dist.HalfNormal().expand([K]))
    L = sample("L", dist.LKJCholesky(K, 2.0))
    sigma = sample("sigma", dist.HalfNormal())
    beta = mu + sample("z", dist.Normal().expand([G, K])) @ (tau[:, None] * L).T
    sample("y", dist.Normal((X * take(beta, group)).sum(1), sigma), obs=y)


def n_mixture(S: int, V: int, K: int, M: int, X: Array, wind: Array, y: Array) -> None:
    beta = sample("beta", dist.Normal(np.array([2.0, 0, 0]), 1))
    alpha = sample("alpha", dist.Normal(0, 1.5).expand([2]))
    log_rate, logits = beta @ np.ascontiguousarray(X.T), alpha[0] + alpha[1] * wind
    n = np.arange(M)[:, None]
    with np.errstate(divide="ignore"):
        ways = np.log(special.comb(n[:, None], y)).sum(1) - special.gammaln(n + 1)
    seen = logsumexp(ways + n * (log_rate - softplus(logits).sum(0)), 0)
    total = logsumexp(n * log_rate - special.gammaln(n + 1), 0)
    factor("y", (seen - total).sum() + (y * logits).sum())


def hsgp(N: int, M1: int, M2: int, boundary: float, x: Array, y: Array) -> None:
    alpha = sample("alpha", dist.Normal(2, 1))
    bases, weights = [], []
    for name, size, log_length in (("1", M1, -0.7), ("2", M2, -2.7)):
        amplitude = sample(f"amplitude{name}", dist.HalfNormal(0.5))
        length = sample(f"length{name}", dist.LogNormal(log_length, 0.5))
        z = sample(f"z{name}", dist.Normal().expand([size]))
        frequency = np.arange(1, size + 1) * np.pi / (2 * boundary)
        bases.append(np.sin(np.outer(frequency, x + boundary)) / np.sqrt(boundary))
        weights.append(
            amplitude
            * jnp.sqrt(np.sqrt(2 * np.pi) * length)
            * jnp.exp(-((length * frequency) ** 2) / 4)
            * z
        )
    poisson_log("y", y, alpha + jnp.concatenate(weights) @ np.concatenate(bases))


def bandit(S: int, T: int, A: int, choice: Array, reward: Array) -> None:
    mu = sample("mu", dist.Normal(np.array([-1.0, -1, 1]), 1))
    tau = sample("tau", dist.HalfNormal(0.5).expand([3]))
    traits = (mu + tau * sample("z", dist.Normal().expand([S, 3]))).T
    chosen = (choice[:, None] == np.arange(A)[:, None]).astype(float)
    rates = jnp.where(reward == 1, sigmoid(traits[0]), sigmoid(traits[1]))

    def step(q: Array, trial: Any) -> Any:
        chosen, rate, reward = trial
        return q + chosen * rate * (reward - q), q

    _, values = lax.scan(step, jnp.full((A, S), 0.5), (chosen, rates, reward.astype(float)))
    logits = jnp.exp(traits[2]) * values  # Values lie in [0, 1], so the softmax needs no shift.
    factor("choice", (chosen * logits).sum() - jnp.log(jnp.exp(logits).sum(1)).sum())


def cjs(N: int, T: int, mass: Array, first: Array, y: Array) -> None:
    survival = sample("survival", dist.Normal(1, 1).expand([T - 1]))
    slope = sample("slope", dist.Normal())
    capture = sample("capture", dist.Beta(2.0, 2.0).expand([T - 1]))
    gap, last = np.arange(T - 1)[:, None], T - 1 - y[::-1].argmax(0)
    known = (first <= gap) & (gap < last)
    phi = sigmoid(survival[:, None] + slope * mass)
    unseen = jnp.ones(N)  # The chance of no capture after the last one.
    for t in reversed(range(T - 1)):
        unseen = jnp.where(t >= last, 1 - phi[t] + phi[t] * (1 - capture[t]) * unseen, unseen)
    factor(
        "y",
        jnp.log(unseen * jnp.where(known, phi, 1).prod(0)).sum()
        + (known * y[1:]).sum(1) @ jnp.log(capture)
        + (known * (1 - y[1:])).sum(1) @ jnp.log1p(-capture),
    )


def dixon_coles(
    N: int,
    K: int,
    P: int,
    period: Array,
    home: Array,
    away: Array,
    home_goals: Array,
    away_goals: Array,
) -> None:
    base = sample("base", dist.Normal(0, 0.5))
    advantage = sample("advantage", dist.Normal(0, 0.5))
    rho = sample("rho", dist.Uniform(-0.1, 0.1))

    def ability(name: str) -> Array:
        drift = sample(f"{name}_drift", dist.HalfNormal(0.05))
        start = sample(f"{name}_start", dist.Normal(0, 0.3).expand([K]))
        return (
            start + drift * (np.tri(P) @ sample(f"{name}_z", dist.Normal().expand([P, K])))
        ).ravel()

    attack, defence = ability("attack"), ability("defence")
    home, away, x, y = period * K + home, period * K + away, home_goals, away_goals
    log_home = base + advantage + take(attack, home) - take(defence, away)
    log_away = base + take(attack, away) - take(defence, home)
    poisson_log("home_goals", x, log_home)
    poisson_log("away_goals", y, log_away)
    sign = (x < 2) * (y < 2) * np.where(x == y, -1.0, 1.0)
    rates = jnp.where(x == 0, jnp.exp(log_home), 1) * jnp.where(y == 0, jnp.exp(log_away), 1)
    factor("low_scores", jnp.log(1 + rho * sign * rates).sum())


def media_mix(T: int, G: int, C: int, K: int, spend: Array, controls: Array, y: Array) -> None:
    decay = sample("decay", dist.Beta(2.0, 2.0).expand([C]))
    half = sample("half", dist.LogNormal(0, 0.5).expand([C]))
    shape = sample("shape", dist.Gamma(6.0, 4.0).expand([C]))
    mu = sample("mu", dist.Normal(-1, 1).expand([C]))
    tau = sample("tau", dist.HalfNormal(0.5).expand([C]))
    gamma = sample("gamma", dist.Normal().expand([K]))
    sigma = sample("sigma", dist.HalfNormal())
    base = sample("base", dist.Normal(0, 2).expand([G]))
    beta = jnp.exp(mu + tau * sample("z", dist.Normal().expand([G, C])))
    decays = jnp.tile(decay, G)
    _, stock = lax.scan(
        lambda before, new: (new + decays * before,) * 2, jnp.zeros(G * C), spend.reshape(T, -1)
    )
    hill = sigmoid(jnp.tile(shape, G) * (jnp.log(stock) - jnp.tile(jnp.log(half), G)))
    media = (beta.ravel() * hill).reshape(T, G, C).sum(-1)
    others = (gamma @ np.ascontiguousarray(controls.reshape(-1, K).T)).reshape(T, G)
    sample("y", dist.Normal(base + media + others, sigma), obs=y)
