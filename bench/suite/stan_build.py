"""Builds Stan models into the cache, leaving the CmdStan installation untouched."""

from __future__ import annotations

import fcntl
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from protocol import CACHE, PEERS, SUITE, digest, is_held_to_avx2

CMDSTAN = PEERS / "bin" / "cmdstan"
MATH = CMDSTAN / "stan" / "lib" / "stan_math"
MAINS = {
    "gradient": SUITE / "stan_gradient.cpp",
    "library": SUITE / "stan_bridge.cpp",
    "sample": CMDSTAN / "src" / "cmdstan" / "main.cpp",
}

CXX = os.environ.get("PPLC_STAN_CXX") or str(PEERS / "bin" / "x86_64-conda-linux-gnu-g++")
IS_CLANG = "clang" in Path(CXX).name
STANC_LEVEL = "--O1"

COMMON_FLAGS = """
    -std=c++17 -O3 -march=native -fno-math-errno -fvisibility=hidden -pthread -w
    -D_REENTRANT -DSTAN_NO_RANGE_CHECKS -DBOOST_DISABLE_ASSERTS -DTBB_INTERFACE_NEW -DNDEBUG
"""
# What CmdStan's makefile adds under STAN_CPP_OPTIMS. Link-time optimisation gains nothing.
CLANG_OPTIMS = "-fvectorize -fslp-vectorize -fstrict-return -funroll-loops"
GCC_OPTIMS = (
    "-fweb -fivopts -ftree-loop-linear -floop-strip-mine -floop-block "
    "-floop-nest-optimize -ftree-vectorize -ftree-loop-distribution -funroll-loops "
    "-floop-unroll-and-jam -fsplit-loops"
)
INCLUDES = [
    CMDSTAN / "src",
    CMDSTAN / "stan" / "src",
    *CMDSTAN.glob("lib/CLI11*"),
    *CMDSTAN.glob("stan/lib/rapidjson_*"),
    MATH,
    *MATH.glob("lib/eigen_*"),
    *MATH.glob("lib/boost_*"),
    *MATH.glob("lib/sundials_*/include"),
    *MATH.glob("lib/sundials_*/src/sundials"),
]
FLAGS = [
    *COMMON_FLAGS.split(),
    *(["-mno-avx512f"] if is_held_to_avx2() else []),
    *(CLANG_OPTIMS if IS_CLANG else GCC_OPTIMS).split(),
    *(f"-I{folder}" for folder in INCLUDES),
    "-idirafter",
    str(PEERS / "include"),
]
LIBRARIES = [
    PEERS / "lib" / "libtbb.so",
    f"-Wl,-rpath,{PEERS / 'lib'}",
    f"-L{PEERS / 'lib'}",
    *sorted(MATH.glob("lib/sundials_*/lib/*.a")),
]


# nutpie needs a shared library that any thread may call. The last flag keeps that cheap.
LIBRARY_FLAGS = [*FLAGS, "-DSTAN_THREADS", "-fPIC", "-ftls-model=initial-exec"]


def cpu_features() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line for line in lines if line.startswith(("flags", "Features"))), "")


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True, stdout=sys.stderr)


def build_once(target: Path, build: Callable[[], None]) -> float:
    """Builds `target` unless it is cached; returns the seconds its one cold build took."""
    stamp = target.with_name(target.name + ".seconds")
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.with_name(target.name + ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists():
            print(f"building {target.relative_to(CACHE)}", file=sys.stderr)
            start = time.perf_counter()
            build()
            stamp.write_text(str(time.perf_counter() - start))
    return float(stamp.read_text())


def source_of(model: str) -> Path:
    return SUITE / "stan" / f"{model}.stan"


def precompiled_header(folder: Path, flags: list[str]) -> list[object]:
    """The compiler flags that use the precompiled model header."""
    header = folder / "model_header.hpp"
    compiled = folder / "model_header.hpp.gch"

    def build() -> None:
        header.write_text("#include <stan/model/model_header.hpp>\n")
        extra = ["-fpch-instantiate-templates"] if IS_CLANG else []
        run(CXX, *flags, *extra, "-x", "c++-header", header, "-o", compiled)

    build_once(compiled, build)
    return ["-include-pch", compiled] if IS_CLANG else ["-include", header]


def build_model(model: str, mode: str) -> tuple[Path, float]:
    """The model linked with one of MAINS, and the cold seconds of stanc, compiling and linking."""
    flags, link = (LIBRARY_FLAGS, ["-shared"]) if mode == "library" else (FLAGS, [])
    root = CACHE / "stan" / digest(CXX, Path(CXX).resolve(), flags, cpu_features())
    use_header = precompiled_header(root, flags)
    main = root / f"{mode}-{digest(MAINS[mode].read_text())}.o"
    build_once(main, lambda: run(CXX, *flags, *use_header, "-c", MAINS[mode], "-o", main))

    source = source_of(model)
    folder = root / f"{model}-{digest(source.read_text(), STANC_LEVEL)}"
    cpp, compiled, program = folder / "model.cpp", folder / "model.o", folder / main.stem

    def compile_model() -> None:
        run(CMDSTAN / "bin" / "stanc", STANC_LEVEL, f"--o={cpp}", source)
        run(CXX, *flags, *use_header, "-c", cpp, "-o", compiled)

    seconds = build_once(compiled, compile_model)
    seconds += build_once(
        program, lambda: run(CXX, *flags, *link, compiled, main, *LIBRARIES, "-o", program)
    )
    return program, seconds
