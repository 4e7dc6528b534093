"""The log density of a Pyro model: captured, compiled and checked."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import pyro
import torch
from torch.distributions import biject_to

from pplc import _core
from pplc._errors import Error
from pplc.pyro._capture import check
from pplc.pyro._capture.arguments import Arguments
from pplc.pyro._capture.graph import Unsupported, library_node, plan_replay
from pplc.pyro._capture.program import Entries, replay
from pplc.pyro._capture.recorder import Recorder
from pplc.pyro._capture.sites import Capture, Form, Site
from pplc.pyro._points import Layout, Point
from pplc.pyro._potential import (
    Constrain,
    Potential,
    is_continuous_latent,
    plate_nesting,
    random_coordinates,
)

Model = Callable[..., Any]

#: Points are tried ever nearer to zero or to the given start, until the model is finite at one.
_RADII = (1.0, 1.0, 0.3, 0.3, 0.01, 0.01)


class _Latents(Capture):
    """Continuous latents are coordinates, and discrete ones are summed out."""

    weighs_terms = True

    def __init__(self, form: Form, radius: float) -> None:
        super().__init__(Recorder({}), form)
        self.radius = radius
        self.continuous: list[Site] = []
        self._log_jacobians: dict[str, torch.Tensor] = {}

    def subsamples(self, site: Site) -> bool:
        return is_continuous_latent(site.message)

    def choose(self, site: Site) -> torch.Tensor:
        fn = site.message["fn"]
        if not is_continuous_latent(site.message):
            return self.choose_enumerated(site)
        self.continuous.append(site)
        bijection = biject_to(fn.support)
        if self.form < Form.ALL and self.families.node_of(fn):
            return self.draw(site, lambda: bijection(random_coordinates(fn, self.radius)))
        site.proxy, free = self.placeholder(site, lambda: random_coordinates(fn, self.radius))
        value: torch.Tensor = bijection(free)
        log_jacobian = bijection.log_abs_det_jacobian(free, value)
        self._log_jacobians[site.name] = log_jacobian.sum()
        return value

    def describe(self, site: Site) -> None:
        fn = site.message["fn"]
        if fn.has_enumerate_support:
            self.describe_enumerated(site)
        elif site.proxy is None:
            family = self.families.node_of(fn)
            assert family
            self.add_sample(site, family)
        else:
            self.add_flat(site, site.proxy, len(site.proxy.shape) - len(fn.batch_shape))
            self.add_factor(site, f"{site.name}.log_prob")
            site.source = f"{site.name}.value"
            log_jacobian = self.recorder.node_of(self._log_jacobians[site.name])
            self.statements += [
                library_node(_core.factor, site.line, f"{site.name}.log_jacobian", log_jacobian),
                library_node(_core.deterministic, site.line, site.source, site.value),
            ]


def _capture(model: Model, arguments: Arguments, form: Form) -> _Latents:
    store, radii = pyro.get_param_store(), iter(_RADII)
    while True:
        known, capture = len(store.keys()), _Latents(form, next(radii, 0.0))
        try:
            capture.run(model, *arguments.recorded(capture.recorder))
        except torch.linalg.LinAlgError as error:
            if capture.radius == 0:
                raise Unsupported(
                    f"no point was found to run it at: {error}", is_final=True
                ) from error
            continue
        except Unsupported:
            if len(store.keys()) == known:
                raise
        # A run that makes params has recorded how, and the next one reads them as data.
        if len(store.keys()) == known:
            return capture


class CompiledDensity:
    """It serves all arguments with one signature."""

    def __init__(self, model: Model, arguments: Arguments, form: Form) -> None:
        capture = _capture(model, arguments, form)
        self.sites, self.warnings = capture.sites, capture.warnings
        self.continuous = capture.continuous
        self.nesting = plate_nesting(site.message for site in capture.sites.values())
        self.tolerance = check.tolerance_of(capture.recorder)
        steps = plan_replay(capture.statements)
        self.entries = entries = Entries(capture.recorder, plan_replay(capture.roots()))
        if drawn := next((node for node in entries.nodes if node.is_random), None):
            raise Unsupported("it draws random numbers outside a site", drawn.line, is_final=True)

        def run(data: _core.Data) -> None:
            replay(steps, entries.read(data))

        data = entries.as_data(entries.compute(arguments.tensors))
        try:
            self.density = _core.CompiledModel(run, data, True, 1)
        except Error as refusal:
            self.density = _core.CompiledModel(run, data, False, 1)
            text = f"site '{refusal.site}': {refusal.cause}" if refusal.site else refusal.cause
            self.warnings.append(
                (f"this is taken as Pyro takes it, but may be a slip: {text}", refusal.line)
            )

        dtypes = {site.name: site.message["value"].dtype for site in self.continuous}
        self.layout = Layout((at.name, at.shape, dtypes[at.name]) for at in self.density.layout)

    def bound_to(self, potential: Potential) -> _core.CompiledModel:
        """For other arguments. The model may have changed since, so it is checked again."""
        data = self.entries.as_data(self.entries.compute(potential.arguments.tensors))
        self._check_sites(potential, data)
        return self.density.bind(data)

    def check(self, potential: Potential, start: Point | None) -> None:
        """Compares the gradient with Pyro's at two points, and the change between them.

        The densities themselves may differ by a constant.
        """
        gaps = []
        for point in self._points(start):
            expected, slopes = potential.log_density_and_gradient(point)
            sizes = [slope.abs().sum().item() for slope in slopes.values()]
            if not math.isfinite(expected + sum(sizes)):
                continue
            value, flat = self.density.log_density_and_gradient(self.layout.pack(point))
            for name, slope in self.layout.unpack(flat).items():
                if not check.agree(slope, slopes[name], self.tolerance, 1 + 1e-3 * max(sizes)):
                    raise check.differs(f"gradient by '{name}'", self.sites[name].line)
            gaps.append((value - expected, abs(expected)))
            if len(gaps) == 2:
                (first, size), (second, other) = gaps
                if not abs(first - second) <= self.tolerance * (1 + size + other):
                    raise check.differs("log density", None)
                return
        # A model that is finite only in a small region can still be compared term by term.
        inputs = potential.arguments.tensors
        self._check_sites(potential, self.entries.as_data(self.entries.compute(inputs)))

    def _points(self, start: Point | None) -> Iterator[Point]:
        size = self.layout.dimension
        centre = 0.0 if start is None else self.layout.pack(start)
        for radius in _RADII if size else ():
            yield self.layout.unpack(centre + radius * (2 * torch.rand(size).double().numpy() - 1))

    def _check_sites(self, potential: Potential, data: _core.Data) -> None:
        trace = potential.trace(Constrain({}, _RADII[0]))
        latents = (site for site in self.sites.values() if not site.message["is_observed"])
        known = self.entries.read(data) | check.values_in(trace, latents)
        with pyro.validation_enabled(False):
            check.compare_scores(self.sites, trace, known, self.tolerance)
