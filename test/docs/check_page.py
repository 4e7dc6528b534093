#!/usr/bin/env python3
"""Keeps a page of the manual true: runs its examples, and follows its links.

docs/contributing.md says what is done with each kind of block.
"""

from __future__ import annotations

import argparse
import doctest
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import manual
from manual import Block

# A definition for a value of each type that a fragment of IR may take for granted.
STAND_INS = {
    "!ppl.dist": "ppl.dist Normal(loc = 0.0, scale = 1.0)",
    "!ppl.plate": 'ppl.plate "plate" size %free.size dim -1',
    "!ppl.support": "ppl.support positive()",
}
WRONG_TYPE = re.compile(r"use of value '%(\w+)' expects different type than prior uses: '(.*?)' vs")


class Folder:
    """Where the examples of one page run. It starts with `examples/` in it."""

    def __init__(self, path: Path, tools: Path) -> None:
        self.path = path
        self.environment = {**os.environ, "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
        self.environment["PYTHONPATH"] = str(tools.parent / "python")
        # ArviZ announces its next version at its first import of each day.
        self.environment["PYTHONWARNINGS"] = "ignore::FutureWarning:arviz"
        (path / "examples").symlink_to(manual.ROOT / "examples")

    def run(self, command: Sequence[str | Path], text: str = "") -> tuple[str, int]:
        result = subprocess.run(
            command,
            cwd=self.path,
            env=self.environment,
            input=text,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            check=False,
        )
        # ppl-opt ends in an empty line, which a page does not show.
        return re.sub(r"(?<=}\n)\n\Z", "", result.stdout), result.returncode


def compare(block: Block, output: str) -> Iterator[str]:
    if not doctest.OutputChecker().check_output(block.output, output, doctest.ELLIPSIS):
        yield f"{block}: the page says\n{block.output}but the output is\n{output}"


def check_program(
    blocks: list[Block], command: Sequence[str | Path], folder: Folder
) -> Iterator[str]:
    """The command runs the blocks in turn, and prints a form feed after each."""
    if not blocks:
        return
    printed, status = folder.run(command)
    *outputs, ending = printed.split("\f")
    for block, output in zip(blocks, outputs):
        if block.output:
            yield from compare(block, output)
    if status or len(outputs) != len(blocks):
        block = blocks[min(len(outputs), len(blocks) - 1)]
        yield f"{block}: the program stopped with status {status}:\n{ending}"


def check_shell(block: Block, folder: Folder) -> Iterator[str]:
    output, status = folder.run(["bash", "-eo", "pipefail", "-c", block.code])
    if block.output:
        yield from compare(block, output + (f"[status {status}]\n" if status else ""))
    elif status:
        yield f"{block}: the command failed; mend it, or see test/docs/elsewhere.txt:\n{output}"


def as_model(fragment: str, types: dict[str, str]) -> str:
    lines = ['%free.size = ppl.data "free.size" : tensor<i64>']
    for name, kind in types.items():
        lines.append(f"%{name} = " + STAND_INS.get(kind, f'ppl.data "free.{name}" : {kind}'))
    return "\n".join(["ppl.model @fragment {", *lines, fragment, "}"])


def check_ir(block: Block, folder: Folder) -> Iterator[str]:
    """The parser's errors tell the type of each value that a fragment uses and does not define."""
    whole = "ppl.model" in block.code
    defined = re.findall(r"%(\w+)(?::\d+)? (?:=|<|by)", block.code)
    free = set(re.findall(r"%(\w+)", block.code)) - set(defined)
    types = dict.fromkeys(sorted(free), "tensor<?xf64>")
    for _ in range(len(free) + 1):
        output, status = folder.run(
            ["ppl-opt"], block.code if whole else as_model(block.code, types)
        )
        wrong = WRONG_TYPE.search(output)
        if not wrong or wrong[1] not in free:
            break
        types[wrong[1]] = wrong[2]
    if status:
        yield f"{block}: {output}"


def run_elsewhere(page: Path) -> dict[str, str]:
    """By the start of a block of the page, the file that does what it shows."""
    lines = (manual.HERE / "elsewhere.txt").read_text(encoding="utf-8").splitlines()
    rows = [[cell.strip() for cell in line.split("|")] for line in lines if "|" in line]
    return {start: runner for name, start, runner in rows if manual.ROOT / name == page}


def check_blocks(page: Path, program: Path, python: str | None, folder: Folder) -> Iterator[str]:
    blocks = manual.own_blocks(page)
    for start, runner in run_elsewhere(page).items():
        rest = [block for block in blocks if not block.code.startswith(start)]
        if len(rest) == len(blocks) or not (manual.ROOT / runner).exists():
            yield f"test/docs/elsewhere.txt: the row for '{start}' is out of date"
        blocks = rest

    context = manual.context_blocks(page)
    for number, block in enumerate((b for b in blocks if b.language == "json"), 1):
        name = f"example-{number}.json"
        (folder.path / name).write_text(block.code, encoding="utf-8")
        if not any(name in reader.code for reader in context):
            yield f"{block}: nothing runs this block; read {name} in test/docs/context/{page.name}"
    for block in context:
        if block.language == "sh":
            yield from check_shell(block, folder)

    command = [program, page.relative_to(manual.ROOT)]
    yield from check_program(manual.cpp_blocks(page), command, folder)
    if python:
        scripts = [block for block in blocks if block.language == "python"]
        script = "".join(f"{block.code}print(end='\\f')\n" for block in scripts)
        (folder.path / "page.py").write_text(script, encoding="utf-8")
        yield from check_program(scripts, [python, "-u", "page.py"], folder)
    for block in blocks:
        if block.language == "sh":
            yield from check_shell(block, folder)
        elif block.language == "mlir":
            yield from check_ir(block, folder)
        elif block.language not in ("cpp", "json", "python"):
            yield f"{block}: nothing runs this block; see docs/contributing.md"


def prose(page: Path) -> str:
    return manual.FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> list[str]:
    titles = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def check_links(page: Path) -> Iterator[str]:
    for name, anchor in re.findall(
        r"\]\(([\w./-]*)(?:#([\w-]+))?\)", re.sub("`.*?`", "", prose(page))
    ):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{page.name}: the link to {name}#{anchor} leads nowhere"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("tools", type=Path, help="the folder of ppl-opt and ppl-run")
    parser.add_argument("program", type=Path, help="what manual.py writes, built")
    parser.add_argument("--python", help="runs the blocks of Python, if the package is built")
    arguments = parser.parse_args()

    page = arguments.page.resolve()
    with tempfile.TemporaryDirectory() as path:
        folder = Folder(Path(path), arguments.tools.resolve())
        faults = [
            *check_links(page),
            *check_blocks(page, arguments.program.resolve(), arguments.python, folder),
        ]
    print(*faults, f"{page.name}: {len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
