#!/usr/bin/env python3
"""Write distributions/tails.jsonl from the textbook formulas, in mpmath.

A case has a row for each point, so that each has a gradient of its own. The formulas cancel freely,
and are run with enough digits for that.
"""

import json
import math
from pathlib import Path

import mpmath as mp

mp.mp.dps = 120
INF = math.inf


def sigmoid(t):
    return 1 / (1 + mp.exp(-t))


def beta_tails(a, b, x, y):
    """Both tails of Beta(a, b) at x, where y = 1 - x."""
    if x * (a + b + 2) > a + 1:
        return beta_tails(b, a, y, x)[::-1]
    lower = x**a * y**b / (a * mp.beta(a, b)) * mp.hyp2f1(a + b, 1, a + 1, x, maxterms=10**6)
    return lower, 1 - lower


def gamma_tails(a, x):
    return mp.gammainc(a, 0, x, regularized=True), mp.gammainc(a, x, mp.inf, regularized=True)


def normal_tails(z):
    return mp.ncdf(z), mp.ncdf(-z)


def integral(f, points):
    """mpmath's error is absolute, so the integrand is scaled to about 1."""
    with mp.workdps(50):
        size = max(f(t) for t in points if mp.isfinite(t))
        return size * mp.quad(lambda t: f(t) / size, points, method="gauss-legendre")


def outwards(start, end):
    """Points between two others, ever further apart."""
    return [start] + [start + (end - start) * mp.mpf(4) ** -i for i in range(8, -1, -1)]


def lesser(lower, upper):
    return (lower, 1 - lower) if lower < upper else (1 - upper, upper)


class Law:
    """A density, and its two tails or else the least value from which a sum gives them."""

    def __init__(self, density, tails=None, discrete=False, count=None):
        self.density, self.discrete = density, discrete or count is not None
        self.tails = tails or (
            lambda x: tuple(
                mp.fsum(density(mp.mpf(k)) for k in range(int(count)) if (k <= x) == is_lower)
                for is_lower in (True, False)
            )
        )

    def anywhere(self, x):
        if mp.isinf(x) or (self.discrete and x < 0):
            return (mp.mpf(1), mp.mpf(0)) if x > 0 else (mp.mpf(0), mp.mpf(1))
        return self.tails(mp.floor(x) if self.discrete else x)

    def mass(self, start, end):
        (a, b), (c, d) = self.anywhere(start), self.anywhere(end)
        return c - a if a < d else b - d


def normal(loc, scale):
    return Law(lambda x: mp.npdf(x, loc, scale), lambda x: normal_tails((x - loc) / scale))


def student(df, loc, scale):
    def density(x):
        z = (x - loc) / scale
        return (1 + z * z / df) ** (-(df + 1) / 2) / (mp.sqrt(df) * mp.beta(df / 2, 0.5) * scale)

    def tails(x):
        z = (x - loc) / scale
        outer = beta_tails(df / 2, mp.mpf(0.5), df / (df + z * z), z * z / (df + z * z))[0] / 2
        return (outer, 1 - outer) if z < 0 else (1 - outer, outer)

    return Law(density, tails)


def beta(concentration1, concentration0):
    a, b = concentration1, concentration0
    return Law(
        lambda x: x ** (a - 1) * (1 - x) ** (b - 1) / mp.beta(a, b),
        lambda x: beta_tails(a, b, x, 1 - x),
    )


def gamma(concentration, rate):
    a = concentration
    return Law(
        lambda x: rate**a * x ** (a - 1) * mp.exp(-rate * x) / mp.gamma(a),
        lambda x: gamma_tails(a, rate * max(x, 0)),
    )


def weibull(scale, concentration):
    def hazard(x):
        return (max(x, 0) / scale) ** concentration

    return Law(
        lambda x: concentration / x * hazard(x) * mp.exp(-hazard(x)),
        lambda x: (-mp.expm1(-hazard(x)), mp.exp(-hazard(x))),
    )


def log_logistic(scale, concentration):
    def odds(x):
        return (x / scale) ** concentration

    return Law(
        lambda x: concentration / x * odds(x) / (1 + odds(x)) ** 2,
        lambda x: (odds(x) / (1 + odds(x)), 1 / (1 + odds(x))),
    )


def skew_normal(loc, scale, skewness):
    def standard(z):
        return 2 * mp.npdf(z) * mp.ncdf(skewness * z)

    def tails(x):
        z = (x - loc) / scale
        side = -1 if z <= 0 else 1
        outer = side * integral(standard, outwards(z, z + 16 * side))
        return (outer, 1 - outer) if side < 0 else (1 - outer, outer)

    return Law(lambda x: standard((x - loc) / scale) / scale, tails)


def von_mises(loc, concentration):
    def density(x):
        return mp.exp(concentration * mp.cos(x - loc)) / normaliser

    def mass(start, end):
        return integral(density, mp.linspace(start, end, 24))

    normaliser = 2 * mp.pi * mp.besseli(0, concentration)
    return Law(density, lambda x: lesser(mass(-mp.pi, x), mass(x, mp.pi)))


def excess(x, loc, scale, xi):
    z = (x - loc) / scale
    return mp.exp(-z) if xi == 0 else (1 + xi * z) ** (-1 / xi)


def extreme_value(loc, scale, concentration):
    def t(x):
        return excess(x, loc, scale, concentration)

    return Law(
        lambda x: t(x) ** (concentration + 1) * mp.exp(-t(x)) / scale,
        lambda x: (mp.exp(-t(x)), -mp.expm1(-t(x))),
    )


def pareto(loc, scale, concentration):
    def t(x):
        return excess(x, loc, scale, concentration)

    return Law(lambda x: t(x) ** (concentration + 1) / scale, lambda x: (1 - t(x), t(x)))


def poisson(rate=None, log_rate=None):
    rate = mp.exp(log_rate) if rate is None else rate
    return Law(
        lambda k: rate**k * mp.exp(-rate) / mp.factorial(k),
        lambda k: gamma_tails(k + 1, rate)[::-1],
        discrete=True,
    )


def negative_binomial(total_count, logits):
    r, p, q = total_count, sigmoid(logits), sigmoid(-logits)
    return Law(
        lambda k: mp.binomial(k + r - 1, k) * p**k * q**r,
        lambda k: beta_tails(r, k + 1, q, p),
        discrete=True,
    )


def binomial(total_count, logits):
    n, p, q = total_count, sigmoid(logits), sigmoid(-logits)
    return Law(lambda k: mp.binomial(n, k) * p**k * q ** (n - k), count=n + 1)


def beta_binomial(concentration1, concentration0, total_count):
    a, b, n = concentration1, concentration0, total_count
    return Law(lambda k: mp.binomial(n, k) * mp.beta(a + k, b + n - k) / mp.beta(a, b), count=n + 1)


def ordered(noise_tails):
    def law(predictor, cutpoints):
        noise, cuts = Law(None, noise_tails), [-mp.inf, *cutpoints, mp.inf]
        return Law(
            lambda k: noise.mass(cuts[int(k)] - predictor, cuts[int(k) + 1] - predictor),
            count=len(cutpoints) + 1,
        )

    return law


def truncated(base, low, high):
    before = mp.ceil(low) - 1 if base.discrete else low
    total = base.mass(before, high)
    return Law(
        lambda x: base.density(x) / total,
        lambda x: lesser(base.mass(before, x) / total, base.mass(x, high) / total),
        base.discrete,
    )


def censored(base, low=None, high=None, left=0, right=0, upper=-INF):
    def score(x):
        if left or x == low:
            return base.anywhere(x)[0]
        if right or x == high:
            return base.anywhere(x - (base.discrete and not right))[1]
        return base.mass(x, upper) if upper > x else base.density(x)

    return Law(score, base.tails)


def inflated(base, gate=None, gate_logits=None):
    shut, passes = (
        (gate, 1 - gate) if gate_logits is None else map(sigmoid, (gate_logits, -gate_logits))
    )

    def density(x):
        own = base.density(x) if x != 0 or base.discrete else 0
        return shut * (x == 0) + passes * own

    def tails(x):
        lower, upper = base.anywhere(x)
        return lesser(shut * (x >= 0) + passes * lower, shut * (x < 0) + passes * upper)

    return Law(density, tails)


def hurdle(base, **gate):
    if not base.discrete:
        return inflated(base, **gate)
    rest = truncated(base, 1, mp.inf)
    return inflated(Law(lambda k: rest.density(k) * (k > 0), rest.tails, True), **gate)


def vector_normal(mean, precision):
    def density(x):
        d = mp.matrix(x) - mp.matrix(mean)
        return mp.sqrt(mp.det(precision / (2 * mp.pi))) * mp.exp(-(d.T * precision * d)[0] / 2)

    return Law(density)


def adjacency(nodes, edges):
    matrix = mp.zeros(nodes)
    for i, j in zip(edges["from"], edges["to"]):
        matrix[int(i), int(j)] = matrix[int(j), int(i)] = 1
    return mp.diag(matrix * mp.ones(nodes, 1)), matrix


def car(loc, correlation, conditional_precision, nodes, **edges):
    degrees, neighbours = adjacency(int(nodes), edges)
    return vector_normal(loc, conditional_precision * (degrees - correlation * neighbours))


def icar(scale, nodes, **edges):
    degrees, neighbours = adjacency(int(nodes), edges)

    def density(x):
        form = (mp.matrix(x).T * (degrees - neighbours) * mp.matrix(x))[0]
        return mp.exp(-form / (2 * scale**2)) / (scale * mp.sqrt(2 * mp.pi)) ** (nodes - 1)

    return Law(density)


def zero_sum(scale):
    return Law(
        lambda x: mp.fprod(mp.npdf(each, 0, scale) for each in x) / mp.npdf(0, 0, scale),
    )


def matrix_normal(loc, scale_tril_row, scale_tril_column):
    u, v = (m * m.T for m in map(mp.matrix, (scale_tril_row, scale_tril_column)))
    cells = [(i, j) for i in range(u.rows) for j in range(v.rows)]
    whole = mp.matrix([[u[i, k] * v[j, m] for k, m in cells] for i, j in cells])
    flat = vector_normal([loc[i][j] for i, j in cells], whole**-1)
    return Law(lambda x: flat.density([x[i][j] for i, j in cells]))


def lkj(dim, concentration):
    """Lewandowski, Kurowicka and Joe (2009), equation 16."""
    normaliser = mp.mpf(1)
    for k in range(1, int(dim)):
        shape = concentration + (dim - k - 1) / 2
        normaliser *= (2 ** (2 * concentration - 2 + dim - k) * mp.beta(shape, shape)) ** (dim - k)
    return Law(lambda x: mp.det(mp.matrix(x)) ** (concentration - 1) / normaliser)


LAWS = {
    "Bernoulli": lambda logits: binomial(1, logits),
    "Beta": beta,
    "BetaBinomial": beta_binomial,
    "BetaProportion": lambda mean, concentration: beta(
        mean * concentration, (1 - mean) * concentration
    ),
    "Binomial": binomial,
    "CAR": car,
    "Categorical": lambda probs: Law(lambda k: probs[int(k)] / sum(probs), count=len(probs)),
    "Gamma": gamma,
    "GammaPoisson": lambda concentration, rate: negative_binomial(concentration, -mp.log(rate)),
    "GeneralizedExtremeValue": extreme_value,
    "GeneralizedPareto": pareto,
    "Geometric": lambda logits: negative_binomial(mp.mpf(1), -logits),
    "ICAR": icar,
    "LKJ": lkj,
    "LogLogistic": log_logistic,
    "MatrixNormal": matrix_normal,
    "MultivariateNormal": lambda loc, precision_matrix: vector_normal(
        loc, mp.matrix(precision_matrix)
    ),
    "NegativeBinomial": negative_binomial,
    "NegativeBinomial2": lambda mean, concentration: negative_binomial(
        concentration, mp.log(mean / concentration)
    ),
    "Normal": normal,
    "OrderedLogistic": ordered(lambda z: (sigmoid(z), sigmoid(-z))),
    "OrderedProbit": ordered(normal_tails),
    "Poisson": poisson,
    "SkewNormal": skew_normal,
    "StudentT": student,
    "VonMises": von_mises,
    "Weibull": weibull,
    "ZeroInflatedPoisson": lambda rate, gate: inflated(poisson(rate), gate),
    "ZeroSumNormal": zero_sum,
}
WRAPPERS = {
    "Censored": censored,
    "Hurdle": hurdle,
    "Truncated": truncated,
    "ZeroInflated": inflated,
}

ALL, TAILS, SCORE = (
    ("log_prob", "log_cdf", "log_survival"),
    ("log_cdf", "log_survival"),
    ("log_prob",),
)
CUTS, FROM, TO = [-1.5, 0.2, 0.3], [0, 1, 2, 0], [1, 2, 3, 2]
# The families, the methods, the columns, and the rows. No derivative is taken by a column whose
# name
# ends in a star. A wrapper's columns follow a bar.
# fmt: off
TABLES = [
    ("StudentT", TAILS, "df loc scale value", [
        (3, 0, 1, 0), (3, 1, 2, 1 + 1e-10), (3, 0, 1, 1e-7), (0.3, 0, 1, -1e100), (1, 0, 1, 1e200),
        (7.5, 1, 2, -3), (7.5, 1, 2, 40), (300, 0, 1, -80), (1e4, 0, 1, 2.5), (2, 0, 1e-3, 0.7)]),
    ("Beta", TAILS, "concentration1 concentration0 value", [
        (2, 3, 0.4), (0.01, 0.02, 0.5), (40, 2, 1e-30), (2, 40, 1 - 2**-40), (0.5, 0.5, 1e-300),
        (900, 1200, 0.42), (900, 1200, 0.9), (1, 1, 0.25)]),
    ("BetaProportion", ALL, "mean concentration value", [
        (0.3, 5, 0.2), (1e-4, 50, 0.3), (0.999, 2000, 0.5), (0.5, 0.1, 1e-200),
        (0.7, 3, 1 - 2**-50)]),
    ("VonMises", TAILS, "loc concentration value", [
        (0, 1, 0), (0.5, 2, 0.5), (0, 1, -3), (2.5, 4, -2), (-9, 0.01, 1), (0, 60, -2),
        (1, 900, 1.05),
        (0.3, 200, 3), (3, 50, -3)]),
    ("SkewNormal", ALL, "loc scale skewness value", [
        (0, 1, 0, 0), (1, 2, 3, 1), (1, 2, 3, -4), (1, 2, 3, 30), (0, 1, -3, 0.01),
        (0, 1, -0.5, -45),
        (0, 1, 200, -0.02), (0, 1, 200, 0.001), (0, 1, 1e-3, -7), (0, 1, -8, 6)]),
    ("LogLogistic", ALL, "scale concentration value", [
        (2, 3, 2), (2, 3, 1e-100), (2, 0.2, 1e200), (1e-3, 40, 1.1e-3), (5, 1, 0.3)]),
    ("GeneralizedExtremeValue", ALL, "loc scale concentration value", [
        (0, 1, 0, 0.5), (0, 1, 0, 800), (0, 1, 1e-9, -3), (0, 1, 1e-3, 1.99), (0, 1, 1e-3, 2.01),
        (1, 2, 0.4, 1e80), (1, 2, 0.5, -2.75), (1, 2, -0.25, 8.96875), (1, 2, -1.5, -30)]),
    ("GeneralizedPareto", ALL, "loc scale concentration value", [
        (0, 1, 0, 3), (0, 1, 0, 900), (0, 1, -1e-8, 2), (1e-30, 2, 0.3, 3e-30), (1, 2, 2, 1e150),
        (1, 2, -0.25, 8.96875), (0, 1, -1, 0.5)]),
    ("Poisson", TAILS, "rate value*", [
        (3, 0), (3, 2.5), (3, 300), (2000, 10), (1e-20, 1), (500, 500)]),
    ("Poisson", ALL, "log_rate value*", [
        (0.5, 3), (-900, 0), (-900, 2), (-37, 1), (9, 8000), (9, 0)]),
    ("Bernoulli", TAILS, "logits value*", [(0.3, 0), (-800, 0.5), (60, 0)]),
    ("Binomial", TAILS, "total_count* logits value*", [
        (10, 0.3, 4), (10, -900, 3), (10, 45, 9), (900, 0, 5), (900, 1, 660), (1, 0.2, 0)]),
    ("BetaBinomial", TAILS, "concentration1 concentration0 total_count* value*", [
        (2, 3, 10, 4), (0.1, 80, 40, 39), (200, 1, 30, 0), (1, 1, 1, 0)]),
    ("Geometric", TAILS, "logits value*", [(0, 0), (-50, 3), (3, 900), (-4, 60)]),
    ("NegativeBinomial", TAILS, "total_count logits value*", [
        (2.5, 0.3, 4), (0.01, 5, 0), (300, 2, 10), (2, -60, 30), (4, 1, 5000)]),
    ("GammaPoisson", TAILS, "concentration rate value*", [
        (2, 0.5, 3), (0.2, 1e-8, 100), (50, 40, 90)]),
    ("NegativeBinomial2", ALL, "mean concentration value*", [
        (4, 2, 3), (4, 2, 0), (1e-9, 0.5, 2), (3000, 0.1, 1), (20, 900, 200), (1e4, 30, 12000)]),
    ("ZeroInflatedPoisson", TAILS, "rate gate value*", [
        (3, 0.2, 0), (3, 0.2, 90), (900, 1e-30, 2)]),
    ("Categorical", TAILS, "probs value*", [
        ([1, 2, 3], 0), ([1, 2, 1e-40], 1), ([1e-200, 1, 1], 0)]),
    ("OrderedLogistic", TAILS, "predictor cutpoints value*", [
        (0.1, CUTS, 1), (900, CUTS, 2), (-50, CUTS, 0)]),
    ("OrderedProbit", ALL, "predictor cutpoints value*", [
        (0.1, CUTS, 0), (0.1, CUTS, 1), (0.1, CUTS, 2), (45, CUTS, 1), (-45, CUTS, 2),
        (12, CUTS, 0)]),
    ("OrderedProbit", SCORE, "predictor cutpoints value*", [(0.1, CUTS, 3), (-45, CUTS, 3)]),
    ("Truncated Normal", ALL, "loc scale value | low high", [
        (0, 1, 0.3, -1, 2), (0, 1, 50.01, 50, INF), (0, 1, -60.5, -61, -60), (1, 3, 0, -INF, 0.5),
        (0, 1, 2, -INF, INF)]),
    ("Truncated Gamma", ALL, "concentration rate value | low high", [
        (2, 1, 3, 1, 5), (2, 1, 901, 900, INF), (30, 1, 1e-4, -1, 2e-4), (0.3, 2, 0.1, 0.01, INF)]),
    ("Truncated StudentT", ALL, "df loc scale value | low high", [
        (3, 0, 1, 1, 0, INF), (4, 1, 2, 2e9, 1e9, 3e9)]),
    ("Truncated Poisson", ALL, "rate value* | low* high*", [
        (3, 1, 1, INF), (1e-12, 2, 1, INF), (3, 4, 1.5, 6.5), (2, 300, 300, 310), (900, 2, 0, 3)]),
    ("Censored Weibull", SCORE, "scale concentration value | left* right* upper", [
        (2, 1.5, 3, 0, 0, 3), (2, 1.5, 300, 0, 1, 0), (2, 1.5, 1e-100, 1, 0, 0),
        (2, 1.5, 1, 0, 0, 4),
        (2, 1.5, 300, 0, 0, 301), (2, 1.5, 0, 0, 0, 1e-9), (2, 1.5, 5, 0, 0, INF)]),
    ("Censored Normal", SCORE, "loc scale value* | low* high*", [
        (0, 1, 0.3, -1, 2), (0, 1, -1, -1, 2), (0, 1, 2, -INF, 2), (60, 1, 0, 0, INF),
        (-60, 1, 1, 0, 1)]),
    ("Censored Poisson", SCORE, "rate value* | low* high*", [
        (3, 1, 1, 5), (3, 3, 1, 5), (3, 5, 1, 5), (1, 200, 0, 200)]),
    ("Censored Poisson", SCORE, "rate value* | left* right* upper*", [
        (3, 1, 1, 0, 1), (3, 4, 0, 1, 4), (3, 1, 0, 0, 4)]),
    ("ZeroInflated NegativeBinomial2", ALL, "mean concentration value* | gate", [
        (4, 2, 0, 0.3), (4, 2, 5, 0.3), (4, 2, 0, 0), (900, 800, 0, 1e-200), (4, 2, 900, 0.999)]),
    ("ZeroInflated Normal", ALL, "loc scale value* | gate_logits", [
        (1, 2, 0, 0.3), (1, 2, -70, 3), (1, 2, 4, -50)]),
    ("Hurdle Poisson", ALL, "rate value* | gate_logits", [
        (3, 0, 0.3), (3, 1, -2), (1e-15, 2, 0), (700, 1, 40), (2, 200, -1)]),
    ("Hurdle Gamma", ALL, "concentration rate value* | gate", [
        (0.5, 2, 0, 0.3), (0.5, 2, 1e-30, 1e-9), (3, 2, 500, 0.7)]),
]
# These have one row, which is no batch.
SINGLES = [
    ("ZeroSumNormal", "scale value", (0.7, [1, -3, 0.5, 1.5])),
    ("ZeroSumNormal", "scale value", (1e-3, [40, -40])),
    ("LKJ", "dim* concentration value*", (3, 2.5, [[1, 0.3, -0.2], [0.3, 1, 0.5], [-0.2, 0.5, 1]])),
    ("LKJ", "dim* concentration value*", (2, 0.1, [[1, 0.9990234375], [0.9990234375, 1]])),
    ("MultivariateNormal", "loc precision_matrix value", ([1, 2], [[2, -0.9], [-0.9, 1]],
        [0.3, -40])),
    ("MatrixNormal", "loc scale_tril_row* scale_tril_column* value",
        ([[1, 0, 2], [0, 1, -1]], [[2, 0], [0.5, 0.1]], [[1, 0, 0], [0.3, 2, 0], [-1, 0.2, 0.5]],
        [[0.3, 9, 1], [-2, 0, 4]])),
    ("CAR", "loc correlation conditional_precision nodes* from* to* value",
        ([0, 1, 0, 2], 0.6, 2.5, 4, FROM, TO, [0.3, -1, 2, 0.5])),
    ("CAR", "loc correlation conditional_precision nodes* from* to* value",
        ([0, 0, 0, 0], 0.999, 1e-6, 4, FROM, TO, [300, 310, 290, 0])),
    ("ICAR", "scale nodes* from* to* value", (0.4, 4, FROM, TO, [1, -3, 0.5, 1.5])),
]
# fmt: on


def mapped(function, x):
    return [mapped(function, each) for each in x] if isinstance(x, list) else function(x)


def stored(x):
    return float(x) if mp.isfinite(x) else str(float(x))


def slopes(function, x):
    """Central differences, by each element of nested lists."""
    if isinstance(x, list):
        return [
            slopes(lambda y, i=i: function([*x[:i], y, *x[i + 1 :]]), each)
            for i, each in enumerate(x)
        ]
    if mp.isinf(x):
        return 0.0
    step = mp.mpf("1e-22") * (abs(x) or mp.mpf("1e-3"))
    slope = (function(x + step) - function(x - step)) / (2 * step)
    return stored(slope) if abs(slope) < 1e300 else None


def make_case(families, method, columns, rows):
    *wrapper, family = families.split()
    inner, _, outer = columns.partition("|")
    own = [name.rstrip("*") for name in outer.split()]
    columns = (inner + outer).split()
    names = [name.rstrip("*") for name in columns]

    def score(row):
        row = dict(row)
        x = row.pop("value")
        law = LAWS[family](**{name: row[name] for name in row if name not in own})
        if wrapper:
            law = WRAPPERS[wrapper[0]](law, **{name: row[name] for name in own})
        if method == "log_prob":
            return mp.log(law.density(x))
        tails = law.anywhere(x)[:: 1 if method == "log_cdf" else -1]
        return mp.log(tails[0]) if tails[0] < tails[1] else mp.log1p(-tails[1])

    def gradient(row, name):
        # An exact value turns into an interval, or out of the support, if either end moves.
        if (
            wrapper == ["Censored"]
            and name in ("value", "upper")
            and row["value"] in (0, row["upper"])
        ):
            return None
        return slopes(lambda x: score(row | {name: x}), row[name])

    table = [dict(zip(names, mapped(mp.mpf, list(row)))) for row in rows]
    wrt = [name for name in columns if not name.endswith("*")]
    params = {name: [mapped(stored, row[name]) for row in table] for name in names}
    case = {
        "id": "/".join([*wrapper, family, names[0], *own[:1], method]),
        "distribution": family,
        "method": method,
        "value": params.pop("value"),
        "params": params,
        "wrt": wrt,
        "expect": {
            method: [stored(score(row)) for row in table],
            "grad": {name: [gradient(row, name) for row in table] for name in wrt},
        },
    }
    if wrapper == ["Truncated"]:
        # Far out, a result is the difference of two logarithms near 1,000, and so is a slope.
        case["tolerance"] = {method: {"abs": 1e-12}} | {
            f"grad.{name}": {"abs": 1e-10} for name in wrt
        }
    return case | ({"wrapper": {"name": wrapper[0], "params": own}} if wrapper else {})


def make_single(number, family, columns, row):
    case = make_case(family, "log_prob", columns, [row])
    expect = case["expect"]
    for part in (case["params"], expect["grad"]):
        part.update({name: x[0] for name, x in part.items()})
    case["params"].update(
        {name: int(x) for name, x in case["params"].items() if name in ("dim", "nodes")}
    )
    expect["log_prob"] = expect["log_prob"][0]
    return case | {
        "id": f"{family}/{number}",
        "value": case["value"][0],
        "symmetric": ["precision_matrix"],
    }


def main():
    cases = [
        make_case(families, method, columns, rows)
        for families, methods, columns, rows in TABLES
        for method in methods
    ]
    cases += [make_single(number, *single) for number, single in enumerate(SINGLES)]
    path = Path(__file__).parent / "distributions" / "tails.jsonl"
    path.write_text("".join(json.dumps(case) + "\n" for case in cases))


if __name__ == "__main__":
    main()
