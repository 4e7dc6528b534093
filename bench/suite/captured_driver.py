"""The driver protocol for the Pyro models, as pplc.pyro runs them.

A gradient's time includes Python's, and that of sampling includes the capture and its check.
"""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any

import pyro
import torch

import pplc.pyro
import pyro_models
from protocol import CHAINS, DRAWS, WARMUP, Json, ns_per_gradient, read_json, serve

os.environ["PPL_CACHE_DIR"] = "off"
torch.set_default_dtype(torch.float64)
torch.set_num_threads(1)


def as_tensors(fields: Json) -> dict[str, Any]:
    return {key: torch.tensor(x) if isinstance(x, list) else x for key, x in fields.items()}


def gradient(model: str, data: Path, points: list[Json], seconds: float) -> Json:
    arguments = as_tensors(read_json(data))
    inputs = [{site: torch.tensor(x) for site, x in p["unconstrained"].items()} for p in points]
    start = time.perf_counter()
    compiled = pplc.pyro.compile(getattr(pyro_models, model), **arguments)
    compile_seconds = time.perf_counter() - start
    if compiled.fallback:
        raise SystemExit(f"not compiled, since {compiled.fallback}")

    def run_cycles(cycles: int) -> None:
        for point in inputs * cycles:
            compiled.log_density_and_gradient(point)

    return {
        "compile_seconds": compile_seconds,
        "ns_per_gradient": ns_per_gradient(run_cycles, len(inputs), seconds),
        "points": [
            {"log_density": value, "gradient": {site: x.tolist() for site, x in slopes.items()}}
            for value, slopes in map(compiled.log_density_and_gradient, inputs)
        ],
    }


def sample(model: str, data: Path, seed: int) -> Json:
    """The first of two runs pays for imports and for LLVM, as the peers' compilation does."""
    arguments, seconds = as_tensors(read_json(data)), []
    for _ in range(2):
        pyro.set_rng_seed(seed)
        start = time.perf_counter()
        kernel = pplc.pyro.NUTS(getattr(pyro_models, model))
        mcmc = pplc.pyro.MCMC(kernel, DRAWS, WARMUP, num_chains=CHAINS, disable_progbar=True)
        mcmc.run(**arguments)
        seconds.append(time.perf_counter() - start)
    return {
        "seconds": seconds[0],
        "sampling_seconds": seconds[1],
        "gradients": 0,
        "divergences": sum(map(len, mcmc.diagnostics()["divergences"].values())),
        "draws": {site: x.tolist() for site, x in mcmc.get_samples(group_by_chain=True).items()},
    }


if __name__ == "__main__":
    serve(gradient, sample)
