"""The log density that Pyro's NUTS samples, computed by Pyro."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import pyro
import torch
from pyro import poutine
from pyro.infer import config_enumerate
from pyro.infer.mcmc.util import TraceEinsumEvaluator
from pyro.poutine.messenger import Messenger
from pyro.poutine.trace_struct import Trace
from pyro.poutine.util import site_is_subsample
from torch.distributions import biject_to, constraints

from pplc.pyro._capture.arguments import Arguments
from pplc.pyro._points import Point


def is_continuous_latent(message: Mapping[str, Any]) -> bool:
    """Pyro's NUTS enumerates all that it can, whether or not it is marked."""
    if site_is_subsample(message):
        fn = message["fn"]
        if fn.subsample_size is not None and fn.subsample_size < fn.size:
            raise NotImplementedError(
                f"NUTS needs all the data, but the plate '{message['name']}' subsamples"
            )
        return False
    return not message["is_observed"] and not message["fn"].has_enumerate_support


def random_coordinates(fn: Any, radius: float) -> torch.Tensor:
    """Unconstrained ones for a distribution, in the dtype of its parameters."""
    support, shape = fn.support, fn.shape()
    while isinstance(support, constraints.independent):
        support = support.base_constraint
    # For a bijection of numbers this would give the same shape, and take a second to import SymPy.
    if support.event_dim > 0:
        shape = biject_to(fn.support).inverse_shape(shape)
    inner = fn
    while hasattr(inner, "base_dist"):
        inner = inner.base_dist
    reals = (
        v.dtype
        for v in vars(inner).values()
        if isinstance(v, torch.Tensor) and v.is_floating_point()
    )
    nested = getattr(inner, "_dirichlet", None)
    dtype = nested.concentration.dtype if nested else next(reals, None)
    return radius * (2 * torch.rand(shape, dtype=dtype) - 1)


class Constrain(Messenger):
    """Observes each continuous latent at the image of its coordinates.

    It adds random ones that the point lacks. A support that depends on other latents is taken as it
    is in this run.
    """

    def __init__(self, point: Point, radius: float = 0.0) -> None:
        super().__init__()
        self.point, self.radius = point, radius
        self.values: Point = {}
        self.log_jacobian: Any = 0.0

    def _pyro_sample(self, message: dict[str, Any]) -> None:
        if not is_continuous_latent(message):
            return
        name, fn = message["name"], message["fn"]
        if name not in self.point:
            self.point[name] = random_coordinates(fn, self.radius)
        bijection, free = biject_to(fn.support), self.point[name]
        message["value"] = self.values[name] = bijection(free)
        message["is_observed"] = True
        self.log_jacobian += bijection.log_abs_det_jacobian(free, message["value"]).sum()


def plate_nesting(messages: Any) -> int:
    frames = (frame for message in messages for frame in message.get("cond_indep_stack", ()))
    return max((-frame.dim for frame in frames if frame.vectorized), default=0)


class Potential:
    def __init__(self, model: Callable[..., Any], arguments: Arguments, nesting: int) -> None:
        self.model, self.arguments, self.nesting = model, arguments, nesting

    def trace(self, constrain: Constrain, enumerates: bool = False) -> Trace:
        model = self.model
        if enumerates:
            model = poutine.enum(config_enumerate(model), first_available_dim=-1 - self.nesting)
        with poutine.block(), pyro.validation_enabled(False):
            return poutine.trace(constrain(model)).get_trace(
                *self.arguments.args, **self.arguments.kwargs
            )

    def log_density_and_gradient(self, point: Mapping[str, torch.Tensor]) -> tuple[float, Point]:
        """Where a matrix cannot be factorised, the density is NaN."""
        free = {name: value.detach().requires_grad_() for name, value in point.items()}
        constrain = Constrain(dict(free))
        try:
            with torch.enable_grad(), pyro.validation_enabled(False):
                trace = self.trace(constrain, enumerates=True)
                sums = any(not site_is_subsample(site) for _, site in trace.iter_stochastic_nodes())
                total = TraceEinsumEvaluator(trace, sums, self.nesting).log_prob(trace)
                total = total + constrain.log_jacobian
                slopes = torch.autograd.grad(total, list(free.values()), materialize_grads=True)
        except (RuntimeError, ValueError) as error:
            # Pyro's trace raises the error again as another one.
            if not any(isinstance(e, torch.linalg.LinAlgError) for e in (error, error.__cause__)):
                raise
            return float("nan"), {name: torch.zeros_like(value) for name, value in point.items()}
        if constrain.values.keys() != free.keys():
            raise ValueError("NUTS needs the same latent sites in every run of the model")
        return total.item(), dict(zip(free, slopes, strict=True))
