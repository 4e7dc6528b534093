"""The posterior of a Pyro model: compiled if that can be shown right, and else left to Pyro."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from pplc import _core
from pplc._errors import warn
from pplc.pyro._capture import check, lines
from pplc.pyro._capture.arguments import Arguments
from pplc.pyro._capture.attempts import first_that_holds, warn_of_fallback
from pplc.pyro._capture.graph import Unsupported
from pplc.pyro._capture.program import Stale
from pplc.pyro._capture.sites import Form
from pplc.pyro._capture.surroundings import Surroundings
from pplc.pyro._density import CompiledDensity, Model
from pplc.pyro._points import Layout, Point
from pplc.pyro._potential import Constrain, Potential, plate_nesting


class Posterior:
    """The log density of a Pyro model for one set of arguments, in Pyro's coordinates.

    It is that of Pyro's NUTS, up to a constant, with discrete latents summed out.
    """

    #: Why the model is left to Pyro, or None if it is compiled.
    fallback: str | None = None
    #: What the library's NUTS samples, and where each site is in its vector.
    density: _core.Density
    layout: Layout
    _potential: Potential
    _surroundings: Surroundings

    def __init__(
        self,
        model: Model,
        arguments: Arguments,
        nesting: int | None = None,
        earlier: Posterior | None = None,
        start: Point | None = None,
    ) -> None:
        """It uses the capture of `earlier` if that holds, and checks a new one near `start`."""
        self._model, self._arguments, self._nesting = model, arguments, nesting
        self._compiled: CompiledDensity | None = None
        with check.own_random_state(0):
            try:
                if not (earlier and self._reuse(earlier)):
                    first_that_holds(lambda form: self._compile(form, start))
            except Unsupported as failure:
                self._leave_to_pyro(failure)
        self._surroundings = Surroundings([model, *arguments.objects()])

    @property
    def shapes(self) -> dict[str, torch.Size]:
        """Those of the unconstrained coordinates, by site."""
        return {name: torch.Size(shape) for name, (_, shape, _) in self.layout.sites.items()}

    def log_density_and_gradient(self, point: Mapping[str, torch.Tensor]) -> tuple[float, Point]:
        """At unconstrained values by site. The gradient has the dtypes of the sites."""
        value, gradient = self.density.log_density_and_gradient(self.layout.pack(point))
        return value, self.layout.unpack(gradient)

    def bind(self, /, *args: Any, **kwargs: Any) -> Posterior:
        """The same model for other arguments. With the same shapes, it is not captured again."""
        return Posterior(self._model, Arguments(args, kwargs), self._nesting, self)

    def start_at(self, point: Mapping[str, torch.Tensor]) -> _core.Data:
        """The values with which the library's NUTS starts at a point."""
        flat, start = self.layout.pack(point), _core.Data()
        if isinstance(self.density, _core.CompiledModel):
            values = self.density.constrain(flat)
            for name in self.layout.sites:
                _core.set_entry(start, name, values[name])
        else:
            _core.set_entry(start, "q", _core.tensor(flat))
        return start

    def sources(self, names: Sequence[str] | None) -> list[str]:
        """The library's sites that hold the values of these latents. An empty list means all."""
        return [self._compiled.sites[name].source for name in names or ()] if self._compiled else []

    def samples_in(self, draws: _core.Draws) -> Point:
        """The constrained values of the latents, as [chain, draw, ...]."""
        if self._compiled:
            return {
                site.name: torch.from_numpy(draws[site.source]).to(self.layout.sites[site.name][2])
                for site in self._compiled.continuous
                if site.source in draws
            }
        points, samples = draws["q"], []
        for flat in points.reshape(-1, points.shape[-1]):
            constrain = Constrain(self.layout.unpack(flat))
            with torch.no_grad():
                self._potential.trace(constrain)
            samples.append(constrain.values)
        return {
            name: torch.stack([sample[name] for sample in samples]).unflatten(0, points.shape[:2])
            for name in self.layout.sites
        }

    def _potential_with(self, nesting: int) -> Potential:
        given = self._nesting
        return Potential(self._model, self._arguments, nesting if given is None else given)

    def _reuse(self, earlier: Posterior) -> bool:
        compiled = earlier._compiled
        is_same = earlier._model is self._model and not earlier._surroundings.have_changed()
        if not (compiled and is_same and earlier._arguments.signature == self._arguments.signature):
            return False
        self._potential = self._potential_with(compiled.nesting)
        # Whatever goes wrong here, a new capture either does better or has the error to report.
        with contextlib.suppress(Unsupported, Stale, IndexError, RuntimeError, ValueError):
            self.density = compiled.bound_to(self._potential)
            self._compiled, self.layout = compiled, compiled.layout
        return self._compiled is not None

    def _compile(self, form: Form, start: Point | None) -> None:
        compiled = CompiledDensity(self._model, self._arguments, form)
        self._potential = self._potential_with(compiled.nesting)
        compiled.check(self._potential, start)
        self._compiled, self.density, self.layout = compiled, compiled.density, compiled.layout
        # A line in a loop is warned of once.
        for line, text in {line: text for text, line in reversed(compiled.warnings)}.items():
            warn(text, line or lines.user_line())

    def _leave_to_pyro(self, failure: Unsupported) -> None:
        # A fault of the model itself is raised here, by Pyro, and needs no warning.
        constrain = Constrain({}, radius=0.01)
        trace = self._potential_with(0).trace(constrain)
        potential = self._potential = self._potential_with(plate_nesting(trace.nodes.values()))
        if constrain.point:
            potential.log_density_and_gradient(constrain.point)
        layout = Layout((name, tuple(x.shape), x.dtype) for name, x in constrain.point.items())

        def evaluate(flat: _core.Tensor) -> tuple[float, NDArray[np.float64]]:
            value, gradient = potential.log_density_and_gradient(layout.unpack(flat.numpy()))
            return value, layout.pack(gradient)

        self.density, self.layout = _core.PythonDensity(layout.dimension, evaluate), layout
        self.fallback = str(failure)
        warn_of_fallback(failure, self._model, "Pyro computes its density")


def compile(model: Model, /, *args: Any, **kwargs: Any) -> Posterior:
    """Captures and compiles a Pyro model, for the arguments that it would be called with."""
    return Posterior(model, Arguments(args, kwargs))
