#!/usr/bin/env python3
"""Keeps a page of the documentation true, by running its examples.

The first `cpp` block of a page is the top of a program, and the others are its main(), in order. A
`text` block straight after a `cpp` or an `sh` block is what that prints, with "..." for any text.
An `sh` block runs only if it has one.
"""

from __future__ import annotations

import argparse
import doctest
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

BLOCK = re.compile(r"^```(cpp|sh)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.M | re.S)
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@dataclass
class Block:
    code: str
    output: str
    line: int


def read_blocks(page: Path, language: str) -> list[Block]:
    text = page.read_text(encoding="utf-8")
    return [
        Block(match[2], match[3] or "", text.count("\n", 0, match.start(2)) + 1)
        for match in BLOCK.finditer(text)
        if match[1] == language
    ]


def extract(page: Path) -> str:
    """The page's program. It prints a form feed after each block."""
    top, *rest = (f'#line {b.line} "{page.name}"\n{b.code}' for b in read_blocks(page, "cpp"))
    body = "".join(code + "std::cout << '\\f';\n" for code in rest)
    return f"{top}int main() {{\n{body}}}\n"


def check(page: Path, tools: Path, program: Path | None, folder: Path) -> bool:
    environment = {**os.environ, "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    (folder / "examples").symlink_to(EXAMPLES)

    def run(command: Sequence[str | Path]) -> str:
        result = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            check=False,
        )
        return result.stdout + (f"[status {result.returncode}]\n" if result.returncode else "")

    results: list[tuple[Block, str]] = []
    if program:
        blocks = read_blocks(page, "cpp")[1:]
        *outputs, ending = run([program]).split("\f")
        if ending or len(outputs) != len(blocks):
            print(f"the program stopped after {len(outputs)} blocks:\n{ending}")
            return False
        results += zip(blocks, outputs)
    for block in read_blocks(page, "sh"):
        if block.output:
            results.append((block, run(["bash", "-eo", "pipefail", "-c", block.code])))

    matches = doctest.OutputChecker().check_output
    wrong = [(b, got) for b, got in results if not matches(b.output, got, doctest.ELLIPSIS)]
    for block, got in wrong:
        print(f"{page}:{block.line}: the page says\n{block.output}but the output is\n{got}")
    print(f"{len(results) - len(wrong)} passed, {len(wrong)} failed")
    return bool(results) and not wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    extracting = commands.add_parser("extract", help="write the page's C++ program")
    extracting.add_argument("page", type=Path)
    extracting.add_argument("source", type=Path)
    checking = commands.add_parser("check", help="compare what the examples print")
    checking.add_argument("page", type=Path)
    checking.add_argument("tools", type=Path, help="the folder of ppl-opt and ppl-run")
    checking.add_argument("--program", type=Path, help="the page's program, built")
    arguments = parser.parse_args()

    if arguments.command == "extract":
        arguments.source.write_text(extract(arguments.page), encoding="utf-8")
        return 0
    with tempfile.TemporaryDirectory() as folder:
        program = arguments.program and arguments.program.resolve()
        return 0 if check(arguments.page, arguments.tools.resolve(), program, Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main())
