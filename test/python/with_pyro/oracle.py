"""Holds a compiled model to the potential that Pyro's own NUTS builds."""

import pytest
import torch
from pyro.infer.mcmc.util import initialize_model
from pyro.ops.integrator import potential_grad

import pplc.pyro


def at_zero(site):
    """Unlike Pyro's strategies, it needs no sampler."""
    bijection = torch.distributions.biject_to(site["fn"].support)
    return bijection(torch.zeros(bijection.inverse_shape(site["fn"].shape())))


def assert_matches(posterior, model, *args, tolerance=1e-9, up_to_constant=False):
    _, potential, _, _ = initialize_model(
        model, args, max_plate_nesting=2, init_strategy=at_zero, initial_params={}
    )
    gaps = []
    for _ in range(3):
        point = {name: 0.7 * torch.randn(shape) for name, shape in posterior.shapes.items()}
        value, gradient = posterior.log_density_and_gradient(point)
        slopes, energy = potential_grad(potential, point)
        gaps.append(value + energy.item())
        torch.testing.assert_close(
            gradient, {n: -s for n, s in slopes.items()}, rtol=tolerance, atol=tolerance
        )
    assert gaps == pytest.approx([gaps[0] * up_to_constant] * 3, abs=tolerance * (1 + abs(value)))


def assert_compiles(model, *args, **options):
    posterior = pplc.pyro.compile(model, *args)
    assert posterior.fallback is None
    assert_matches(posterior, model, *args, **options)
    return posterior


def is_left_to_log_prob(posterior):
    return ".log_prob" in posterior.density.to_mlir()
