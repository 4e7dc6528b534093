"""The driver protocol for Stan."""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from protocol import CHAINS, DRAWS, WARMUP, Json, serve, write_json
from stan_build import build_model


def shared_gradient(sites: list[str], point: Json, result: Json) -> Json:
    """The gradient of each site that Stan unconstrains as Pyro does (all but simplexes)."""
    gradients, start = {}, 0
    for site in sites:
        expected = np.array(point["unconstrained"][site])
        span = slice(start, start + expected.size)
        start = span.stop
        for order in "CF":
            free = np.reshape(result["unconstrained"][span], expected.shape, order)
            if np.allclose(free, expected):
                gradients[site] = np.reshape(
                    result["gradient"][span], expected.shape, order
                ).tolist()
                break
    return gradients


def gradient(model: str, data: Path, points: list[Json], seconds: float) -> Json:
    program, compile_seconds = build_model(model, "gradient")
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder) / f"{index}.json" for index in range(len(points))]
        for file, point in zip(files, points):
            write_json(file, point["constrained"])
        output = json.loads(subprocess.check_output([program, str(seconds), data, *files]))
    return {
        "compile_seconds": compile_seconds,
        "ns_per_gradient": output["ns_per_gradient"],
        "points": [
            {
                "log_density": result["log_density"],
                "constrained_log_density": result["constrained_log_density"],
                "gradient": shared_gradient(output["sites"], point, result),
            }
            for point, result in zip(points, output["points"])
        ],
    }


def run_chain(
    program: Path, data: Path, seed: int, chain: int
) -> tuple[list[str], np.ndarray, float]:
    """The column names, one row per iteration (warm-up included) and CmdStan's own seconds."""
    with tempfile.NamedTemporaryFile("r", suffix=".csv") as file:
        subprocess.run(
            [
                program,
                f"id={chain + 1}",
                "sample",
                f"num_warmup={WARMUP}",
                f"num_samples={DRAWS}",
                "save_warmup=true",
                "data",
                f"file={data}",
                "random",
                f"seed={seed}",
                "output",
                f"file={file.name}",
                "refresh=0",
            ],
            check=True,
            capture_output=True,
        )
        text = file.read()
    header, *rows = (line for line in text.splitlines() if line and not line.startswith("#"))
    seconds = float(re.findall(r"(\S+) seconds \(Total\)", text)[0])
    return header.split(","), np.loadtxt(rows, delimiter=","), seconds


def sample(model: str, data: Path, seed: int) -> Json:
    program, compile_seconds = build_model(model, "sample")
    headers, tables, seconds = zip(*(run_chain(program, data, seed, c) for c in range(CHAINS)))
    columns = dict(zip(headers[0], np.moveaxis(np.stack(tables), -1, 0)))

    draws = {}
    for name, column in reversed(columns.items()):  # a site's last column gives its shape
        site, *index = name.split(".")
        if not site.endswith("__"):
            if site not in draws:
                draws[site] = np.empty((CHAINS, DRAWS, *map(int, index)))
            draws[site][(..., *(int(i) - 1 for i in index))] = column[:, WARMUP:]
    return {
        "seconds": compile_seconds + sum(seconds),
        "sampling_seconds": sum(seconds),
        "gradients": int(columns["n_leapfrog__"].sum()),
        "divergences": int(columns["divergent__"][:, WARMUP:].sum()),
        "draws": {site: values.tolist() for site, values in draws.items()},
    }


if __name__ == "__main__":
    serve(gradient, sample)
