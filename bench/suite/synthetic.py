"""Seeded data for each model: synthetic.py MODEL OUT.json

Where a model is best known on a real data set, this has that set's shapes and structure (its
groups, repeated rows and grids), and none of its values.
"""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Callable
from pathlib import Path

from synthetic_biology import BIOLOGY
from synthetic_everyday import EVERYDAY
from synthetic_fields import FIELDS
from synthetic_posteriors import FUNNELS, POSTERIORS
from synthetic_source import Data, Source, dot, times
from synthetic_studies import STUDIES
from synthetic_untuned import UNTUNED

# Regressions


def diamonds() -> Data:
    """Continuous columns that are nearly collinear, and the contrasts of three factors."""
    draw, n = Source(10), 5000
    x = []
    for _ in range(n):
        size = draw.normal()
        carat, a, b, c = (round(0.4 * size + 0.05 * e, 2) for e in draw.normals(4))
        row = [carat, a, b, c]
        for levels in (5, 7, 8):
            angle = math.pi * (draw.below(levels) + 0.5) / levels
            row += [round(0.5 * math.cos(degree * angle), 6) for degree in range(1, levels)]
        x.append(row + [round(carat * side, 4) for side in (a, b, c)])
    y = [round(8 + loc + 0.12 * draw.normal(), 4) for loc in times(x, draw.normals(24, 0.5))]
    return {"N": n, "K": 24, "X": x, "y": y}


def wells() -> Data:
    draw, n = Source(11), 3020
    x = [
        [0.4 * a, b, round(0.4 * a * b, 6), float(draw.below(2)), draw.below(18) / 4]
        for a, b in draw.design(n, 2)
    ]
    y = [draw.bernoulli(0.2 + logit) for logit in times(x, [-0.9, 0.5, -0.1, -0.1, 0.2])]
    return {"N": n, "K": 5, "X": x, "y": y}


def logistic_large(n: int = 200_000) -> Data:
    draw, k = Source(3), 32
    beta = draw.normals(k, 0.3)
    x = draw.design(n, k)
    return {"N": n, "K": k, "X": x, "y": [draw.bernoulli(v - 0.5) for v in times(x, beta)]}


def horseshoe() -> Data:
    draw, n, k = Source(12), 54, 1536
    x = draw.design(n, k)
    y = [draw.bernoulli(dot(row, [2, -2, 1])) for row in x]
    return {"N": n, "K": k, "X": x, "y": y, "global_scale": 0.001}


def ordinal() -> Data:
    draw, n, k, cutpoints = Source(21), 5000, 8, (-2, -0.7, 0.5, 1.8)
    x = draw.design(n, k)
    latent = [
        loc + math.log(draw.exponential() / draw.exponential())
        for loc in times(x, draw.normals(k, 0.5))
    ]
    y = [sum(value > cut for cut in cutpoints) for value in latent]
    return {"N": n, "K": k, "C": len(cutpoints) + 1, "X": x, "y": y}


def multinomial() -> Data:
    draw, n, k, classes = Source(22), 5000, 10, 6
    x, beta = draw.design(n, k), [draw.normals(k, 0.4) for _ in range(classes)]
    y = [draw.choice([math.exp(logit) for logit in times(beta, row)]) for row in x]
    return {"N": n, "K": k, "C": classes, "X": x, "y": y}


def survival() -> Data:
    draw, n, k = Source(23), 5000, 8
    x = draw.design(n, k)
    scales = [math.exp(1 + loc) for loc in times(x, draw.normals(k, 0.3))]
    pairs = [(scale * draw.exponential() ** (1 / 1.5), 8 * draw.uniform()) for scale in scales]
    time = [round(min(pair) + 0.001, 4) for pair in pairs]
    return {"N": n, "K": k, "X": x, "time": time, "failed": [int(a < b) for a, b in pairs]}


# Hierarchies


def eight_schools() -> Data:
    draw = Source(13)
    sigma = [9.0 + draw.below(10) for _ in range(8)]
    y = [float(round(8 + 5 * draw.normal() + s * draw.normal())) for s in sigma]
    return {"J": 8, "y": y, "sigma": sigma}


def radon() -> Data:
    """Counties of very different sizes, each in a run of rows, and a predictor of few values."""
    draw, n, counties = Source(14), 12573, 386
    sizes, rank = draw.popularity(counties, 1.2), draw.normals(counties)
    county = [*range(counties), *(draw.choice(sizes) for _ in range(n - counties))]
    county.sort(key=rank.__getitem__)
    a, b = draw.normals(counties, 0.6), draw.normals(counties, 0.2)
    x = [(0.0, 1.0, 2.0, 3.0, 9.0)[draw.choice([66, 31, 0.5, 0.5, 2])] for _ in county]
    y = [round(0.9 + a[j] + b[j] * v + draw.normal(), 2) for j, v in zip(county, x)]
    return {"N": n, "J": counties, "county": county, "x": x, "y": y}


def election88() -> Data:
    """Every predictor is a function of a few factors, so that rows repeat. Two states have none."""
    draw, n, states = Source(15), 11566, 51
    sizes = [0, 0, *draw.popularity(states - 2)]
    vote = [round(0.55 + v, 4) for v in draw.normals(states, 0.07)]
    regions, effect = [draw.below(5) for _ in range(states)], draw.normals(states, 0.2)
    state = [draw.choice(sizes) for _ in range(n)]
    age = [draw.choice([3, 4, 2.5, 2]) for _ in state]
    edu = [draw.choice([1, 3.5, 2.5, 3]) for _ in state]
    x = []
    for s in state:
        black, female = float(draw.uniform() < 0.08), float(draw.uniform() < 0.58)
        x.append([black, female, vote[s], black * female])
    y = [
        draw.bernoulli(dot(row, [-1.7, -0.1, 3, -0.2]) - 1.3 + effect[s])
        for row, s in zip(x, state)
    ]
    return {
        **{"N": n, "K": 4, "X": x, "y": y, "age": age, "edu": edu, "state": state},
        **{"age_edu": [4 * a + e for a, e in zip(age, edu)], "region": [regions[s] for s in state]},
        **{"n_age": 4, "n_edu": 4, "n_age_edu": 16, "n_state": states, "n_region": 5},
    }


def answers(draw: Source, items: int, persons: int) -> list[list[int]]:
    ability = draw.normals(persons)
    curves = zip(draw.popularity(items, 0.5), draw.normals(items, 1.5))
    return [[draw.bernoulli(a * (theta - b)) for theta in ability] for a, b in curves]


def irt_2pl() -> Data:
    return {"I": 20, "J": 100, "y": answers(Source(16), 20, 100)}


def hier_2pl() -> Data:
    """A whole grid of answers, listed one to a row."""
    items, persons = 32, 600
    item, person = zip(*(divmod(cell, persons) for cell in range(items * persons)))
    y = [answer for row in answers(Source(17), items, persons) for answer in row]
    return {"I": items, "J": persons, "N": len(y), "item": item, "person": person, "y": y}


def bym2() -> Data:
    """Areas on a triangular lattice that lacks some edges, numbered roughly along its rows."""
    draw, n, count, width = Source(18), 1921, 5461, 44
    order = sorted(range(n), key=lambda cell: cell + 10 * draw.normal())
    edges = [
        sorted((order[cell], order[cell + step]))
        for cell in range(n)
        for step in (1, width, width + 1)
        if cell + step < n and (step == width or (cell + 1) % width)
    ]
    node1, node2 = zip(*sorted(sorted(edges, key=lambda _: draw.uniform())[:count]))
    exposure = [round(8 + v, 4) for v in draw.normals(n, 0.7)]
    y = [draw.poisson(math.exp(v - 6.5 + 0.8 * draw.normal())) for v in exposure]
    graph = {"N": n, "E": count, "node1": node1, "node2": node2, "scaling": 0.7}
    return {**graph, "log_exposure": exposure, "y": y}


def negbin() -> Data:
    draw, n, k, groups, shape = Source(2), 5000, 8, 50, 3
    beta, effect = draw.normals(k, 0.25), draw.normals(groups, 0.4)
    x = draw.design(n, k)
    group = [draw.below(groups) for _ in range(n)]
    y = []
    for loc, g in zip(times(x, beta), group):
        gamma = math.fsum(draw.exponential() for _ in range(shape)) / shape
        y.append(draw.poisson(gamma * math.exp(1.5 + effect[g] + loc)))
    return {"N": n, "K": k, "G": groups, "X": x, "group": group, "y": y}


def factorisation() -> Data:
    """Ratings of one to five stars, in no order, for a few of each user's items."""
    draw, n, users, items, rank = Source(24), 20000, 600, 400, 8
    u, v = draw.design(users, rank), draw.design(items, rank)
    activity, fame = draw.popularity(users, 0.7), draw.popularity(items)
    stars: dict[tuple[int, int], float] = {}
    while len(stars) < n:
        i, j = draw.choice(activity), draw.choice(fame)
        stars[i, j] = min(max(round(3.3 + 0.3 * dot(u[i], v[j]) + 0.5 * draw.normal()), 1), 5)
    user, item = zip(*stars)
    y = [float(rating) for rating in stars.values()]
    return {"N": n, "U": users, "I": items, "R": rank, "user": user, "item": item, "y": y}


# Curves


def gp() -> Data:
    draw, n = Source(1), 128
    x = sorted(round(10 * draw.uniform() - 5, 4) for _ in range(n))
    y = [round(math.sin(1.5 * v) + 0.5 * math.cos(0.6 * v) + 0.3 * draw.normal(), 4) for v in x]
    return {"N": n, "x": x, "y": y}


def spline() -> Data:
    """A cubic B-spline basis on even knots, so each row has four entries that are not zero."""

    def bump(distance: float) -> float:
        return (max(2 - distance, 0) ** 3 - 4 * max(1 - distance, 0) ** 3) / 6

    draw, n, k = Source(25), 2000, 30
    x = [draw.uniform() for _ in range(n)]
    basis = [[round(bump(abs(v * (k - 3) + 1 - knot)), 8) for knot in range(k)] for v in x]
    y = [round(math.sin(12 * v) * (1 - v) + (0.1 + 0.4 * v) * draw.normal(), 4) for v in x]
    return {"N": n, "K": k, "B": basis, "y": y}


def neural_net() -> Data:
    draw, n, k = Source(26), 1000, 10
    x = draw.design(n, k)
    y = [round(math.sin(a * b) + c * c - abs(d) + 0.3 * draw.normal(), 4) for a, b, c, d, *_ in x]
    return {"N": n, "K": k, "H": 16, "X": x, "y": y}


# Mixtures


def gauss_mix() -> Data:
    draw, n = Source(19), 1000
    y = [round((-2.75 if draw.uniform() < 0.6 else 2.75) + draw.normal(), 8) for _ in range(n)]
    return {"N": n, "y": y}


def lda() -> Data:
    """Documents one after another, whose words follow Zipf's law, so that many repeat."""
    draw, n, topics, words, documents = Source(20), 4999, 5, 249, 9
    lengths = draw.popularity(documents, 0.7)
    doc = sorted(draw.choice(lengths) for _ in range(n))
    zipf = [1 / (rank + 1) for rank in sorted(range(words), key=lambda _: draw.uniform())]
    phi = [[a * b for a, b in zip(zipf, draw.popularity(words, 0.5))] for _ in range(topics)]
    theta = [draw.popularity(topics) for _ in range(documents)]
    word = [draw.choice(phi[draw.choice(theta[m])]) for m in doc]
    sizes = {"K": topics, "V": words, "M": documents, "N": n}
    return {**sizes, "doc": doc, "word": word, "alpha": [1.0] * topics, "beta": [1.0] * words}


# Series


def hmm() -> Data:
    """Emissions that overlap, since with sharp ones a chain can be trapped using one state."""
    draw, steps, state = Source(27), 416, 0
    u, v = [], []
    for _ in range(steps):
        state ^= draw.uniform() < 0.04
        u.append(round(-1 + 2 * state + draw.normal(), 6))
        v.append(round(2 * state + draw.normal(), 6))
    priors = {"concentration": [[4.0, 2.0], [2.0, 4.0]], "prior_loc": [0.0, 3.0]}
    return {"T": steps, "K": 2, "u": u, "v": v, "sigma_u": 1.0, "sigma_v": 1.0, **priors}


def garch11() -> Data:
    draw, steps, sigma = Source(28), 200, 0.5
    y = []
    for _ in range(steps):
        y.append(round(5 + sigma * draw.normal(), 8))
        sigma = math.sqrt(1.5 + 0.55 * (y[-1] - 5) ** 2 + 0.3 * sigma**2)
    return {"T": steps, "y": y, "sigma0": 0.5}


def stoch_vol() -> Data:
    draw, steps, h = Source(29), 2500, 0.0
    y = []
    for _ in range(steps):
        h = 0.95 * h + 0.25 * draw.normal()
        y.append(round(math.exp((h - 1) / 2) * draw.normal(), 6))
    return {"T": steps, "y": y}


def kalman() -> Data:
    """The position and velocity of a body in a plane, of which only the position is read."""
    draw, steps = Source(30), 500
    a = [[float(j in (i, i + 2)) for j in range(4)] for i in range(4)]
    h = [[float(j == i) for j in range(4)] for i in range(2)]
    state, y = draw.normals(4), []
    for _ in range(steps):
        state = [0.9 * value + 0.3 * draw.normal() for value in times(a, state)]
        y.append([round(value + 0.5 * draw.normal(), 6) for value in times(h, state)])
    return {"T": steps, "D": 4, "M": 2, "A": a, "H": h, "y": y}


# The models that the compiler was first tuned on, and those that were added to test it afresh.
CORE = (
    *(eight_schools, diamonds, wells, radon, election88, irt_2pl, gauss_mix, hmm),
    *(garch11, gp, lda, horseshoe, hier_2pl, bym2, negbin, logistic_large),
)
FURTHER = (stoch_vol, kalman, ordinal, multinomial, survival, spline, factorisation, neural_net)
GROUPS: dict[str, tuple[Callable[[], Data], ...]] = {
    "biology": BIOLOGY,
    "studies": STUDIES,
    "everyday": EVERYDAY,
    "fields": FIELDS,
    "untuned": UNTUNED,
    "further": FURTHER,
    "core": CORE,
}
# These are hard to sample and not to differentiate, so their gradients are not compared.
SAMPLED_GROUPS = {"posteriors": POSTERIORS, "funnels": FUNNELS}
# These solve differential equations. Their data and answers are files, and Stan is their only peer.
SOLVED_GROUPS = {
    "dynamics": ["predator_prey", "population_pk", "seir_regions", "stiff_kinetics"],
    "kinetics": ["clotting", "viral_load", "neuron"],
}
SOLVED = [model for group in SOLVED_GROUPS.values() for model in group]
NAMES = SOLVED_GROUPS | {
    name: [maker.__name__ for maker in group] for name, group in (GROUPS | SAMPLED_GROUPS).items()
}
MAKERS = {maker.__name__: maker for group in GROUPS.values() for maker in group}
ALL_MAKERS = MAKERS | {m.__name__: m for group in SAMPLED_GROUPS.values() for m in group}

if __name__ == "__main__":
    name, out = sys.argv[1:]
    Path(out).write_text(json.dumps(ALL_MAKERS[name](), separators=(",", ":")) + "\n")
