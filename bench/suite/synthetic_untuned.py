"""Seeded data for the models that the compiler was not tuned for."""

from __future__ import annotations

import math
from typing import Any

from synthetic_source import Data, Source, dot, sigmoid


def columns(rows: list[list[Any]]) -> list[list[Any]]:
    return [list(column) for column in zip(*rows)]


def renewal() -> Data:
    draw = Source(0)
    regions, days, lags = 20, 100, 14
    shape = [lag**2 * math.exp(-lag / 2) for lag in range(1, lags + 1)]
    interval = [round(weight / sum(shape), 5) for weight in shape]
    population = [round(math.exp(draw.normal(13, 0.5)), 0) for _ in range(regions)]
    y = []
    for people in population:
        recent, left, log_r, cases = [math.exp(draw.normal(4, 0.5))] * lags, people, 0.15, []
        for day in range(days):
            log_r += draw.normal(0, 0.04) if day % 7 == 0 else 0
            new = -left * math.expm1(-math.exp(log_r) * dot(recent, interval) / people)
            recent, left = [new, *recent[:-1]], left - new
            cases.append(draw.poisson(0.4 * new * draw.unit_gamma(12)))
        y.append(cases)
    return {
        "R": regions,
        "T": days,
        "W": (days + 6) // 7,
        "G": lags,
        "interval": interval,
        "week": [day // 7 for day in range(days)],
        "population": population,
        "y": columns(y),
    }


def pk_rk4() -> Data:
    draw = Source(1)
    subjects, steps, dt = 40, 96, 0.25
    typical = [1.0, 20.0, 4.0, 30.0, 6.0, 50.0]
    seen = [0, 1, 3, 5, 7, 11, 15, 23, 31, 47, 71, 95]
    dose, y = [100.0 * (1 + subject % 4) for subject in range(subjects)], []
    for given in dose:
        ka, vmax, km, v1, q, v2 = (value * math.exp(draw.normal(0, 0.2)) for value in typical)
        gut, central, tissue, path, h = given, 0.0, 0.0, [], dt / 20
        for _ in range(steps):
            for _ in range(20):
                c = central / v1
                absorbed, moved = h * ka * gut, h * q * (c - tissue / v2)
                central += absorbed - moved - h * vmax * c / (km + c)
                gut, tissue = gut - absorbed, tissue + moved
            path.append(central / v1)
        y.append([round(path[step] * math.exp(draw.normal(0, 0.15)), 4) for step in seen])
    return {
        "S": subjects,
        "T": steps,
        "J": len(seen),
        "dt": dt,
        "typical": typical,
        "dose": dose,
        "seen": seen,
        "y": columns(y),
    }


def holt_winters() -> Data:
    draw = Source(2)
    series, months, period, y = 30, 120, 12, []
    for _ in range(series):
        level, trend, season, values = (
            draw.normal(10, 2),
            draw.normal(0, 0.1),
            draw.readings(period),
            [],
        )
        for month in range(months):
            error = draw.normal(0, 0.5)
            values.append(round(level + 0.9 * trend + season[month % period] + error, 3))
            level, trend = level + 0.9 * trend + 0.3 * error, 0.9 * trend + 0.05 * error
            season[month % period] += 0.15 * error
        y.append(values)
    return {"S": series, "T": months, "P": period, "y": columns(y)}


def varying_slopes() -> Data:
    draw = Source(3)
    n, k, groups = 5000, 8, 100
    mu = draw.readings(k)
    beta = [[m + shared + draw.normal(0, 0.4) for m in mu] for shared in draw.readings(groups, 0.3)]
    x = [[1.0, *draw.readings(k - 1)] for _ in range(n)]
    group = [int(groups * draw.uniform() ** 1.5) for _ in range(n)]
    y = [round(draw.normal(dot(row, beta[g]), 0.8), 3) for row, g in zip(x, group)]
    return {"N": n, "K": k, "G": groups, "X": x, "group": group, "y": y}


def n_mixture() -> Data:
    draw = Source(4)
    sites, visits = 250, 4
    x = [[1.0, *draw.readings(2)] for _ in range(sites)]
    wind = [draw.readings(sites) for _ in range(visits)]
    animals = [draw.poisson(math.exp(dot(row, [2, 0.3, -0.2]))) for row in x]
    y = [
        [
            sum(draw.coin(sigmoid(-0.2 - 0.5 * w)) for _ in range(count))
            for w, count in zip(row, animals)
        ]
        for row in wind
    ]
    return {"S": sites, "V": visits, "K": 3, "M": 60, "X": x, "wind": wind, "y": y}


def hsgp() -> Data:
    draw = Source(5)
    n = 2000
    x = sorted(round(2 * draw.uniform() - 1, 4) for _ in range(n))
    y = [draw.poisson(math.exp(2 + 0.6 * math.sin(2.5 * v) + 0.3 * math.sin(22 * v))) for v in x]
    return {"N": n, "M1": 20, "M2": 60, "boundary": 1.5, "x": x, "y": y}


def bandit() -> Data:
    draw = Source(6)
    subjects, trials, arms = 50, 150, 4
    choice: list[list[int]] = []
    reward: list[list[int]] = []
    for _ in range(subjects):
        gain, loss = sigmoid(draw.normal(-0.5, 0.5)), sigmoid(draw.normal(-1.2, 0.5))
        beta, q, odds = math.exp(draw.normal(1.3, 0.3)), [0.5] * arms, draw.readings(arms)
        choice.append([])
        reward.append([])
        for _ in range(trials):
            noisy = [beta * value - math.log(-math.log(1 - draw.uniform())) for value in q]
            arm = noisy.index(max(noisy))
            paid = draw.coin(sigmoid(odds[arm]))
            q[arm] += (gain if paid else loss) * (paid - q[arm])
            odds = [value + draw.normal(0, 0.15) for value in odds]
            choice[-1].append(arm)
            reward[-1].append(paid)
    return {
        "S": subjects,
        "T": trials,
        "A": arms,
        "choice": columns(choice),
        "reward": columns(reward),
    }


def cjs() -> Data:
    draw = Source(7)
    n, occasions = 600, 12
    survival = [draw.normal(1, 0.4) for _ in range(occasions)]
    capture = [sigmoid(draw.normal(0, 0.4)) for _ in range(occasions)]
    mass, first, y = draw.readings(n), [draw.below(occasions - 1) for _ in range(n)], []
    for weight, marked in zip(mass, first):
        alive, history = 1, [0] * marked + [1]
        for t in range(marked, occasions - 1):
            alive *= draw.coin(sigmoid(survival[t] + 0.4 * weight))
            history.append(alive * draw.coin(capture[t]))
        y.append(history)
    return {"N": n, "T": occasions, "mass": mass, "first": first, "y": columns(y)}


def dixon_coles() -> Data:
    draw = Source(8)
    teams, seasons, months = 20, 4, 10
    attack, defence, matches = draw.readings(teams, 0.3), draw.readings(teams, 0.3), []
    for season in range(seasons):
        pairs = sorted(
            ((h, a) for h in range(teams) for a in range(teams) if h != a),
            key=lambda _: draw.uniform(),
        )
        for month in range(months):
            for h, a in pairs[month::months]:
                matches.append(
                    [
                        season * months + month,
                        h,
                        a,
                        draw.poisson(math.exp(0.35 + attack[h] - defence[a])),
                        draw.poisson(math.exp(0.1 + attack[a] - defence[h])),
                    ]
                )
            attack, defence = ([draw.normal(v, 0.04) for v in side] for side in (attack, defence))
    names = ("period", "home", "away", "home_goals", "away_goals")
    return {
        "N": len(matches),
        "K": teams,
        "P": seasons * months,
        **dict(zip(names, columns(matches))),
    }


def media_mix() -> Data:
    draw = Source(9)
    weeks, geos, channels, k = 156, 10, 6, 4
    decay = [0.2 + 0.6 * draw.uniform() for _ in range(channels)]
    beta = [[math.exp(draw.normal(-1, 0.3)) for _ in range(channels)] for _ in range(geos)]
    base, gamma = draw.readings(geos), draw.readings(k, 0.3)
    stock, spend, controls, y = [[0.0] * channels for _ in range(geos)], [], [], []
    for week in range(weeks):
        spend.append(
            [
                [
                    round(math.exp(draw.normal(-0.3, 0.6)), 3) * (week == 0 or draw.coin(0.7))
                    for _ in range(channels)
                ]
                for _ in range(geos)
            ]
        )
        controls.append([draw.readings(k) for _ in range(geos)])
        stock = [
            [new + d * old for new, d, old in zip(news, decay, olds)]
            for news, olds in zip(spend[-1], stock)
        ]
        y.append(
            [
                round(
                    draw.normal(
                        base[g]
                        + dot(controls[-1][g], gamma)
                        + dot(beta[g], [1 / (1 + s**-1.5) for s in stock[g]]),
                        0.2,
                    ),
                    3,
                )
                for g in range(geos)
            ]
        )
    return {
        "T": weeks,
        "G": geos,
        "C": channels,
        "K": k,
        "spend": spend,
        "controls": controls,
        "y": y,
    }


UNTUNED = (
    *(renewal, pk_rk4, holt_winters, varying_slopes, n_mixture),
    *(hsgp, bandit, cjs, dixon_coles, media_mix),
)
