"""Each model's data and reference answers, which are made once and cached."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path

import synthetic
from engines import PEER_PYTHON, execute
from protocol import CACHE, SUITE, Json, digest, read_json, write_json

DYNAMICS = SUITE.parent / "dynamics"


def cached(kind: str, model: str, sources: list[Path], make: Callable[[], Json]) -> Path:
    """A file of what `make` returns, made again only if one of the sources has changed."""
    key = digest([hashlib.sha256(source.read_bytes()).digest() for source in sources])
    path = CACHE / kind / f"{model}-{key}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        write_json(partial, make())
        partial.replace(path)
    return path


def data_file(model: str, folder: Path | None) -> tuple[Path, bool]:
    """The folder's data for a model, or else synthetic data; and whether it is the folder's."""
    if model in synthetic.SOLVED:
        return DYNAMICS / f"{model}.json", False
    if folder and (given := folder / f"{model}.json").exists():
        return given, True
    return cached(
        "data", model, sorted(SUITE.glob("synthetic*.py")), synthetic.ALL_MAKERS[model]
    ), False


def plain_points(model: str, data: Path, binaries: Path, timeout: float) -> Json:
    """Points, with the answers of pplc's plainest code."""
    return json.loads(execute([binaries / "ppl-bench-points", model, data], timeout, is_peer=False))


def solved_points(model: str, *_: object) -> Json:
    """Points, with the answers of SciPy at a tight tolerance."""
    return read_json(DYNAMICS / f"{model}.answers.json")


def ask_reference(timeout: float, *words: object) -> Json:
    return json.loads(execute([PEER_PYTHON, SUITE / "reference.py", *words], timeout))


def reference_points(model: str, data: Path, binaries: Path, timeout: float) -> Json:
    """Points, with Pyro's answers or NumPyro's."""
    sources = [data, *sorted(SUITE.glob("*pyro*.py")), SUITE / "reference.py"]
    points = cached("points", model, sources, lambda: plain_points(model, data, binaries, timeout))
    return read_json(
        cached(
            "pyro",
            model,
            [*sources, points],
            lambda: ask_reference(timeout, "points", model, data, points),
        )
    )


def posterior(model: str, data: Path, timeout: float) -> Json:
    """The moments of a long run of NumPyro."""
    sources = [data, *sorted(SUITE.glob("numpyro*_models.py")), SUITE / "reference.py"]
    return read_json(
        cached(
            "posterior", model, sources, lambda: ask_reference(timeout, "posterior", model, data)
        )
    )
