"""The engines, how their environments are installed, and how their drivers are run."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from protocol import PEERS, RIVALS, SUITE

PEER_PYTHON, RIVAL_PYTHON = PEERS / "bin" / "python", RIVALS / "bin" / "python"
PEER_PACKAGES = """
    python=3.12 pyro-ppl=1.9.1 pytorch-cpu=2.10.0 numpyro=0.21.0 jax=0.10.2 jaxlib=0.10.2
    cmdstan=2.39.0 arviz-stats=1.3.2 numpy=2.5 scipy=1.18
"""
PEER_ENVIRONMENT = {
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONNOUSERSITE": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "JAX_PLATFORMS": "cpu",
    # Keeps large temporaries on the heap, so the peers take no page faults per gradient.
    "MALLOC_MMAP_THRESHOLD_": str(1 << 25),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
}
# These hold OpenBLAS to an older kernel, which would handicap the peers.
DROPPED_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
# With this, "pplc" would be timed without its data reductions.
DROPPED_VARIABLES_OF_PPLC = ("PPL_BENCH_NO_REDUCE",)


class Failure(Exception):
    """An engine crashed or gave a wrong answer."""


@dataclass(frozen=True)
class Engine:
    title: str
    command: tuple[object, ...]
    modes: tuple[str, ...] = ("gradient", "sample")
    is_peer: bool = True
    flags: tuple[str, ...] = ()


def known_engines(binaries: Path) -> dict[str, Engine]:
    own = (binaries / "ppl-bench",)
    return {
        "pplc": Engine("pplc", own, is_peer=False),
        "unreduced": Engine("pplc unreduced", own, is_peer=False, flags=("--no-reduce",)),
        "plain": Engine("pplc plain", own, ("sample",), is_peer=False, flags=("--plain",)),
        "captured": Engine(
            "pplc.pyro", ("python3", "-B", SUITE / "captured_driver.py"), is_peer=False
        ),
        "stan": Engine("Stan", (PEER_PYTHON, SUITE / "stan_driver.py")),
        "numpyro": Engine("NumPyro", (PEER_PYTHON, SUITE / "numpyro_driver.py")),
        "stanli": Engine("stanli", (RIVAL_PYTHON, SUITE / "stanli_driver.py"), ("gradient",)),
        "nutpie": Engine("nutpie", (RIVAL_PYTHON, SUITE / "nutpie_driver.py"), ("sample",)),
        "low-rank": Engine(
            "nutpie low-rank",
            ("env", "NUTPIE_ADAPTATION=low_rank", RIVAL_PYTHON, SUITE / "nutpie_driver.py"),
            ("sample",),
        ),
    }


def execute(command: Sequence[object], timeout: float, is_peer: bool = True) -> str:
    """A command's standard output."""
    dropped = DROPPED_VARIABLES + DROPPED_VARIABLES_OF_PPLC
    environment = {name: value for name, value in os.environ.items() if name not in dropped}
    environment |= PEER_ENVIRONMENT if is_peer else {}
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words, env=environment, capture_output=True, text=True, timeout=timeout
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"no answer in {timeout:g} s") from None
    if done.returncode:
        raise Failure(f"exit status {done.returncode}: {done.stderr.strip()[-400:]}")
    return done.stdout


def install(*command: object) -> None:
    if subprocess.run([str(word) for word in command], stdout=sys.stderr).returncode:
        sys.exit("error: the peers could not be installed; --engines pplc,unreduced needs none")


def install_peers() -> None:
    """Stan, NumPyro and Pyro, unless they are there."""
    if PEER_PYTHON.exists() and (PEERS / "bin" / "cmdstan" / "bin" / "stanc").exists():
        return
    if not shutil.which("micromamba"):
        sys.exit(
            "error: installing the peers needs micromamba; --engines pplc,unreduced needs none"
        )
    install("micromamba", "create", "-y", "-p", PEERS, "-c", "conda-forge", *PEER_PACKAGES.split())


def install_rivals() -> None:
    """stanli and nutpie, unless they are there. pip keeps them apart from micromamba's packages."""
    wanted, installed = SUITE / "requirements.txt", RIVALS / "requirements.txt"
    if installed.exists() and installed.read_text() == wanted.read_text():
        return
    install(PEER_PYTHON, "-m", "venv", RIVALS)
    install(RIVAL_PYTHON, "-m", "pip", "install", "-q", "--disable-pip-version-check", "-r", wanted)
    shutil.copy(wanted, installed)
