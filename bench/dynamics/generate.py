#!/usr/bin/env python3
"""Write the data and the answers of the group `kinetics`, with SciPy's DOP853 and complex steps."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp

Sites = dict[str, Any]
# From the constrained sites and the times: the means of the data, and the log prior.
Model = Callable[[Sites, Any], tuple[Any, Any]]


def normal(x: Any, loc: Any, scale: Any) -> Any:
    return np.sum(-0.5 * ((x - loc) / scale) ** 2 - np.log(scale) - 0.5 * np.log(2 * np.pi))


def half_normal(x: Any, scale: float) -> Any:
    return normal(x, 0, scale) + np.size(x) * np.log(2)


def solve(slope: Callable[[Any], Any], initial: list[Any], times: Any) -> Any:
    start = np.array(np.broadcast_arrays(*initial), complex)

    def flat(_: float, x: Any) -> Any:
        return np.ravel(slope(x.reshape(start.shape)))

    path = solve_ivp(flat, (0, times[-1]), start.ravel(), "DOP853", times, rtol=1e-12, atol=1e-14)
    return np.moveaxis(path.y.reshape(*start.shape, -1), -1, 1)


def hierarchy(sites: Sites, typical: list[float]) -> tuple[Any, Any]:
    prior = normal(sites["mu"], np.log(typical), 0.5) + half_normal(sites["omega"], 0.5)
    return np.exp(sites["mu"] + sites["omega"] * sites["z"]).T, prior + normal(sites["z"], 0, 1)


def clotting(sites: Sites, times: Any) -> tuple[Any, Any]:
    (ka, ke, c50, kout), prior = hierarchy(sites, [1, 0.03, 1.2, 0.05])

    def slope(x: Any) -> Any:
        return [-ka * x[0], ka * x[0] - ke * x[1], kout * (c50 / (c50 + x[1]) - x[2])]

    return solve(slope, [12 + 0 * ka, 0, 1], times)[2], prior


def viral_load(sites: Sites, times: Any) -> tuple[Any, Any]:
    (beta, delta, clear), prior = hierarchy(sites, [15, 1, 5])

    def slope(x: Any) -> Any:
        infections = beta * x[0] * x[2]
        return [-infections, infections - delta * x[1], clear * (x[1] - x[2])]

    return np.log(solve(slope, [1 + 0 * beta, 0, 1e-5], times)[2]), prior


def neuron(sites: Sites, times: Any) -> tuple[Any, Any]:
    a, b, c, v, r = sites["theta"]

    def slope(x: Any) -> Any:
        return [c * (x[0] - x[0] ** 3 / 3 + x[1]), (a - x[0] - b * x[1]) / c]

    return solve(slope, [v, r], times)[0], normal(sites["theta"], np.array([0, 0, 3, 0, 0]), 1)


def write(model: Model, truth: Sites, times: Any, random: np.random.Generator) -> None:
    def constrain(free: Sites) -> Sites:
        return {k: np.exp(v) if k in ("omega", "sigma") else v for k, v in free.items()}

    def jacobian(free: Sites) -> Any:
        return np.sum(free.get("omega", 0)) + free["sigma"]

    def density(free: Sites) -> Any:
        sites = constrain(free)
        mean, prior = model(sites, times)
        noise = sites["sigma"]
        return prior + half_normal(noise, 0.5) + normal(y, mean, noise) + jacobian(free)

    def slope(free: Sites, name: str) -> Any:
        shape = np.shape(free[name])
        steps = 1e-30j * np.eye(np.size(free[name])).reshape(-1, *shape or (1,))
        moved = (free | {name: free[name] + step.reshape(shape)} for step in steps)
        return np.reshape([density(point).imag * 1e30 for point in moved], shape).tolist()

    def plain(sites: Sites) -> Sites:
        return {name: np.asarray(value).tolist() for name, value in sites.items()}

    y = np.round(random.normal(model(constrain(truth), times)[0].real, np.exp(truth["sigma"])), 4)
    points = []
    for _ in range(2):
        free = {k: np.round(random.normal(v, 0.005), 3) for k, v in truth.items()}
        points.append(
            {
                "unconstrained": plain(free),
                "constrained": plain(constrain(free)),
                "log_density": density(free).real,
                "log_jacobian": jacobian(free),
                "gradient": {name: slope(free, name) for name in free},
            }
        )
    data = plain({"T": len(times), "S": len(truth.get("z", [0])), "time": times, "y": y})
    for suffix, content in ((".json", data), (".answers.json", {"points": points})):
        path = Path(__file__).parent / (model.__name__ + suffix)
        path.write_text(json.dumps(content, separators=(",", ":")))


def main() -> None:
    random = np.random.default_rng(1)

    def population(typical: list[float], subjects: int, noise: float) -> Sites:
        return {
            "mu": np.log(typical),
            "omega": np.full(len(typical), np.log(0.25)),
            "sigma": np.log(noise),
            "z": random.normal(size=(subjects, len(typical))),
        }

    hours = np.array([6.0, 12, 24, 36, 48, 72, 96, 120, 144])
    write(clotting, population([1, 0.03, 1.2, 0.05], 32, 0.04), hours, random)
    write(viral_load, population([15, 1, 5], 20, 0.3), np.arange(1.0, 11), random)
    cell = {"theta": np.array([0.2, 0.2, 3, -1, 1]), "sigma": np.log(0.3)}
    write(neuron, cell, np.arange(1, 101) / 5, random)


if __name__ == "__main__":
    main()
