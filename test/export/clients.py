#!/usr/bin/env python3
"""Holds an exported model to BridgeStan's Python client, to nutpie and to older processors.

It needs `pip install bridgestan nutpie` and Debian's qemu-user, so ctest does not run it.
The reference posterior of the eight schools is a quadrature, with no sampler in it.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import arviz
import bridgestan
import numpy as np
import nutpie
from nutpie.compile_stan import CompiledStanModel

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
DATA = EXAMPLES / "schools.json"
MODEL = [EXAMPLES / "schools.mlir", "--data", DATA, "--observe", "y"]

# Prints the log density at zero, or the library's error.
PROBE = """
import ctypes as c, sys
library, error, value = c.CDLL(sys.argv[1]), c.c_char_p(), c.c_double()
library.bs_model_construct.restype = c.c_void_p
model = c.c_void_p(library.bs_model_construct(sys.argv[2].encode(), 0, c.byref(error)))
if model:
    library.bs_log_density(model, True, True, (c.c_double * 10)(), c.byref(value), None)
print(value.value if model else error.value.decode())
"""


def run(*command: str | Path, text: str | None = None) -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def report(claim: str, passed: bool) -> bool:
    print("ok    " if passed else "FAILED", claim)
    return passed


def check_client(tool: Path, library: Path) -> bool:
    model = bridgestan.StanModel(library, DATA)
    rng = model.new_rng(1)
    worst = round_trip = 0.0
    for _ in range(20):
        q = model.param_initialize(rng)
        point = json.dumps({"mu": q[0], "tau": q[1], "z": list(q[2:])})
        ours = json.loads(run(tool, "density", *MODEL, "--unconstrained", "--at", "-", text=point))
        expected = np.hstack([ours["log_density"], *ours["gradient"].values()])
        actual = np.hstack(model.log_density_gradient(q))
        worst = max(worst, np.abs(actual - expected).max() / np.abs(expected).max())
        round_trip = max(
            round_trip, np.abs(model.param_unconstrain(model.param_constrain(q)) - q).max()
        )

    # The density is quadratic in z, with the curvature 1 + (tau / sigma)^2.
    sigma = np.array(json.loads(DATA.read_text())["sigma"])
    curvature = -np.diag(model.log_density_hessian(q)[2])[2:]
    hessian = np.abs(curvature / (1 + (np.exp(q[1]) / sigma) ** 2) - 1).max()
    return report(
        f"BridgeStan: density and gradient within {worst:.1e} of ppl-run's, round trip "
        f"{round_trip:.1e}, Hessian {hessian:.1e}",
        worst < 1e-13 and round_trip < 1e-13 and hessian < 1e-8,
    )


def exact_moments(y: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    """The first two moments of mu, log tau and each theta. Given tau, all else is normal."""
    log_tau = np.linspace(-25, 10, 20001)[:, None]
    tau2 = np.exp(2 * log_tau)
    spread = tau2 + sigma**2
    mu_variance = 1 / (1 / 25 + (1 / spread).sum(1, keepdims=True))
    mu = mu_variance * (y / spread).sum(1, keepdims=True)
    evidence = np.log(mu_variance) + mu**2 / mu_variance
    evidence -= (np.log(spread) + y**2 / spread).sum(1, keepdims=True)
    weight = np.exp(evidence / 2 + log_tau) / (1 + tau2 / 25)
    shrink = sigma**2 / spread
    mean = np.hstack([mu, log_tau, shrink * mu + (1 - shrink) * y])
    variance = np.hstack([mu_variance, 0 * tau2, shrink * tau2 + shrink**2 * mu_variance])
    return np.hstack([weight.T @ mean, weight.T @ (mean**2 + variance)])[0] / weight.sum()


def check_nutpie(library: Path, data: dict[str, list[float]]) -> bool:
    # What nutpie.compile_stan_model returns, but for a library that is built already.
    loaded = nutpie._lib.StanLibrary(str(library))
    model = CompiledStanModel(code="", library=loaded, dims={}, _coords={}, model=None, data=None)
    posterior = nutpie.sample(
        model.with_data(**data),
        chains=4,
        draws=5000,
        seed=1,
        target_accept=0.95,
        progress_bar=False,
    ).posterior
    draws = np.dstack([posterior["mu"], np.log(posterior["tau"]), posterior["theta"]])
    draws = np.dstack([draws, draws**2])
    means = draws.mean((0, 1))
    exact = exact_moments(np.array(data["y"]), np.array(data["sigma"]))
    errors = np.array([arviz.mcse(series) for series in np.moveaxis(draws, -1, 0)])
    worst = np.abs((means - exact) / errors).max()
    return report(
        f"nutpie, {len(data['y'])} schools: mu {means[0]:.3f} (exactly {exact[0]:.3f}), log tau "
        f"{means[1]:.3f} ({exact[1]:.3f}); {len(exact)} moments within {worst:.1f} standard errors",
        worst < 4,
    )


def check_processor(library: Path, emulated: str, missing: str | None, expected: float) -> bool:
    qemu = ["qemu-x86_64", "-cpu", f"{emulated},check=off"]
    said = run(*qemu, sys.executable, "-S", "-c", PROBE, library, DATA).strip()
    passed = missing in said if missing else abs(float(said) - expected) < 1e-12
    return report(f"{library.stem} on {emulated}: {said}", passed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", type=Path, help="the path of ppl-run")
    tool = parser.parse_args().tool.resolve()
    with tempfile.TemporaryDirectory() as folder:
        v1, v3, v4 = (Path(folder, f"x86-64{level}.so") for level in ("", "-v3", "-v4"))
        for library in (v1, v3, v4):
            run(tool, "export", *MODEL, "--cpu", library.stem, "--output", library)
        at_zero = bridgestan.StanModel(v1, DATA).log_density(np.zeros(10))
        results = [
            check_client(tool, v3),
            check_nutpie(v3, json.loads(DATA.read_text())),
            check_nutpie(v3, {"y": list(25 * np.sin(np.arange(70))), "sigma": [8.0, 20.0] * 35}),
            check_processor(v1, "qemu64", None, at_zero),
            check_processor(v3, "Haswell", None, at_zero),
            check_processor(v3, "Nehalem", "avx2", at_zero),
            # Without xsave, no operating system saves the wide registers.
            check_processor(v3, "Haswell,-xsave", "avx2", at_zero),
            check_processor(v4, "Haswell", "avx512f", at_zero),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
