"""Seeded data for the posteriors that defeat a default sampler. They are only sampled."""

from __future__ import annotations

import math
from itertools import accumulate

from synthetic_source import Data, Source, dot, times


def rounded(values: list[float]) -> list[float]:
    return [round(value, 4) for value in values]


def schools() -> Data:
    """The eight schools of Rubin (1981)."""
    return {"y": [28.0, 8, -3, 7, -1, 1, 18, 12], "sigma": [15.0, 10, 16, 11, 9, 11, 10, 18]}


def sparse_groups() -> Data:
    draw = Source(80)
    own = [draw.normal(-0.5, 0.35) for _ in range(100)]
    group, x = [draw.below(100) for _ in range(400)], draw.readings(400)
    y = [draw.bernoulli(own[g] + 0.7 * value) for g, value in zip(group, x)]
    return {"G": 100, "group": group, "x": x, "y": y}


def rich_groups() -> Data:
    draw = Source(81)
    rate = [math.exp(draw.normal(2, 1)) for _ in range(40)]
    group = [draw.below(40) for _ in range(2000)]
    return {"G": 40, "group": group, "y": [draw.poisson(rate[g]) for g in group]}


def crossed() -> Data:
    draw, subjects, items = Source(82), 30, 16
    line = [(draw.normal(1, 0.5), draw.normal(0.4, 0.12)) for _ in range(subjects)]
    ease = draw.normals(items, 0.1)
    rows = [(s, i, (s + i) % 2 - 0.5) for s in range(subjects) for i in range(items)]
    y = rounded([draw.normal(dot(line[s], (1, x)) + ease[i]) for s, i, x in rows])
    columns = dict(zip(("subject", "item", "x"), map(list, zip(*rows))))
    return {"S": subjects, "I": items, "y": y} | columns


def raw_scale() -> Data:
    draw, x, y = Source(83), [], []
    for _ in range(600):
        year, income = 2005.0 + draw.below(20), math.exp(draw.normal(10.7, 0.4))
        price = draw.normal(100, 15)
        x.append(rounded([year, income, price, draw.normal(price)]))
        centred = [a - b for a, b in zip(x[-1], (2014.5, 48000, 100, 100))]
        y.append(draw.bernoulli(dot(centred, (0.08, 2e-5, -0.05, 0.02))))
    return {"X": x, "y": y}


def local_level() -> Data:
    draw = Source(84)
    return {"y": rounded([draw.normal(2 + x, 0.5) for x in accumulate(draw.normals(200, 0.03))])}


def volatility() -> Data:
    draw = Source(85)
    path = accumulate(draw.normals(300, 0.2), lambda h, shock: 0.9 * h + shock)
    return {"y": rounded([draw.normal(0, math.exp((h - 1) / 2)) for h in path])}


def shrinkage() -> Data:
    draw = Source(86)
    x = draw.design(80, 30)
    return {"X": x, "y": rounded([draw.normal(loc) for loc in times(x, (2, -1, 0.4))])}


def latent_gp() -> Data:
    draw = Source(87)
    x = sorted(rounded([8 * draw.uniform() for _ in range(40)]))
    return {"x": x, "y": [draw.poisson(math.exp(1.2 + 0.8 * math.sin(1.1 * at))) for at in x]}


def dose_response() -> Data:
    draw, dose = Source(88), [level for level in (0.0, 2.0, 5.0, 10.0, 20.0) for _ in range(12)]
    return {"dose": dose, "y": rounded([draw.normal(1 + 30 * d / (60 + d)) for d in dose])}


def nested_counts() -> Data:
    draw, regions, districts = Source(90), 12, 150
    region = [draw.normal(-1, 0.2) for _ in range(regions)]
    parent = [draw.below(regions) for _ in range(districts)]
    exposure = rounded([10 * weight for weight in draw.popularity(districts, 1.3)])
    y = [draw.poisson(e * math.exp(draw.normal(region[p], 0.15))) for p, e in zip(parent, exposure)]
    return {"R": regions, "N": districts, "parent": parent, "exposure": exposure, "y": y}


def robust_groups() -> Data:
    draw, groups, rows = Source(91), 60, 500
    effect = [draw.normal(0, 0.2) / math.sqrt(draw.unit_gamma(2)) for _ in range(groups)]
    weights = draw.popularity(groups)
    group = [draw.choice(weights) for _ in range(rows)]
    y = rounded([draw.normal(3 + effect[g]) for g in group])
    return {"G": groups, "N": rows, "group": group, "y": y}


def linear_trend() -> Data:
    draw, steps = Source(92), 150
    slope = accumulate(draw.normals(steps, 0.01))
    level = accumulate([draw.normal(rise, 0.05) for rise in slope])
    return {"N": steps, "y": rounded([draw.normal(1 + x, 0.4) for x in level])}


def count_panel() -> Data:
    draw, steps, state, y = Source(93), 40, [0.0] * 10, []
    for _ in range(steps):
        state = [draw.normal(0.8 * x, 0.2) for x in state]
        y.append([draw.poisson(math.exp(1 + x)) for x in state])
    return {"T": steps, "S": len(state), "y": y}


def sparse_logit() -> Data:
    draw = Source(94)
    x = draw.design(200, 25)
    return {"N": 200, "X": x, "y": [draw.bernoulli(loc) for loc in times(x, (1.5, -1, 0.5))]}


def rich_slopes() -> Data:
    draw, subjects, rows = Source(95), 25, 1500
    line = [(a, draw.normal(0.5 * a, 1)) for a in draw.normals(subjects, 2)]
    subject, x = [draw.below(subjects) for _ in range(rows)], draw.readings(rows)
    y = rounded([draw.normal(dot(line[s], (1, at)), 0.5) for s, at in zip(subject, x)])
    return {"S": subjects, "N": rows, "subject": subject, "x": x, "y": y}


def gamma_rates() -> Data:
    draw, rows = Source(96), 60
    exposure = rounded([4 * weight for weight in draw.popularity(rows)])
    y = [draw.poisson(e * draw.unit_gamma(40)) for e in exposure]
    return {"N": rows, "exposure": exposure, "y": y}


def beta_shares() -> Data:
    draw, rows = Source(97), 70
    trials = [5 + draw.below(40) for _ in range(rows)]
    shares = [0.2 * draw.unit_gamma(30) for _ in trials]
    y = [sum(draw.coin(share) for _ in range(count)) for share, count in zip(shares, trials)]
    return {"N": rows, "trials": trials, "y": y}


def noisy_predictor() -> Data:
    draw, rows = Source(98), 120
    truth, error = draw.normals(rows), rounded([0.2 + 0.6 * draw.uniform() for _ in range(rows)])
    x = rounded([draw.normal(at, sd) for at, sd in zip(truth, error)])
    y = rounded([draw.normal(1 + 2 * at, 0.3) for at in truth])
    return {"N": rows, "error": error, "x": x, "y": y}


def precise_walk() -> Data:
    draw, steps = Source(99), 120
    path = accumulate(draw.normals(steps, 0.2))
    return {"N": steps, "y": [draw.poisson(math.exp(5.5 + x)) for x in path]}


POSTERIORS = (
    *(schools, sparse_groups, rich_groups, crossed, raw_scale),
    *(local_level, volatility, shrinkage, latent_gp, dose_response),
)
FUNNELS = (
    *(nested_counts, robust_groups, linear_trend, count_panel, sparse_logit),
    *(rich_slopes, gamma_rates, beta_shares, noisy_predictor, precise_walk),
)
