"""The driver protocol for stanli in its fast mode, on Stan's programs where it can run them."""

from __future__ import annotations

import ctypes
import time
from pathlib import Path

import numpy as np
import stanli

from protocol import CACHE, SUITE, Json, digest, ns_per_gradient, serve
from stan_build import CXX, build_once, run, source_of
from stan_driver import shared_gradient


def time_in_native_loop(model: stanli.Model, points: list[np.ndarray], seconds: float) -> float:
    source = SUITE / "stanli_loop.cpp"
    library = CACHE / "stanli" / f"loop-{digest(source.read_text())}.so"
    build_once(library, lambda: run(CXX, "-O2", "-shared", "-fPIC", source, "-o", library))
    loop = ctypes.CDLL(str(library)).runCycles
    address, count = ctypes.c_void_p, ctypes.c_long
    loop.argtypes, loop.restype = [address, address, address, count, count, address, count], count

    # The spare column keeps a shifted point in bounds.
    rows = np.pad(np.stack(points), ((0, 0), (0, 1)))
    gradient = np.empty(model.n_unconstrained)
    # This is the C function, and the handle, behind Model.log_prob_grad.
    evaluate, handle = ctypes.cast(stanli._lib.stanli_grad, address), model._m

    def run_cycles(cycles: int) -> None:
        if loop(evaluate, handle, rows.ctypes.data, *rows.shape, gradient.ctypes.data, cycles):
            raise RuntimeError("stanli could not evaluate a point")

    run_cycles(1)
    np.testing.assert_array_equal(gradient, model.log_prob_grad(points[-1])[1])
    return ns_per_gradient(run_cycles, len(points), seconds)


def gradient(name: str, data: Path, points: list[Json], seconds: float) -> Json:
    own = SUITE / "stanli_models" / f"{name}.stan"
    code, text = (own if own.exists() else source_of(name)).read_text(), data.read_text()
    start = time.perf_counter()
    model = stanli.Model(stan_code=code, data=text, fast_math=True)
    inputs = [model.unconstrain(point["constrained"]) for point in points]
    model.log_prob_grad(inputs[0])
    compile_seconds = time.perf_counter() - start

    # stanli's density always has the Jacobian, which is all that an empty model block leaves.
    jacobian = stanli.Model(stan_code=code[: code.index("\nmodel {")] + "model {}", data=text)
    sites = list(dict.fromkeys(column.split("[")[0] for column in model.constrained_names))
    answers = []
    for point, free in zip(points, inputs):
        value, slope = model.log_prob_grad(free)
        answers.append(
            {
                "log_density": value,
                "constrained_log_density": value - jacobian.log_prob_grad(free)[0],
                "gradient": shared_gradient(
                    sites, point, {"unconstrained": free, "gradient": slope}
                ),
            }
        )
    return {
        "compile_seconds": compile_seconds,
        "ns_per_gradient": time_in_native_loop(model, inputs, seconds),
        "points": answers,
    }


if __name__ == "__main__":
    serve(gradient=gradient)
