"""Compiling a model, fitting it, and using the fit."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pplc import _core, _jobs
from pplc._core import Data, Draws, Loo, SviResult
from pplc._data import as_data

#: A function of the data, or of nothing.
Model = Callable[..., Any]


def of_data(model: Model) -> Callable[[Data], Any]:
    """The model as the library calls it."""
    if isinstance(model, CompiledModel):
        raise TypeError("this takes the model's function, and not its compiled form")
    signature = inspect.signature(model)
    if not signature.parameters:
        return lambda _: model()
    try:
        signature.bind(None)
    except TypeError:
        raise TypeError(f"a model takes the data as its one argument, not {signature}") from None
    return model


def _vector(point: ArrayLike) -> NDArray[np.float64]:
    return np.ascontiguousarray(point, dtype=np.float64)


class CompiledModel:
    """A model's joint log density and its gradient as machine code, bound to data."""

    def __init__(self, compiled: _core.CompiledModel) -> None:
        self._compiled = compiled

    @property
    def dimension(self) -> int:
        """The number of unconstrained coordinates."""
        return self._compiled.dimension

    @property
    def layout(self) -> dict[str, slice]:
        """Where the coordinates of each latent site lie."""
        return {at.name: slice(at.offset, at.offset + at.size) for at in self._compiled.layout}

    def log_density_and_gradient(self, point: ArrayLike) -> tuple[float, NDArray[np.float64]]:
        return self._compiled.log_density_and_gradient(_vector(point))

    def constrain(self, point: ArrayLike) -> dict[str, NDArray[Any]]:
        """The values of the sites at a point."""
        values = self._compiled.constrain(_vector(point))
        return {name: values[name].numpy() for name in values}

    def unconstrain(self, values: Mapping[str, Any]) -> NDArray[np.float64]:
        return self._compiled.unconstrain(as_data(values))

    def bind(self, data: Any) -> CompiledModel:
        """The same model on other data, which seldom needs other machine code."""
        return CompiledModel(self._compiled.bind(as_data(data)))

    def to_mlir(self) -> str:
        """The model as text for ppl-run and ppl-opt."""
        return self._compiled.to_mlir()

    def export(self, path: str | os.PathLike[str], cpu: str = "x86-64-v3") -> list[str]:
        """Writes a library for BridgeStan's clients, and returns the limits on its data."""
        return self._compiled.export(path, cpu)


def compile(
    model: Model, data: Any = None, *, strict: bool = True, threads: int = 1
) -> CompiledModel:
    """Traces and compiles a model. Latents have no numbers then, so Python cannot branch on one.

    `strict` refuses what is almost surely a slip. `threads` share the gradient of a large plate.
    """
    return CompiledModel(_core.CompiledModel(of_data(model), as_data(data), strict, threads))


def _density(compiled: CompiledModel) -> _core.CompiledModel:
    if not isinstance(compiled, CompiledModel):
        raise TypeError("this takes a compiled model: write compile(model, data)")
    return compiled._compiled


def nuts(
    compiled: CompiledModel,
    *,
    chains: int = 4,
    draws: int = 1000,
    warmup: int = 1000,
    seed: int = 0,
    init: Mapping[str, Any] | None = None,
    keep: Sequence[str] = (),
    target_accept: float = 0.8,
    max_tree_depth: int = 10,
    metric: Literal["auto", "diagonal", "dense"] = "auto",
    plain: bool = False,
    draw_summed_out: bool = False,
    thin: int = 1,
    threads: int = 0,
    progress: bool | None = None,
) -> Draws:
    """Draws from the posterior. Ctrl-C ends the run, and keeps the draws that are finished.

    `init` has starting values for any of the latents, and `keep` names the sites to return.
    `progress` is shown by default in a terminal and in a notebook.
    """
    work = functools.partial(
        _core.nuts,
        density=_density(compiled),
        chains=chains,
        draws=draws,
        warmup=warmup,
        seed=seed,
        starts=[as_data(init)] * chains if init else [],
        keep=keep,
        target_accept=target_accept,
        max_tree_depth=max_tree_depth,
        metric=metric,
        threads=threads,
        plain=plain,
        draw_summed_out=draw_summed_out,
        thin=thin,
    )
    return _jobs.run("nuts", work, progress, chains)


def resume(
    compiled: CompiledModel,
    earlier: Draws,
    *,
    draws: int | None = None,
    threads: int = 0,
    progress: bool | None = None,
) -> Draws:
    """Extends a run of `nuts`, whole or stopped, to the draws that one unbroken run gives."""
    density = _density(compiled)

    def work(monitor: _core.Monitor) -> Draws:
        return _core.resume(monitor, density, earlier, draws, threads)

    return _jobs.run("nuts", work, progress, earlier.chains)


def svi(
    model: Model,
    guide: Model,
    data: Any = None,
    *,
    loss: Literal["trace", "mean_field", "graph", "enum"] = "trace",
    particles: int = 1,
    steps: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> SviResult:
    """Fits the params in the store, by default until they have converged.

    It chooses its own steps, unless a `learning_rate` asks for plain Adam.
    """
    inputs = of_data(model), of_data(guide), as_data(data)

    def work(monitor: _core.Monitor) -> SviResult:
        return _core.svi(monitor, *inputs, loss, particles, steps, learning_rate, seed)

    return _jobs.run("svi", work, progress)


def draw_from_guide(
    model: Model,
    guide: Model,
    data: Any = None,
    *,
    draws: int = 1000,
    seed: int = 0,
    progress: bool | None = None,
) -> Draws:
    """Independent draws of the model's latents from a fitted guide."""
    inputs = of_data(model), of_data(guide), as_data(data)

    def work(monitor: _core.Monitor) -> Draws:
        return _core.draw_from_guide(monitor, *inputs, draws, seed)

    return _jobs.run("draw_from_guide", work, progress)


def predict(
    model: Model,
    draws: Draws | None = None,
    data: Any = None,
    *,
    prior_draws: int = 1000,
    log_likelihood: bool = False,
    resample: Sequence[str] = (),
    same_rows: bool = False,
    seed: int = 0,
    strict: bool = True,
    progress: bool | None = None,
) -> Draws:
    """Runs the model on `data` once for each of the draws or, with none, from its prior.

    Groups are matched by label: those of the fit keep their posterior, and new ones come from the
    prior. The data may lack what is observed.
    """
    function, rows = of_data(model), as_data(data)

    def work(monitor: _core.Monitor) -> Draws:
        settings = prior_draws, log_likelihood, resample, same_rows, seed, strict
        return _core.predict(monitor, function, draws, rows, *settings)

    return _jobs.run("predict", work, progress)


def loo(
    model: Model, draws: Draws, data: Any, *, sites: Sequence[str] = (), strict: bool = True
) -> Loo:
    """Leave-one-out cross-validation of a fit on its own data."""
    return _core.loo(of_data(model), draws, as_data(data), sites, strict)
