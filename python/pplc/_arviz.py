"""Draws in the form that ArviZ reads."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pplc._core import Draws

#: ArviZ's names for the statistics of NUTS.
_STATISTICS = {
    "accept_stat__": "acceptance_rate",
    "divergent__": "diverging",
    "energy__": "energy",
    "lp__": "lp",
    "n_leapfrog__": "n_steps",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
}
_LIKELIHOOD = "_log_lik"


def _group(draws: Draws, names: Iterable[tuple[str, str]]) -> Any:
    import xarray

    arrays = {}
    for site, name in names:
        values = draws[site]
        axes = ["chain", "draw"] + [f"{name}_dim_{axis}" for axis in range(values.ndim - 2)]
        coordinates: dict[str, Any] = dict(zip(axes, map(range, values.shape), strict=True))
        for axis, dimension in enumerate(axes[2:]):
            coordinates[dimension] = draws.labels(site, axis) or coordinates[dimension]
        if name == "diverging":
            values = values != 0
        arrays[name] = xarray.DataArray(values, coordinates, axes)
    return xarray.Dataset(arrays, attrs={"inference_library": "pplc"})


def to_arviz(draws: Draws, predictions: Draws | None) -> Any:
    import arviz
    import xarray

    statistics = [(key, _STATISTICS.get(key, key.rstrip("_"))) for key in draws.statistics]
    groups = {
        "posterior": _group(draws, ((site, site) for site in draws)),
        "sample_stats": _group(draws, statistics),
    }
    if predictions is not None:
        scores = {site: site.removesuffix(_LIKELIHOOD) for site in predictions}
        scores = {site: name for site, name in scores.items() if name != site}
        replicates = [site for site in predictions if site not in scores and site not in draws]
        groups["posterior_predictive"] = _group(predictions, ((site, site) for site in replicates))
        groups["log_likelihood"] = _group(predictions, scores.items())
    groups = {name: group for name, group in groups.items() if group}
    # From version 1 on, which needs Python 3.12, ArviZ has no container of its own.
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**groups)
    return xarray.DataTree.from_dict(groups)
