"""Locations, and the command line of every engine's driver. See docs/internals/benchmarks.md."""

from __future__ import annotations

import hashlib
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = Any

SUITE = Path(__file__).resolve().parent
CACHE_HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PEERS = Path(os.environ.get("PPLC_PEERS") or CACHE_HOME / "pplc-peers").resolve()
RIVALS = Path(os.environ.get("PPLC_RIVALS") or CACHE_HOME / "pplc-rivals").resolve()
CACHE = Path(os.environ.get("PPLC_BENCH_CACHE") or CACHE_HOME / "pplc-bench").resolve()

# What --avx2 adds to the environment. The peers' drivers follow pplc's own switch.
AVX2_ENVIRONMENT = {"PPL_AVX512": "off"}

CHAINS, WARMUP, DRAWS = 4, 1000, 1000


def is_held_to_avx2() -> bool:
    return AVX2_ENVIRONMENT.items() <= os.environ.items()


def read_json(path: Path | str) -> Json:
    return json.loads(Path(path).read_text())


def write_json(path: Path | str, value: Json) -> None:
    Path(path).write_text(json.dumps(value, separators=(",", ":")) + "\n")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def ns_per_gradient(run_cycles: Callable[[int], object], points: int, seconds: float) -> float:
    """The fastest batch's mean; `run_cycles(n)` evaluates every point n times."""
    cycles, best = 1, float("inf")
    deadline = time.perf_counter() + seconds
    while True:
        start = time.perf_counter()
        run_cycles(cycles)
        end = time.perf_counter()
        if end - start < seconds / 20:
            cycles *= 2
            continue
        best = min(best, (end - start) / (cycles * points))
        if end >= deadline:
            return best * 1e9


def serve(
    gradient: Callable[[str, Path, list[Json], float], Json] | None = None,
    sample: Callable[[str, Path, int], Json] | None = None,
) -> None:
    """Runs a driver's command line."""
    mode, *words = sys.argv[1:] or [""]
    if gradient and mode == "gradient" and len(words) == 4:
        model, data, points, seconds = words
        print(json.dumps(gradient(model, Path(data), read_json(points)["points"], float(seconds))))
    elif sample and mode == "sample" and len(words) == 4:
        model, data, seed, out = words
        write_json(out, sample(model, Path(data), int(seed)))
    else:
        forms = ["gradient MODEL DATA.json POINTS.json SECONDS"] if gradient else []
        forms += ["sample MODEL DATA.json SEED OUT.json"] if sample else []
        sys.exit("usage: " + " | ".join(forms))
