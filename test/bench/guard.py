#!/usr/bin/env python3
"""Holds the counted work of each benchmark model to its record, with no clock.

guard.py BIN            fails if a count has moved far from work.json
guard.py BIN --update   writes work.json again
"""

from __future__ import annotations

import argparse
import importlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
RECORD = HERE / "work.json"
sys.dont_write_bytecode = True
sys.path.insert(0, str(HERE.parents[1] / "bench" / "suite"))
synthetic = importlib.import_module("synthetic")

Counts = dict[str, int]

# A count may grow by this factor, or fall by its square: only a recorded gain is guarded.
ALLOWED = 1.25
# The newest group shows what a new model can expect only while nobody has seen where its work goes.
UNSEEN = synthetic.NAMES["biology"]
# Added to both sides of a ratio, since a few pages more or less cost next to nothing.
FLOORS = {"instructions": 50, "traffic": 32768, "memory": 32768}
# Its full data takes longer to make than all the rest.
MAKERS = synthetic.MAKERS | {"logistic_large": partial(synthetic.logistic_large, 10_000)}


def count(binaries: Path, model: str) -> Counts:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as data:
        data.write(json.dumps(MAKERS[model]()))
        data.flush()
        command = [str(binaries / "ppl-bench"), "count", model, data.name]
        return dict(json.loads(subprocess.check_output(command)))


def faults(found: dict[str, Counts], recorded: dict[str, Counts]) -> Iterator[str]:
    for model in sorted(found.keys() ^ recorded.keys()):
        yield f"{model}: {'has no record' if model in found else 'is no longer a model'}"
    for model in sorted(found.keys() & recorded.keys()):
        for name, floor in FLOORS.items():
            now, before = found[model][name], recorded[model][name]
            if not ALLOWED**-2 <= (now + floor) / (before + floor) <= ALLOWED:
                change = "rose" if now > before else "fell"
                yield f"{model}: {name} {change} from {before:,} to {now:,}"


def main() -> int:
    parser = argparse.ArgumentParser(description="Holds the work of the models to its record.")
    parser.add_argument("bin", type=Path, help="where ppl-bench is")
    parser.add_argument("--update", action="store_true", help=f"write {RECORD.name} again")
    args = parser.parse_args()
    found = {model: count(args.bin, model) for model in MAKERS if model not in UNSEEN}
    moved = list(faults(found, json.loads(RECORD.read_text())))
    for fault in moved:
        print(fault)
    if args.update:
        rows = (f'  "{model}": {json.dumps(counts)}' for model, counts in found.items())
        RECORD.write_text("{\n" + ",\n".join(rows) + "\n}\n")
    elif moved:
        print(f"If that is meant, run: test/bench/guard.py {args.bin} --update")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
