"""Seeded data for the models of five kinds of study."""

from __future__ import annotations

import math

from synthetic_source import Data, Source, dot


def ballistic() -> Data:
    """Times are those of the decision alone."""
    draw, subjects, trials, typical = Source(60), 20, 150, [2.5, 1.0, 0.8, 0.6]
    subject: list[int] = []
    time, right = [], []
    for who in range(subjects):
        *drifts, spread, gap = (x * math.exp(draw.normal(0, 0.15)) for x in typical)
        while len(subject) < (who + 1) * trials:
            speeds = [draw.normal(drift) / (gap + spread * draw.uniform()) for drift in drifts]
            if max(speeds) > 0.3:
                subject.append(who)
                time.append(round(1 / max(speeds), 3))
                right.append(int(speeds[0] > speeds[1]))
    sizes = {"N": len(time), "S": subjects, "typical": typical}
    return sizes | {"subject": subject, "time": time, "right": right}


def lee_carter() -> Data:
    draw, ages, years = Source(61), 90, 50
    typical = [round(-8 + 0.07 * age, 2) for age in range(ages)]
    period, cohort = [0.0], draw.normals(ages + years - 1, 0.04)
    for _ in range(years):
        period.append(period[-1] + draw.normal(-0.015, 0.02))
    exposure = [
        [float(round(9000 * math.exp(-age / 40 + draw.normal(0, 0.1)))) for _ in range(years)]
        for age in range(ages)
    ]
    y = []
    for age, response in enumerate(draw.normals(ages, 0.2)):
        logs = [(1 + response) * period[t + 1] + cohort[t - age + ages - 1] for t in range(years)]
        y.append(
            [draw.poisson(n * math.exp(typical[age] + x)) for n, x in zip(exposure[age], logs)]
        )
    return {"A": ages, "T": years, "typical": typical, "exposure": exposure, "y": y}


def nearest_neighbours() -> Data:
    """The first M sites are only conditioned on."""
    draw, n, m, beta = Source(62), 500, 10, [1.0, 0.5, -0.3]
    places = sorted((draw.uniform(), draw.uniform()) for _ in range(n))
    waves = [(draw.normals(2, 8), 2 * math.pi * draw.uniform()) for _ in range(40)]
    x = [[1.0, *draw.readings(2)] for _ in places]
    field = [sum(math.cos(dot(k, at) + phase) for k, phase in waves) / 4 for at in places]
    y = [round(draw.normal(dot(row, beta) + f, 0.3), 3) for row, f in zip(x, field)]

    def apart(i: int, j: int) -> float:
        return round(math.dist(places[i], places[j]), 6)

    site = list(range(m, n))
    neighbours = [[j for _, j in sorted((apart(i, j), j) for j in range(i))[:m]] for i in site]
    return {
        **{"N": n, "S": len(site), "M": m, "K": len(beta), "X": x, "y": y},
        **{"site": site, "neighbours": neighbours},
        "towards": [[apart(i, j) for j in near] for i, near in zip(site, neighbours)],
        "among": [[[apart(i, j) for j in near] for i in near] for near in neighbours],
    }


def dawid_skene() -> Data:
    draw, items, ratings, raters, classes = Source(63), 1000, 5, 12, 4
    skill, busy = [3 + 9 * draw.uniform() for _ in range(raters)], draw.popularity(raters, 0.5)
    truth = [draw.choice([4, 3, 2, 1]) for _ in range(items)]
    rater = [[draw.choice(busy) for _ in truth] for _ in range(ratings)]
    y = [
        [
            draw.choice([skill[j] if k == z else 1 for k in range(classes)])
            for j, z in zip(row, truth)
        ]
        for row in rater
    ]
    return {"I": items, "R": ratings, "J": raters, "K": classes, "rater": rater, "y": y}


def plackett_luce() -> Data:
    """Each row is a race, from the winner to the last."""
    draw, races, field, drivers, teams = Source(64), 400, 16, 120, 30
    skill, car = draw.normals(drivers, 0.7), draw.normals(teams, 0.9)
    rows = []
    for _ in range(races):
        entered = sorted((draw.uniform(), who) for who in range(drivers))[:field]
        cars = [(who, draw.below(teams), round(i / field, 4)) for i, (_, who) in enumerate(entered)]
        times = [draw.exponential() / math.exp(skill[d] + car[c] - at) for d, c, at in cars]
        rows.append([entry for _, entry in sorted(zip(times, cars))])
    driver, team, start = ([[entry[i] for entry in row] for row in rows] for i in range(3))
    sizes = {"R": races, "F": field, "D": drivers, "C": teams}
    return sizes | {"driver": driver, "team": team, "start": start}


STUDIES = (ballistic, lee_carter, nearest_neighbours, dawid_skene, plackett_luce)
