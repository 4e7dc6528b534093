#!/usr/bin/env python3
"""Fills a folder with a fuzzer's first inputs, which it takes from the tests and the examples.

For the model fuzzer it also writes FOLDER.dict, with the words of the dialect and of its families.
"""

from __future__ import annotations

import argparse
import ast
import hashlib
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def files(*patterns: str) -> list[bytes]:
    return [path.read_bytes() for pattern in patterns for path in sorted(ROOT.glob(pattern))]


def literals(pattern: str) -> Iterator[bytes]:
    """The strings in C++ sources."""
    for source in files(pattern):
        for raw, quoted in re.findall(r'R"\((.*?)\)"|("(?:[^"\\\n]|\\.)*")', source.decode()):
            yield (ast.literal_eval(quoted) if quoted else raw).encode()


def models() -> Iterator[bytes]:
    for text in files("examples/*.mlir", "test/lit/**/*.mlir", "test/lit/**/*.test"):
        for model in re.findall(rb"^ppl\.model .*?^}", text, re.MULTILINE | re.DOTALL):
            yield re.sub(rb"^ +| *//.*\n", b"", model, flags=re.MULTILINE)


def seeds(target: str) -> list[bytes]:
    if target == "model":
        return list(models())
    if target == "json":
        values = list(literals("test/unit/Data/JsonTest.cpp"))
        members = [b'{"x": ' + value + b"}" for value in values if value.startswith(b"[")]
        return files("examples/*.json", "test/lit/**/*.json") + values + members
    if target == "table":
        tables = [text for text in literals("test/unit/Data/TableTest.cpp") if b"\n" in text]
        return files("test/lit/**/*.csv") + tables
    if target == "npy":
        return files("test/**/*.npy")
    return files("test/**/params*.json", "test/unit/Report/Inputs/*.csv")


def dictionary() -> str:
    words = {b"-1", b"0.0", b"inf", b"9223372036854775807", b"?x", b"0x", b"64x", b"tensor<f64>"}
    for model in models():
        words.update(re.findall(rb"(?<![%@\w])[A-Za-z][\w.]+", model))
    words.update(word for word in literals("lib/Distributions/Registry.cpp") if word.isalnum())
    return "".join(f'"{word.decode()}"\n' for word in sorted(words))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=["json", "model", "npy", "saved", "table"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--replay", metavar="PROGRAM", help="then run the target on each input")
    arguments = parser.parse_args()

    arguments.folder.mkdir(parents=True, exist_ok=True)
    inputs = seeds(arguments.target) + files(f"test/fuzz/findings/{arguments.target}/*")
    paths = {arguments.folder / hashlib.sha1(text).hexdigest(): text for text in inputs}
    for path, text in paths.items():
        path.write_bytes(text)
    if arguments.target == "model":
        arguments.folder.with_suffix(".dict").write_text(dictionary())
    if not paths:
        sys.exit("there are no seeds")
    return subprocess.call([arguments.replay, *paths]) if arguments.replay else 0


if __name__ == "__main__":
    sys.exit(main())
