"""Whether an engine's answer is right."""

from __future__ import annotations

import math
from collections.abc import Iterator

from engines import Failure
from protocol import CHAINS, DRAWS, Json

OWN_TOLERANCE = 1e-11
PEER_TOLERANCE = 1e-8  # Stan's logistic GLM is off by 4e-9 on horseshoe.
SOLVER_TOLERANCE = 1e-4
MAX_STANDARD_ERRORS = 5.0
MAX_RHAT = 1.1


def flatten(value: Json) -> Iterator[float]:
    if isinstance(value, list):
        for item in value:
            yield from flatten(item)
    elif isinstance(value, (int, float)) and math.isfinite(value):
        yield value
    else:
        raise Failure(f"{value!r} is not a finite number")


def site_values(sites: Json, site: str, like: Json) -> list[float]:
    if site not in sites:
        raise Failure(f"site {site} is missing")
    values, size = list(flatten(sites[site])), len(list(flatten(like)))
    if len(values) != size:
        raise Failure(f"site {site} has {len(values)} values, not {size}")
    return values


def require(what: str, error: float, limit: float) -> float:
    if not error <= limit:
        raise Failure(f"{what} is {error:.3g}, over the limit of {limit:g}")
    return error


def density_error(points: list[Json], expected: list[Json]) -> float:
    return float(
        max(
            abs(next(flatten(got["log_density"])) / want["log_density"] - 1)
            for got, want in zip(points, expected)
        )
    )


def constrained_density_error(points: list[Json], expected: list[Json]) -> float:
    """The error up to one constant, for Stan, which has its own constants and bijections."""
    offsets = [
        got["constrained_log_density"] - (want["log_density"] - want["log_jacobian"])
        for got, want in zip(points, expected)
    ]
    return float(
        max(
            abs((offset - offsets[0]) / want["log_density"])
            for offset, want in zip(offsets, expected)
        )
    )


def gradient_error(got: Json, want: Json, every_site: bool) -> float:
    scale = max(abs(value) for value in flatten(list(want.values())))
    return max(
        (
            abs(a - b) / scale
            for site in want
            if every_site or site in got
            for a, b in zip(site_values(got, site, want[site]), flatten(want[site]))
        ),
        default=0,
    )


def check_points(
    is_peer: bool, points: list[Json], expected: list[Json], tolerance: float | None = None
) -> dict[str, float]:
    if len(points) != len(expected):
        raise Failure(f"{len(points)} points came back, not {len(expected)}")
    exact = not is_peer or "constrained_log_density" not in points[0]
    density = (density_error if exact else constrained_density_error)(points, expected)
    gradient = max(
        gradient_error(got["gradient"], want["gradient"], exact)
        for got, want in zip(points, expected)
    )
    limit = tolerance or (PEER_TOLERANCE if is_peer else OWN_TOLERANCE)
    return {
        "density_error": require("log density error", density, limit),
        "gradient_error": require("gradient error", gradient, limit),
    }


def worst_mean_error(posterior: Json, expected: Json) -> float:
    """The largest gap between posterior means, in standard errors of the difference."""
    means = {site: moments["mean"] for site, moments in posterior.items()}
    worst = 0.0
    for site, want in expected.items():
        columns = (
            site_values(means, site, want["mean"]),
            flatten(posterior[site]["mcse"]),
            flatten(want["mean"]),
            flatten(want["mcse"]),
        )
        for mean, mcse, want_mean, want_mcse in zip(*columns):
            worst = max(worst, abs(mean - want_mean) / (math.hypot(mcse, want_mcse) + 1e-12))
    return worst


def check_draws(summary: Json, expected: Json) -> None:
    if summary["shapes"] != [[CHAINS, DRAWS]]:
        raise Failure(f"the draws are not {CHAINS} chains of {DRAWS}")
    require("R-hat", summary["max_rhat"], MAX_RHAT)
    error = worst_mean_error(summary["posterior"], expected["posterior"])
    require("the error of a mean, in standard errors,", error, MAX_STANDARD_ERRORS)
