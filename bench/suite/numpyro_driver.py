"""The driver protocol for NumPyro."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array, lax
from jax.flatten_util import ravel_pytree
from numpyro.infer import NUTS
from numpyro.infer.util import constrain_fn, log_density, potential_energy

import numpyro_biology_models
import numpyro_everyday_models
import numpyro_fields_models
import numpyro_models
import numpyro_posterior_models
import numpyro_studies_models
import numpyro_untuned_models
from protocol import CHAINS, DRAWS, WARMUP, Json, is_held_to_avx2, ns_per_gradient, read_json, serve

MODULES = (
    numpyro_models,
    numpyro_untuned_models,
    numpyro_fields_models,
    numpyro_everyday_models,
    numpyro_studies_models,
    numpyro_biology_models,
    numpyro_posterior_models,
)

# Full-width vectors, and whole loops compiled to one kernel instead of interpreted op by op.
VECTORS = (
    "--xla_cpu_max_isa=AVX2 --xla_cpu_prefer_vector_width=256"
    if is_held_to_avx2()
    else "--xla_cpu_prefer_vector_width=512"
)
os.environ.setdefault(
    "XLA_FLAGS",
    f"{VECTORS} --xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000",
)
numpyro.enable_x64()
numpyro.enable_validation(False)
jax.config.update("jax_cpu_enable_async_dispatch", False)


def load(model: str, data: Path) -> Callable[[], None]:
    """The model with its data bound as compile-time constants."""
    fields = {
        name: np.array(value) if isinstance(value, list) else value
        for name, value in read_json(data).items()
    }
    module = next(module for module in MODULES if hasattr(module, model))
    return partial(getattr(module, model), **fields)


def plain(tree: Any) -> Json:
    return jax.tree.map(lambda array: np.asarray(array).tolist(), tree)


def coordinates(point: Json) -> dict[str, Any]:
    return {site: np.array(value) for site, value in point["unconstrained"].items()}


def answers(model: str, data: Path, points: list[Json]) -> list[Json]:
    """The reference answers of a model that has no form in Pyro."""
    program = load(model, data)

    def evaluate(free: dict[str, Array]) -> Json:
        value, grad = jax.value_and_grad(lambda x: -potential_energy(program, (), {}, x))(free)
        constrained = constrain_fn(program, (), {}, free)
        return {
            "unconstrained": free,
            "constrained": constrained,
            "log_density": value,
            "log_jacobian": value - log_density(program, (), {}, constrained)[0],
            "gradient": grad,
        }

    compiled = jax.jit(evaluate)
    return [plain(compiled(coordinates(point))) for point in points]


def gradient(model: str, data: Path, points: list[Json], seconds: float) -> Json:
    program = load(model, data)
    inputs = [coordinates(point) for point in points]
    unravel = ravel_pytree(inputs[0])[1]
    flat = jnp.stack([ravel_pytree(point)[0] for point in inputs])
    evaluate = jax.value_and_grad(lambda x: -potential_energy(program, (), {}, unravel(x)))

    start = time.perf_counter()
    once = jax.jit(evaluate)
    jax.block_until_ready(once(flat[0]))
    compile_seconds = time.perf_counter() - start

    def iterate(flat: Array, zero: Array, iterations: Array) -> Any:
        # `zero` is a run-time value, so each iteration depends on all of the last one's results.
        def step(i: Array, last: tuple[Array, Array]) -> Any:
            value, grad = last
            point = lax.dynamic_index_in_dim(
                flat, lax.rem(i, len(flat)), keepdims=False, allow_negative_indices=False
            )
            return evaluate(point + zero * (grad + value))

        return lax.fori_loop(0, iterations, step, (zero, jnp.zeros_like(flat[0])))

    loop = jax.jit(iterate)

    def run_cycles(cycles: int) -> Any:
        return jax.block_until_ready(loop(flat, np.float64(0), cycles * len(flat)))

    results = [once(point) for point in flat]
    np.testing.assert_allclose(run_cycles(1)[0], results[-1][0], rtol=1e-9)
    return {
        "compile_seconds": compile_seconds,
        "ns_per_gradient": ns_per_gradient(run_cycles, len(flat), seconds),
        "points": [
            plain({"log_density": value, "gradient": unravel(grad)}) for value, grad in results
        ],
    }


def sample(model: str, data: Path, seed: int, draws: int = DRAWS) -> Json:
    program = load(model, data)

    def chain(key: Array) -> Any:
        """A whole chain as one XLA program, so that compilation is paid once."""
        kernel = NUTS(program)

        def step(state: Any, _: None) -> Any:
            state = kernel.sample(state, (), {})
            return state, (
                constrain_fn(program, (), {}, state.z, return_deterministic=True),
                state.num_steps,
                state.diverging,
            )

        return lax.scan(step, kernel.init(key, WARMUP, None, (), {}), length=WARMUP + draws)[1]

    keys = jax.random.split(jax.random.key(seed), CHAINS)
    start = time.perf_counter()
    compiled = jax.jit(chain).lower(keys[0]).compile()
    sampling_start = time.perf_counter()
    chains = jax.block_until_ready([compiled(key) for key in keys])
    end = time.perf_counter()

    is_rewritten = hasattr(numpyro_posterior_models, model)
    values, steps, diverging = jax.tree.map(lambda *arrays: np.stack(arrays), *chains)
    return {
        "seconds": end - start,
        "sampling_seconds": end - sampling_start,
        "gradients": int(steps.sum()),
        "divergences": int(diverging[:, WARMUP:].sum()),
        "draws": {
            site: value[:, WARMUP:].tolist()
            for site, value in values.items()
            if not (is_rewritten and site.endswith("_raw"))
        },
    }


if __name__ == "__main__":
    serve(gradient, sample)
