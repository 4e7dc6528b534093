"""Seeded data for the everyday models."""

from __future__ import annotations

import math

from synthetic_source import Data, Source, dot, sigmoid, times


def zero_inflated() -> Data:
    draw, n, k, sites, years = Source(50), 3000, 5, 80, 12
    beta, gamma = draw.normals(k, 0.3), [-1.0, 0.6, -0.4]
    of_site, of_year = draw.normals(sites, 0.6), draw.normals(years, 0.2)
    x, weights = draw.design(n, k), draw.popularity(sites, 0.5)
    z = [[1.0, *row[:2]] for row in x]
    site, year = [draw.choice(weights) for _ in x], [draw.below(years) for _ in x]
    effort, y = [round(0.5 + 2 * draw.uniform(), 2) for _ in x], []
    for i in range(n):
        mean = effort[i] * math.exp(1 + dot(x[i], beta) + of_site[site[i]] + of_year[year[i]])
        count = draw.poisson(mean * draw.unit_gamma(2))
        y.append(0 if draw.bernoulli(dot(z[i], gamma)) else count)
    sizes = {"N": n, "K": k, "L": len(gamma), "G": sites, "H": years}
    return sizes | {"X": x, "Z": z, "site": site, "year": year, "effort": effort, "y": y}


def prophet() -> Data:
    """Four years of days, with Prophet's default numbers of changes and of harmonics."""
    draw, days, count = Source(51), 1461, 25
    t = [round(day / (days - 1), 6) for day in range(days)]
    changes = [round(0.8 * (i + 1) / count, 6) for i in range(count)]
    rates = [h / period for period, most in ((365.25, 10), (7, 3)) for h in range(1, most + 1)]
    x = [
        [
            round(wave(2 * math.pi * rate * day), 6)
            for rate in rates
            for wave in (math.sin, math.cos)
        ]
        for day in range(days)
    ]
    beta, delta, y = draw.normals(len(x[0]), 0.03), draw.normals(count, 0.1), []
    for now, season in zip(t, times(x, beta)):
        trend = 0.4 + 0.4 * now + dot(delta, [max(now - change, 0) for change in changes])
        y.append(round(draw.normal(trend * (1 + season), 0.04), 4))
    return {"N": days, "S": count, "K": len(beta), "t": t, "changes": changes, "X": x, "y": y}


def seir() -> Data:
    draw, days, people, measures = Source(52), 130, 8.5e6, 30.0
    susceptible, exposed, ill, y = people - 40, 20.0, 20.0, []
    for day in range(days):
        cases = 0.0
        for tenth in range(10):
            contact = 0.25 + 0.75 * sigmoid(measures + 5 - day - tenth / 10)
            infected, onsets = 0.07 * contact * susceptible * ill / people, 0.03 * exposed
            susceptible, exposed = susceptible - infected, exposed + infected - onsets
            ill, cases = ill + onsets - 0.025 * ill, cases + onsets
        y.append(draw.poisson(0.3 * cases * draw.unit_gamma(10)))
    return {"N": days, "population": people, "measures": measures, "y": y}


def mixed_logit() -> Data:
    draw, people, tasks, products, k = Source(53), 250, 12, 4, 6
    mu = draw.normals(k, 0.8)
    taste = [[m + shared + draw.normal(0, 0.5) for m in mu] for shared in draw.normals(people, 0.3)]
    person = [who for who in range(people) for _ in range(tasks)]
    # A price, and features that a product has or lacks.
    x = [
        [
            [*draw.readings(1), *(float(draw.coin(0.5)) for _ in range(k - 1))]
            for _ in range(products)
        ]
        for _ in person
    ]
    y = [
        draw.choice([math.exp(worth) for worth in times(offer, taste[who])])
        for offer, who in zip(x, person)
    ]
    return {"N": len(y), "R": people, "A": products, "K": k, "X": x, "person": person, "y": y}


def factor_analysis() -> Data:
    draw, n, items, factors = Source(54), 600, 20, 4
    factor_of = [factors * item // items for item in range(items)]
    loading, y = [0.5 + 0.6 * draw.uniform() for _ in factor_of], []
    for shared in draw.normals(n, 0.6):
        score = [shared + own for own in draw.normals(factors, 0.8)]
        y.append([round(draw.normal(3 + w * score[f], 0.7), 2) for w, f in zip(loading, factor_of)])
    return {"N": n, "P": items, "F": factors, "factor_of": factor_of, "y": y}


EVERYDAY = (zero_inflated, prophet, seir, mixed_logit, factor_analysis)
