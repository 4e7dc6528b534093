"""Summarises a sampler's output as one JSON object: diagnostics.py OUT.json"""

from __future__ import annotations

import json
import sys

import numpy as np
from arviz_stats.base import array_stats

from protocol import Json, read_json

AXES = {"chain_axis": 0, "draw_axis": 1}


def summarise(draws: Json) -> Json:
    posterior = {}
    ess: list[float] = []
    rhat: list[float] = []
    for site, values in draws.items():
        values = np.array(values, dtype=float)
        sd = values.std((0, 1), ddof=1)
        flat = values.reshape(*values.shape[:2], -1)
        varying = np.ptp(flat, axis=(0, 1)) != 0  # a Cholesky factor has constant entries
        mcse = np.zeros(sd.size)
        mcse[varying] = array_stats.mcse(flat[..., varying], **AXES, method="mean")
        ess.extend(array_stats.ess(flat[..., varying], **AXES, method="bulk"))
        rhat.extend(array_stats.rhat(flat[..., varying], **AXES))
        posterior[site] = {
            "mean": values.mean((0, 1)).tolist(),
            "sd": sd.tolist(),
            "mcse": mcse.reshape(sd.shape).tolist(),
        }
    return {"min_ess": float(np.min(ess)), "max_rhat": float(np.max(rhat)), "posterior": posterior}


if __name__ == "__main__":
    run = read_json(sys.argv[1])
    draws = run.pop("draws")
    shapes = {np.shape(values)[:2] for values in draws.values()}
    print(json.dumps(run | summarise(draws) | {"shapes": sorted(shapes)}))
