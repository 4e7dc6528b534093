#!/usr/bin/env python3
"""Holds the installed headers to the rules that let them grow."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
# Those that a user fills with designated initialisers.
STRUCT = re.compile(
    r"^( *)struct (\w+Options|Chain|DrawSink|Infer|Init|ReparamResult|Requirement) \{\n(.*?)^\1\};",
    re.M | re.S,
)


def check(header: Path) -> Iterator[str]:
    text = re.sub(r" *//.*", "", header.read_text(encoding="utf-8"))
    for name in re.findall(r'#include [<"](.*)[>"]', text):
        if not re.fullmatch(r"[a-z_]+|mpi\.h|stdlib\.h|ppl/.*", name) and header.name != "Eigen.h":
            yield f"{name} is neither standard nor installed"
    for _, struct, body in STRUCT.findall(text):
        members = [member.strip() for member in body.split(";")]
        fields = [m for m in members if m and not m.startswith("using") and not m.endswith("const")]
        for field in fields:
            # Under -Wextra, a user's program could not leave it out.
            if "=" not in field:
                yield f"{struct}: '{field}' needs a default"
            if struct.endswith("Options") and re.match(r"(u?int\w*|size_t) ", field):
                yield f"{struct}: '{field}' needs Integer, so that any integer fits it"
        names = [field.split("=")[0].split()[-1].lower() for field in fields]
        if names != sorted(names):
            yield f"{struct}: the fields are not in alphabetical order"


def main() -> int:
    faults = [f"{path}: {fault}" for path in sorted(INCLUDE.rglob("*.h")) for fault in check(path)]
    print(*faults, f"{len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
