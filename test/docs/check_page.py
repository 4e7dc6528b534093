#!/usr/bin/env python3
"""Keeps a page of the documentation true, by running its examples.

The first `cpp` block of a page is the top of a program, and the others are its main(), in order. A
`text` block straight after a `cpp` or an `sh` block is what that prints, with "..." for any text.
An `sh` block runs only if it has one.

The pages of a folder share one program, which is quicker to build. All their `cpp` blocks are
statements, and the program's argument picks the page.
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

FOLDER_TOP = "#include <ppl/ppl.h>\n#include <iostream>\nusing namespace ppl;\n"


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


def located(page: Path, block: Block) -> str:
    return f'#line {block.line} "{page.name}"\n{block.code}'


def statements(page: Path, blocks: list[Block]) -> str:
    """The blocks in turn, with a form feed printed after each."""
    return "".join(located(page, block) + "std::cout << '\\f';\n" for block in blocks)


def extract_page(page: Path) -> str:
    top, *rest = read_blocks(page, "cpp")
    return f"{located(page, top)}int main() {{\n{statements(page, rest)}}}\n"


def extract_folder(folder: Path) -> str:
    branches = "".join(
        f'if (page == "{page.stem}") {{\n{statements(page, read_blocks(page, "cpp"))}}}\n'
        for page in sorted(folder.glob("*.md"))
    )
    main = "int main(int, char **argv) {\nconst std::string page = argv[1];\n"
    return f"{FOLDER_TOP}{main}{branches}}}\n"


def check(page: Path, tools: Path, program: Path | None, *, shared: bool = False) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        return check_in(Path(folder), page, tools, program, shared=shared)


def check_in(folder: Path, page: Path, tools: Path, program: Path | None, *, shared: bool) -> bool:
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
        # ppl-opt ends in an empty line, which a page does not show.
        output = re.sub(r"(?<=}\n)\n\Z", "", result.stdout)
        return output + (f"[status {result.returncode}]\n" if result.returncode else "")

    results: list[tuple[Block, str]] = []
    if program:
        blocks = read_blocks(page, "cpp")[0 if shared else 1 :]
        *outputs, ending = run([program, page.stem] if shared else [program]).split("\f")
        if ending or len(outputs) != len(blocks):
            print(f"{page}: the program stopped after {len(outputs)} blocks:\n{ending}")
            return False
        results += zip(blocks, outputs)
    for block in read_blocks(page, "sh"):
        if block.output:
            results.append((block, run(["bash", "-eo", "pipefail", "-c", block.code])))

    matches = doctest.OutputChecker().check_output
    wrong = [(b, got) for b, got in results if not matches(b.output, got, doctest.ELLIPSIS)]
    for block, got in wrong:
        print(f"{page}:{block.line}: the page says\n{block.output}but the output is\n{got}")
    print(f"{page.name}: {len(results) - len(wrong)} passed, {len(wrong)} failed")
    return bool(results) and not wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    extracting = commands.add_parser("extract", help="write the page's C++ program")
    extracting.add_argument("page", type=Path, help="a page, or a folder of them")
    extracting.add_argument("source", type=Path)
    checking = commands.add_parser("check", help="compare what the examples print")
    checking.add_argument("page", type=Path, help="a page, or a folder of them")
    checking.add_argument("tools", type=Path, help="the folder of ppl-opt and ppl-run")
    checking.add_argument("--program", type=Path, help="the page's program, built")
    arguments = parser.parse_args()

    shared = arguments.page.is_dir()
    if arguments.command == "extract":
        extract = extract_folder if shared else extract_page
        arguments.source.write_text(extract(arguments.page), encoding="utf-8")
        return 0
    pages = sorted(arguments.page.glob("*.md")) if shared else [arguments.page]
    program = arguments.program and arguments.program.resolve()
    passed = [check(page, arguments.tools.resolve(), program, shared=shared) for page in pages]
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
