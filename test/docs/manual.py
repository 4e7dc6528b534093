"""The pages of the manual, their fenced blocks, and the one program that holds all their C++."""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

FENCE = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.M | re.S)
NAMED_FILE = re.compile(r"`([\w./-]+/[\w.-]+)`")
# What starts a definition that cannot be inside a function.
DEFINITION = re.compile(r"(class|struct|using namespace) |[\w:<>]+ &?(?!main)\w+\(.*\) \{$")


@dataclass
class Block:
    page: Path
    line: int
    language: str
    code: str
    output: str

    def __str__(self) -> str:
        return f"{self.page.relative_to(ROOT)}:{self.line}"


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def read_blocks(page: Path) -> list[Block]:
    text = page.read_text(encoding="utf-8")
    return [
        Block(page, text.count("\n", 0, match.start(2)) + 1, match[1], match[2], match[3] or "")
        for match in FENCE.finditer(text)
        if match[1]
    ]


def context_blocks(page: Path) -> list[Block]:
    """What a page's examples take for granted."""
    context = HERE / "context" / page.name
    return read_blocks(context) if context.exists() and page.parent.name == "docs" else []


def own_blocks(page: Path) -> list[Block]:
    """A page's blocks, without those that quote a file which the page names."""
    paths = [ROOT / name for name in NAMED_FILE.findall(page.read_text(encoding="utf-8"))]
    quotable = [
        "".join(path.read_text(encoding="utf-8").split())
        for path in paths
        if path.is_file() and path.suffix in (".cpp", ".h", ".mlir", ".td", ".txt")
    ]
    return [
        block
        for block in read_blocks(page)
        if block.output or not any("".join(block.code.split()) in text for text in quotable)
    ]


def cpp_blocks(page: Path) -> list[Block]:
    return [block for block in context_blocks(page) + own_blocks(page) if block.language == "cpp"]


def split(block: Block) -> tuple[list[str], str, str]:
    """The includes, the definitions and the statements of a block of C++."""
    includes, parts = [], {True: "", False: ""}
    defines, depth = False, 0
    for number, line in enumerate(block.code.splitlines(), block.line):
        if line.startswith("#include"):
            includes.append(line)
            continue
        if depth == 0:
            defines = DEFINITION.match(line) is not None
            parts[defines] += f'#line {number} "{block.page.name}"\n'
        depth += line.count("{") - line.count("}")
        parts[defines] += line.removeprefix("int main() ") + "\n"
    return includes, parts[True], parts[False]


def program() -> str:
    """Its argument picks a page, and it prints a form feed after each block.

    A page has a namespace, so that the compiler reports a function which nothing calls. A block has
    a scope inside that of the block before it, so that it may use its names or declare them again.
    """
    includes = dict.fromkeys(["#include <ppl/ppl.h>", "#include <iostream>"])
    namespaces = calls = ""
    for number, page in enumerate(pages()):
        definitions = statements = ""
        blocks = cpp_blocks(page)
        for included, defined, stated in map(split, blocks):
            includes |= dict.fromkeys(included)
            definitions += defined
            statements += f"{{\n{stated}std::cout << '\\f';\n"
        body = f"{definitions}void runPage() {{\n{statements}{'}' * len(blocks)}}}\n"
        namespaces += f"namespace {{\nnamespace page{number} {{\n{body}}}\n}}\n"
        calls += f'if (page == "{page.relative_to(ROOT)}") page{number}::runPage();\n'
    main = f"int main(int, char **argv) {{\nconst std::string page = argv[1];\n{calls}}}\n"
    return "\n".join([*includes, "using namespace ppl;", namespaces, main])


if __name__ == "__main__":
    # An edit of the prose alone then costs no build.
    source, text = Path(sys.argv[1]), program()
    if not source.exists() or source.read_text(encoding="utf-8") != text:
        source.write_text(text, encoding="utf-8")
