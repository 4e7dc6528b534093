#!/usr/bin/env python3
"""Runs clang-tidy in parallel, on the sources that have been rebuilt since they last passed.

Build first. Ninja remakes an object whenever its source, a header or a flag changes, so a pass
holds for as long as it is newer than the object and than .clang-tidy.

Most of the time goes on headers, so the sources of a folder are first checked several at a time, as
one text. If that fails, for a finding or because two of them clash, each is checked by itself.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CONFIGURATION = Path(__file__).resolve().parent.parent / ".clang-tidy"

MOST_JOINED = 12
# The name that a line declares, if it begins at the margin.
DECLARED = re.compile(
    r"^(?!namespace|using namespace)(?:[\w:<>,]+ [&*]*)+(\w+)(?= ?[(={;\[]| :| final)", re.M
)

Entry = dict[str, str]


def object_of(entry: Entry) -> Path:
    words = shlex.split(entry["command"])
    return Path(entry["directory"], words[words.index("-o") + 1])


def flags_of(entry: Entry) -> list[str]:
    """The command, without its source and its object."""
    words = shlex.split(entry["command"])
    return words[: words.index("-o")]


def batches_of(sources: list[Path], entries: dict[Path, Entry]) -> list[list[Path]]:
    """Those of a batch share their folder and their flags, and declare no name twice."""
    batches: list[tuple[object, set[str], list[Path]]] = []
    for source in sources:
        kind = (source.parent, flags_of(entries[source])) if source in entries else source
        names = set(DECLARED.findall(source.read_text(encoding="utf-8")))
        for other, taken, members in batches:
            if other == kind and len(members) < MOST_JOINED and taken.isdisjoint(names):
                taken |= names
                members.append(source)
                break
        else:
            batches.append((kind, names, [source]))
    return sorted((members for _, _, members in batches), key=len, reverse=True)


def join(batch: list[Path], entry: Entry, path: Path) -> Entry:
    """Writes a batch as one source, and returns the command for that."""
    texts = (f'#line 1 "{source}"\n{source.read_text(encoding="utf-8")}' for source in batch)
    path.write_text("".join(texts), encoding="utf-8")
    words = [*flags_of(entry), "-iquote", str(batch[0].parent), "-c", str(path)]
    return {"directory": entry["directory"], "file": str(path), "command": shlex.join(words)}


def outline_headers(entries: list[Entry], database: Path) -> None:
    """Writes the commands anew, for precompiled headers without the bodies of their functions.

    Those are other projects' headers. Walking their bodies would take a third of the time.
    """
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


def run(database: Path, source: Path) -> tuple[bool, str]:
    result = subprocess.run(
        # The build reports the compiler's warnings. Here, what only a template uses seems unused.
        ["clang-tidy-22", "--quiet", "--extra-arg=-Wno-error", f"--config-file={CONFIGURATION}"]
        + ["-p", str(database), str(source)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    return result.returncode == 0, result.stdout


def check(database: Path, batch: list[Path], joined: Path | None) -> list[Path]:
    """Returns the sources that pass."""
    start = time.monotonic()
    passed, report = batch, ""
    if joined is None or not run(database, joined)[0]:
        results = {source: run(database, source) for source in batch}
        passed = [source for source, (is_clean, _) in results.items() if is_clean]
        report = "".join(output for is_clean, output in results.values() if not is_clean)
    names = " ".join(source.name for source in batch)
    seconds, folder = time.monotonic() - start, os.path.relpath(batch[0].parent)
    print(f"{seconds:5.1f} s  {folder}: {names}\n{report}", end="", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("sources", type=Path, nargs="+", help=".cpp files")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()

    entries = json.loads((arguments.build / "compile_commands.json").read_text())
    by_source = {Path(entry["file"]).resolve(): entry for entry in entries}
    objects = {source: object_of(entry) for source, entry in by_source.items()}
    sources = [source.resolve() for source in arguments.sources]
    due = [source for source in sources if not has_passed(source, objects.get(source))]
    database = arguments.build.resolve() / "tidy"
    database.mkdir(exist_ok=True)

    batches = batches_of(due, by_source)
    joined = [database / f"{n}.cpp" if len(batch) > 1 else None for n, batch in enumerate(batches)]
    entries += [join(b, by_source[b[0]], path) for b, path in zip(batches, joined) if path]
    if due:
        outline_headers(entries, database)
    passed = 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for clean in pool.map(lambda *batch: check(database, *batch), batches, joined):
            passed += len(clean)
            for source in clean:
                if source in objects and objects[source].exists():
                    stamp_of(objects[source]).touch()
    print(f"{passed} passed, {len(due) - passed} failed, {len(sources) - len(due)} unchanged")
    return 0 if passed == len(due) else 1


if __name__ == "__main__":
    sys.exit(main())
