"""The driver protocol for nutpie, which samples the same programs as Stan."""

from __future__ import annotations

import os
import time
from pathlib import Path

import nutpie
from nutpie.compile_stan import CompiledStanModel
from nutpie.sample import _arrow_to_arviz

from protocol import CHAINS, DRAWS, WARMUP, Json, read_json, serve
from stan_build import build_model, source_of


def with_sizes(data: Json) -> Json:
    """Stan needs the numbers of rows and columns, which the other engines read off the arrays."""
    sizes = {"N": len(data["y"])} if "y" in data else {}
    return sizes | ({"K": len(data["X"][0])} if "X" in data else {}) | data


def sample(name: str, data: Path, seed: int) -> Json:
    path, compile_seconds = build_model(name, "library")
    # What nutpie.compile_stan_model returns, but for a library that is built already.
    library = nutpie._lib.StanLibrary(str(path))
    code = source_of(name).read_text()
    model = CompiledStanModel(
        code=code, library=library, dims={}, _coords={}, model=None, data=None
    )
    model = model.with_data(**with_sizes(read_json(data)))

    # The raw trace keeps its conversion in Python out of the time.
    start = time.perf_counter()
    raw = nutpie.sample(
        model,
        chains=CHAINS,
        tune=WARMUP,
        draws=DRAWS,
        seed=seed,
        cores=1,
        adaptation=os.environ.get("NUTPIE_ADAPTATION", "diag"),
        progress_bar=False,
        return_raw_trace=True,
    )
    seconds = time.perf_counter() - start

    trace = _arrow_to_arviz(*raw.get_arrow_trace(), save_warmup=True)
    phases = (trace.warmup_sample_stats, trace.sample_stats)
    return {
        "seconds": compile_seconds + seconds,
        "sampling_seconds": seconds,
        "gradients": sum(int(phase["n_steps"].sum()) for phase in phases),
        "divergences": int(trace.sample_stats["diverging"].sum()),
        "draws": {site: draws.values.tolist() for site, draws in trace.posterior.data_vars.items()},
    }


if __name__ == "__main__":
    serve(sample=sample)
