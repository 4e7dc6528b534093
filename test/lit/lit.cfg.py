"""Configures lit. Run it on the build's copy of this folder: lit -v build/test/lit/ppl-run.

RUN lines find pplc's binaries by name, and LLVM's FileCheck, count, not and split-file.
"""

import os
import shlex
from pathlib import Path

import lit.formats

here = Path(__file__).resolve().parent

config.name = "pplc"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.environment["PATH"] = os.pathsep.join(
    [config.ppl_tools_dir, config.llvm_tools_dir, config.environment["PATH"]]
)
config.environment["PPL_CACHE_DIR"] = "off"
config.substitutions += [
    ("%examples", shlex.quote(str(here.parent.parent / "examples"))),
    ("%python", shlex.quote(config.python)),
    ("%releases", shlex.quote(str(here.parent / "releases"))),
]
