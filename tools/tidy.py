#!/usr/bin/env python3
"""Runs clang-tidy in parallel, on the sources that have been rebuilt since they last passed.

Build first. Ninja remakes an object whenever its source, a header or a flag changes, so a pass
holds for as long as it is newer than the object and than .clang-tidy.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CONFIGURATION = Path(__file__).resolve().parent.parent / ".clang-tidy"

Entry = dict[str, str]


def object_of(entry: Entry) -> Path:
    words = shlex.split(entry["command"])
    return Path(entry["directory"], words[words.index("-o") + 1])


def outline_headers(entries: list[Entry], database: Path) -> None:
    """Writes the commands anew, for precompiled headers without the bodies of their functions.

    Those are other projects' headers. Walking their bodies would take a third of the time.
    """
    database.mkdir(exist_ok=True)
    commands = json.dumps(entries)
    headers = [entry for entry in entries if "-emit-pch" in entry["command"]]
    for number, entry in enumerate(headers):
        outline = database / f"{number}.pch"
        words = [*shlex.split(entry["command"]), "-Xclang", "-skip-function-bodies"]
        words[words.index("-o") + 1] = str(outline)
        subprocess.run(words, cwd=entry["directory"], check=True)
        commands = commands.replace(str(object_of(entry)), str(outline))
    (database / "compile_commands.json").write_text(commands)


def stamp_of(object_file: Path) -> Path:
    return object_file.with_suffix(".tidy")


def has_passed(source: Path, object_file: Path | None) -> bool:
    if object_file is None or not object_file.exists() or not stamp_of(object_file).exists():
        return False
    changed = max(path.stat().st_mtime_ns for path in (source, object_file, CONFIGURATION))
    return stamp_of(object_file).stat().st_mtime_ns > changed


def check(database: Path, source: Path, object_file: Path | None) -> bool:
    start = time.monotonic()
    result = subprocess.run(
        # The build reports the compiler's warnings. Here, what only a template uses seems unused.
        ["clang-tidy-22", "--quiet", "--extra-arg=-Wno-error", "-p", database, source],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    passed = result.returncode == 0
    report = f"{time.monotonic() - start:5.1f} s  {os.path.relpath(source)}\n"
    print(report if passed else report + result.stdout, end="", flush=True)
    if passed and object_file is not None and object_file.exists():
        stamp_of(object_file).touch()
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("sources", type=Path, nargs="+", help=".cpp files")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()

    entries = json.loads((arguments.build / "compile_commands.json").read_text())
    objects = {Path(entry["file"]).resolve(): object_of(entry) for entry in entries}
    sources = [source.resolve() for source in arguments.sources]
    due = [source for source in sources if not has_passed(source, objects.get(source))]
    database = arguments.build.resolve() / "tidy"
    if due:
        outline_headers(entries, database)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = list(pool.map(lambda path: check(database, path, objects.get(path)), due))
    print(
        f"{sum(passed)} passed, {passed.count(False)} failed, {len(sources) - len(due)} unchanged"
    )
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
