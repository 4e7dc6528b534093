"""Seeded data for the models from five fields."""

from __future__ import annotations

import math

from synthetic_source import Data, Source
from synthetic_untuned import columns


def change_point() -> Data:
    draw, years = Source(40), 400
    climate, y = draw.readings(years), []
    for year, index in enumerate(climate):
        level, spread = (10, 1.5) if year < 260 else (12, 2.2)
        y.append(round(level + 0.6 * index - spread * math.log(draw.exponential()), 3))
    return {"N": years, "climate": climate, "y": y}


def movement() -> Data:
    draw, tracks, longest = Source(41), 30, 300
    stride, shape, persistence = [0.2, 1.0, 4.0], [1, 2, 3], [0.1, 0.4, 0.8]
    length = [longest, *(20 + int(280 * draw.uniform() ** 1.5) for _ in range(tracks - 1))]
    steps, turns = [], []
    for count in length:
        state, step, turn = draw.below(3), [1.0] * longest, [0.0] * longest
        for t in range(count):
            step[t] = round(0.001 + stride[state] * draw.unit_gamma(shape[state]), 3)
            width = (1 - persistence[state]) / (1 + persistence[state])
            turn[t] = round(2 * math.atan(width * math.tan(math.pi * (draw.uniform() - 0.5))), 3)
            state = draw.choice([12 if k == state else 1 for k in range(3)])
        steps.append(step)
        turns.append(turn)
    sizes = {"K": 3, "S": tracks, "T": longest, "length": length}
    return sizes | {"typical": stride, "step": columns(steps), "turn": columns(turns)}


def latent_space() -> Data:
    draw, people = Source(42), 150
    place, sociality = [draw.normals(2, 1.5) for _ in range(people)], draw.normals(people, 0.5)
    y = [[0] * people for _ in range(people)]
    for i in range(people):
        for j in range(i):
            pull = 0.3 + sociality[i] + sociality[j] - math.dist(place[i], place[j])
            y[i][j] = y[j][i] = draw.bernoulli(pull)
    return {"N": people, "y": y}


def radial_velocity() -> Data:
    draw, nights = Source(43), 400
    planets = [(61.0, 0.5, 0.25, 1.0, 12.0), (410.0, -1.0, 0.1, -0.5, 7.0)]
    time = sorted(round(2000 * draw.uniform() - 1000, 3) for _ in range(nights))
    instrument = [3 * night // nights for night in range(nights)]
    error, y = [round(1 + draw.uniform(), 2) for _ in time], []
    for when, which, noise in zip(time, instrument, error):
        velocity = draw.normal(3 * which - 2, math.hypot(noise, 2))
        for period, phase, e, omega, amplitude in planets:
            eccentric = mean = 2 * math.pi * when / period + phase
            for _ in range(30):
                eccentric = mean + e * math.sin(eccentric)
            anomaly = 2 * math.atan(math.sqrt((1 + e) / (1 - e)) * math.tan(eccentric / 2))
            velocity += amplitude * (math.cos(anomaly + omega) + e * math.cos(omega))
        y.append(round(velocity, 3))
    sizes = {"N": nights, "P": len(planets), "I": 3, "guess": [planet[0] for planet in planets]}
    return sizes | {"time": time, "instrument": instrument, "error": error, "y": y}


def hawkes() -> Data:
    """By thinning: between events the intensity only falls."""
    draw, events, kinds = Source(44), 3000, 4
    base, decay = [0.4, 0.3, 0.2, 0.2], [2.0, 1.5, 3.0, 1.0]
    excitement, waited = [0.0] * kinds, 0.0
    gap: list[float] = []
    kind: list[int] = []
    while len(kind) < events:
        most = sum(base) + sum(excitement)
        wait = draw.exponential() / most
        waited += wait
        excitement = [x * math.exp(-rate * wait) for x, rate in zip(excitement, decay)]
        rates = [b + x for b, x in zip(base, excitement)]
        if draw.coin(sum(rates) / most):
            gap.append(round(waited, 5))
            kind.append(draw.choice(rates))
            waited = 0.0
            for k in range(kinds):
                excitement[k] += decay[k] * (0.3 if k == kind[-1] else 0.08)
    return {"N": events, "K": kinds, "horizon": round(sum(gap) + 1, 3), "gap": gap, "kind": kind}


FIELDS = (change_point, movement, latent_space, radial_velocity, hawkes)
