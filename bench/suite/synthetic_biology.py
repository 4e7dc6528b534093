"""Seeded data for the models from the life sciences."""

from __future__ import annotations

import math

from synthetic_source import Data, Source, dot, sigmoid


def compound_curves() -> Data:
    """Each compound has ten doses on each of three plates."""
    draw, compounds, plates = Source(70), 100, 15
    top, rows = [draw.normal(1, 0.08) for _ in range(plates)], []
    for compound in range(compounds):
        bottom, middle = sigmoid(draw.normal(-1.5, 0.7)), draw.normal(0, 1)
        slope = math.exp(draw.normal(0.2, 0.3))
        for plate in [draw.below(plates) for _ in range(3)]:
            for dose in [round(2.5 ** (step - 4.5), 4) for step in range(10)]:
                left = sigmoid(slope * (middle - math.log(dose)))
                reading = draw.normal(top[plate] * (bottom + (1 - bottom) * left), 0.06)
                rows.append((compound, plate, dose, round(reading, 3)))
    columns = dict(zip(("compound", "plate", "dose", "y"), map(list, zip(*rows))))
    return {"N": len(rows), "C": compounds, "P": plates} | columns


def gaussian_filter() -> Data:
    """The chance turns over every 30 trials. The choices are those of a simpler learner."""
    draw, subjects, trials = Source(71), 40, 180
    beliefs, outcome, choice = [0.0] * subjects, [], []
    for trial in range(trials):
        choice.append([draw.bernoulli(1.7 * belief) for belief in beliefs])
        outcome.append([draw.coin(0.8 if trial // 30 % 2 else 0.2) for _ in beliefs])
        beliefs = [b + 0.45 * (u - sigmoid(b)) for b, u in zip(beliefs, outcome[-1])]
    return {"S": subjects, "T": trials, "outcome": outcome, "choice": choice}


def gene_counts() -> Data:
    draw, genes, samples = Source(72), 400, 12
    depth = [round(math.exp(x), 3) for x in draw.normals(samples, 0.2)]
    treated = [float(sample % 2) for sample in range(samples)]
    own = [(draw.normal(3, 1.2), draw.normal(0, 0.5), 3 + draw.below(12)) for _ in range(genes)]
    y = [
        [draw.poisson(d * math.exp(a + b * x) * draw.unit_gamma(shape)) for a, b, shape in own]
        for d, x in zip(depth, treated)
    ]
    return {"G": genes, "S": samples, "depth": depth, "treated": treated, "y": y}


def phylogeny() -> Data:
    """The tips come first, and each further node joins two earlier ones."""
    draw, tips, sites, frequency = Source(73), 16, 600, [0.3, 0.2, 0.2, 0.3]
    loose, left, right = list(range(tips)), [], []
    for node in range(tips, 2 * tips - 1):
        left.append(loose.pop(draw.below(len(loose))))
        right.append(loose.pop(draw.below(len(loose))))
        loose.append(node)
    base = {loose[0]: [draw.choice(frequency) for _ in range(sites)]}
    for node in reversed(range(tips - 1)):
        for child in left[node], right[node]:
            stays = math.exp(-0.05 - 0.2 * draw.exponential())
            above = base[tips + node]
            base[child] = [x if draw.coin(stays) else draw.choice(frequency) for x in above]
    tree = {"N": tips, "S": sites, "left": left, "right": right}
    return tree | {"base": [base[tip] for tip in range(tips)]}


def catch_at_age() -> Data:
    draw, ages, years, natural = Source(74), 12, 50, 0.2
    mature = [round(sigmoid(2 * (age - 3)), 3) for age in range(ages)]
    numbers, effort = [400 * math.exp(-0.3 * age) for age in range(ages)], 0.3
    caught, survey = [], []

    def seen(values: list[float]) -> list[float]:
        return [round(x * math.exp(draw.normal(0, 0.2)), 4) for x in values]

    for _ in range(years):
        effort *= math.exp(draw.normal(0, 0.08))
        fishing = [effort * sigmoid(age - 3) for age in range(ages)]
        left = [n * math.exp(-f - natural) for n, f in zip(numbers, fishing)]
        caught.append(
            seen([f / (f + natural) * (n - m) for f, n, m in zip(fishing, numbers, left)])
        )
        survey.append(seen([0.4 * n for n in numbers]))
        spawners = dot(numbers, mature)
        recruits = math.exp(draw.normal(0, 0.4)) * 1.3 * spawners / (1 + spawners / 1000)
        numbers = [recruits, *left[:-2], sum(left[-2:])]
    sizes = {"A": ages, "T": years, "natural": natural, "mature": mature}
    return sizes | {"caught": caught, "survey": survey}


BIOLOGY = (compound_curves, gaussian_filter, gene_counts, phylogeny, catch_at_age)
