"""Fits the approximations behind the inline special functions. Needs mpmath.

Usage: python generate_coefficients.py | clang-format --assume-filename=Coefficients.h
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mpmath import mp, mpf  # type: ignore

Function = Callable[[mpf], mpf]

mp.dps = 120
GRID_SIZE = 160
ITERATIONS = 24
TABLE_SIZE = 16
STIRLING_START = 3
# The logarithm's table divides [0, 1] into this many steps.
UNIT_STEPS = TABLE_SIZE - 1


@dataclass
class Fit:
    """N(x) / D(x) with D(0) = 1, close to `function` on `grid` in units of `scale`."""

    name: str
    meaning: str
    function: Function
    grid: Sequence[mpf]
    numerator_size: int
    denominator_size: int = 1
    # By default the error is relative.
    scale: Function | None = None


def chebyshev_grid(low: mpf, high: mpf) -> list[mpf]:
    """Points that crowd towards the ends, where the error oscillates fastest, and omit them."""
    angles = (mp.pi * (i + 0.5) / GRID_SIZE for i in range(GRID_SIZE))
    return [low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles]


def evaluate(coefficients: Sequence[mpf], x: mpf) -> mpf:
    return mp.fsum(c * x**power for power, c in enumerate(coefficients))


def least_squares(rows: Sequence[Sequence[mpf]], targets: Sequence[mpf]) -> list[mpf]:
    columns = list(zip(*rows, strict=True))
    gram = mp.matrix([[mp.fdot(a, b) for b in columns] for a in columns])
    return list(mp.lu_solve(gram, [mp.fdot(column, targets) for column in columns]))


def solve(fit: Fit) -> tuple[list[float], list[float], float]:
    """The numerator, the denominator, and the largest error once they are rounded.

    Each step minimises a weighted sum of squares of N - f D. Dividing by the previous D makes that
    the true error, and Lawson's rule (multiply each weight by its error) leads to the minimax fit.
    """
    values = [fit.function(x) for x in fit.grid]
    scales = [fit.scale(x) for x in fit.grid] if fit.scale else values
    points = list(zip(fit.grid, values, scales, strict=True))

    def errors(top: Sequence[mpf], bottom: Sequence[mpf]) -> list[mpf]:
        return [abs((evaluate(top, x) / evaluate(bottom, x) - f) / s) for x, f, s in points]

    denominator = [mp.binomial(fit.denominator_size - 1, k) for k in range(fit.denominator_size)]
    weights = [mpf(1)] * len(points)
    for iteration in range(ITERATIONS):
        rows, targets = [], []
        for (x, f, scale), weight in zip(points, weights, strict=True):
            factor = mp.sqrt(weight) / (scale * evaluate(denominator, x))
            rows.append(
                [factor * x**k for k in range(fit.numerator_size)]
                + [-factor * f * x**k for k in range(1, fit.denominator_size)]
            )
            targets.append(factor * f)
        solution = least_squares(rows, targets)
        numerator = solution[: fit.numerator_size]
        denominator = [mpf(1), *solution[fit.numerator_size :]]
        # The first steps only settle the denominator.
        if iteration >= 3:
            weights = [w * e for w, e in zip(weights, errors(numerator, denominator), strict=True)]
            largest = max(weights)
            weights = [w / largest for w in weights]

    top, bottom = [float(c) for c in numerator], [float(c) for c in denominator]
    return top, bottom, float(max(errors(top, bottom)))


def of_root(function: Function) -> Function:
    return lambda z: function(mp.sqrt(z))


def of_inverse_root(function: Function) -> Function:
    return lambda z: function(1 / mp.sqrt(z))


def stirling_remainder(x: mpf) -> mpf:
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def exponential_fits() -> list[Fit]:
    def tail(r: mpf) -> mpf:
        return (mp.expm1(r) - r) / r**2

    meaning = "exp r = 1 + r + r² P(r)"
    wide, narrow = mp.ln2 / 2, mp.ln2 / (2 * TABLE_SIZE)
    return [
        Fit(
            "expTail",
            f"{meaning} for |r| ≤ log(2) / 2",
            tail,
            chebyshev_grid(-wide, wide),
            10,
            scale=lambda r: mp.expm1(r) / r**2,
        ),
        Fit(
            "expTailNearNode",
            f"{meaning} for |r| ≤ log(2) / {2 * TABLE_SIZE}",
            tail,
            chebyshev_grid(-narrow, narrow),
            5,
            scale=lambda r: 1 / r**2,
        ),
    ]


def logarithm_fits() -> list[Fit]:
    def atanh_fit(name: str, limit: int, size: int) -> Fit:
        return Fit(
            name,
            f"2 atanh s = 2s + s³ P(s²) for |s| ≤ 1/{limit}",
            of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3),
            chebyshev_grid(0, mpf(1) / limit**2),
            size,
            scale=lambda z: 2 / z,
        )

    radius = mpf(1) / (2 * UNIT_STEPS)
    return [
        atanh_fit("atanhTailOfMantissa", 5, 7),
        atanh_fit("atanhTailOfUnit", 3, 10),
        Fit(
            "atanhPreciseTail",
            "2 atanh s = 2s + 2s³/3 + s⁵ P(s²) for |s| ≤ 1/5",
            of_root(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5),
            chebyshev_grid(0, mpf(1) / 25),
            8,
            scale=lambda z: 2 / z**2,
        ),
        Fit(
            "logTailNearNode",
            f"log(1 + r) = r + r² P(r) for |r| ≤ 1/{2 * UNIT_STEPS}",
            lambda r: (mp.log1p(r) - r) / r**2,
            chebyshev_grid(-radius, radius),
            8,
            scale=lambda r: 1 / r,
        ),
    ]


def trigonometric_fits() -> list[Fit]:
    grid = chebyshev_grid(0, (mp.pi / 4) ** 2)
    return [
        Fit(
            "sinTail",
            "sin r = r + r³ P(r²) for |r| ≤ π/4",
            of_root(lambda r: (mp.sin(r) - r) / r**3),
            grid,
            6,
            scale=lambda z: 1 / z,
        ),
        Fit(
            "cosTail",
            "cos r = 1 + r² P(r²) for |r| ≤ π/4",
            of_root(lambda r: (mp.cos(r) - 1) / r**2),
            grid,
            7,
            scale=lambda z: 1 / z,
        ),
        Fit(
            "atanTail",
            "atan t = t + t³ P(t²) for |t| ≤ 1",
            of_root(lambda t: (mp.atan(t) - t) / t**3),
            chebyshev_grid(0, 1),
            20,
            scale=of_root(lambda t: mp.atan(t) / t**3),
        ),
    ]


def gamma_fits() -> list[Fit]:
    near = chebyshev_grid(0, STIRLING_START)
    far = chebyshev_grid(0, mpf(1) / STIRLING_START**2)
    return [
        Fit(
            "lgammaNear",
            f"log Γ(1 + x) = x (x - 1) R(x) for 0 ≤ x ≤ {STIRLING_START}",
            lambda x: mp.loggamma(1 + x) / (x * (x - 1)),
            near,
            8,
            9,
        ),
        Fit(
            "lgammaFar",
            f"log Γ(x) = (x - ½) log x - x + ½ log 2π + P(1/x²) / x for x ≥ {STIRLING_START}",
            of_inverse_root(lambda x: x * stirling_remainder(x)),
            far,
            9,
            scale=of_inverse_root(lambda x: x * mp.loggamma(x)),
        ),
        Fit(
            "digammaNear",
            f"ψ(1 + x) = x R(x) - γ for 0 ≤ x ≤ {STIRLING_START}",
            lambda x: (mp.digamma(1 + x) + mp.euler) / x,
            near,
            8,
            8,
        ),
        Fit(
            "digammaFar",
            f"ψ(x) = log x - 1/(2x) + P(1/x²) / x² for x ≥ {STIRLING_START}",
            of_inverse_root(lambda x: x**2 * (mp.digamma(x) - mp.log(x) + 0.5 / x)),
            far,
            10,
            scale=of_inverse_root(lambda x: x**2 * mp.digamma(x)),
        ),
    ]


def normal_fits() -> list[Fit]:
    return [
        Fit(
            "erfNear",
            "erf x = x P(x²) for |x| ≤ 1",
            of_root(lambda x: mp.erf(x) / x),
            chebyshev_grid(0, 1),
            12,
        ),
        Fit(
            "scaledNormalTail",
            "Φ(-x) = exp(-x²/2) R(x) for x ≥ 0",
            lambda x: mp.ncdf(-x) * mp.exp(x**2 / 2),
            [4 * u / (1 - u) for u in chebyshev_grid(0, 1)],
            11,
            12,
        ),
    ]


def print_array(name: str, values: Sequence[mpf]) -> None:
    listed = ", ".join(repr(float(value)) for value in values)
    print(f"inline constexpr std::array<double, {len(values)}> {name} = {{{listed}}};")


def print_fit(fit: Fit) -> None:
    numerator, denominator, error = solve(fit)
    print(f"\n/// {fit.meaning}. Error {error:.1e}.")
    if fit.denominator_size == 1:
        print_array(fit.name, numerator)
    else:
        print_array(f"{fit.name}Numerator", numerator)
        print_array(f"{fit.name}Denominator", denominator)


def print_parts(name: str, meaning: str, value: mpf, widths: Sequence[int]) -> None:
    """Prints `value` as a sum of numbers with the given counts of significant bits."""
    parts = []
    for width in widths:
        with mp.workprec(width):
            parts.append(+value)
        value -= parts[-1]
    print(f"\n/// {meaning}.")
    print_array(name, parts)


def print_tables() -> None:
    print(f"\n/// 2^(j/{TABLE_SIZE}).")
    print_array("rootsOfTwo", [2 ** (mpf(j) / TABLE_SIZE) for j in range(TABLE_SIZE)])
    inverses = [float(mpf(UNIT_STEPS) / (UNIT_STEPS + j)) for j in range(TABLE_SIZE)]
    print(f"\n/// c = 1 / (1 + j/{UNIT_STEPS}) rounded, and -log c.")
    print_array("nodeInverses", inverses)
    print_array("nodeLogarithms", [-mp.log(c) for c in inverses])


def main() -> None:
    print("""#pragma once

// Written by generate_coefficients.py; edit that instead. P is a polynomial and R a ratio of two,
// with the constant term first. Errors are relative, and assume exact arithmetic.

#include <array>

namespace ppl::codegen::math::coefficients {""")
    print(f"\ninline constexpr double stirlingStart = {STIRLING_START};")
    print("\n/// ½ log 2π - ½.")
    print(f"inline constexpr double stirlingOffset = {float((mp.log(2 * mp.pi) - 1) / 2)!r};")
    print_parts("ln2Parts", "log 2; the first part times any exponent is exact", mp.ln2, [38, 53])
    print_parts("halfPiParts", "π/2", mp.pi / 2, [53, 53, 53])
    print_parts("twoThirdsParts", "2/3", mpf(2) / 3, [53, 53])
    print_tables()
    for family in (exponential_fits, logarithm_fits, trigonometric_fits, gamma_fits, normal_fits):
        for fit in family():
            print_fit(fit)
    print("\n} // namespace ppl::codegen::math::coefficients")


if __name__ == "__main__":
    main()
