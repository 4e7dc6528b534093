"""Holds a capture to a run of the model under Pyro alone."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from pyro.poutine.trace_struct import Trace

from pplc.pyro import _aten
from pplc.pyro._capture.graph import Node, Unsupported, plan_replay
from pplc.pyro._capture.program import replay
from pplc.pyro._capture.recorder import Recorder
from pplc.pyro._capture.sites import Site


@contextlib.contextmanager
def own_random_state(seed: int) -> Iterator[None]:
    """Captures and checks leave the user's stream of draws where it was."""
    outer = torch.get_rng_state()
    torch.default_generator.manual_seed(seed)
    try:
        yield
    finally:
        torch.set_rng_state(outer)


def tolerance_of(recorder: Recorder) -> float:
    """The library computes in doubles, so this is for Pyro's rounding."""
    return 1e-3 if recorder.has_floats or torch.get_default_dtype() != torch.float64 else 1e-7


def agree(ours: ArrayLike, pyros: torch.Tensor, tolerance: float, floor: float = 1.0) -> bool:
    """Relative to the size of the whole, which counts as at least `floor`."""
    try:
        a, b = np.broadcast_arrays(np.asarray(ours, dtype=float), pyros.detach().double().numpy())
    except ValueError:
        return False
    finite = np.isfinite(b)
    if not np.array_equal(a[~finite], b[~finite], equal_nan=True):
        return False
    a, b = a[finite], b[finite]
    return bool(np.abs(a - b).sum() <= tolerance * (np.abs(b).sum() + floor))


def differs(what: str, line: Any) -> Unsupported:
    return Unsupported(f"the compiled {what} differs from Pyro's at a fresh point", line)


def values_in(trace: Trace, sites: Iterable[Site]) -> dict[Node, Any]:
    """Pyro's values for the nodes of these sites."""
    values = {}
    for site in sites:
        value = trace.nodes.get(site.name, {}).get("value")
        if site.value is None or value is None or value.shape != site.value.shape:
            raise Unsupported(f"the site '{site.name}' is not the same in every run", site.line)
        values[site.value] = _aten.from_torch(value)
    return values


def compare_scores(
    sites: Mapping[str, Site], trace: Trace, known: dict[Node, Any], tolerance: float
) -> list[tuple[Any, torch.Tensor]]:
    """Site by site, so that no prior hides behind a large likelihood. Returns each pair."""
    trace.compute_log_prob()
    pairs = []
    for name, node in trace.nodes.items():
        site = sites.get(name)
        if node["type"] != "sample" or not (node["log_prob"].any() or (site and site.score)):
            continue
        if site is None or site.score is None:
            raise Unsupported(f"the site '{name}' is not the same in every run")
        score = replay(plan_replay([site.score], known), known)[site.score]
        if not agree(score.numpy(), node["log_prob"], tolerance):
            raise differs(f"log probability of the site '{name}'", site.line)
        pairs.append((score, node["log_prob"]))
    if lost := next((s for name, s in sites.items() if s.score and name not in trace.nodes), None):
        raise Unsupported(f"the site '{lost.name}' is not the same in every run", lost.line)
    return pairs
