"""Runs long work on a thread of its own, so that this one can show progress and hear Ctrl-C."""

from __future__ import annotations

import shutil
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from pplc import _core
from pplc._errors import warn

T = TypeVar("T")

_SECONDS_BETWEEN_UPDATES = 0.2


class _Bar:
    """One line of standard error, which a terminal and a notebook both redraw after a return."""

    def __init__(self, title: str, chains: int) -> None:
        self.title, self.chains = title, chains
        self.start = time.monotonic()
        self.shown = ""

    def draw(self, monitor: _core.Monitor) -> None:
        chains = list(monitor.chains().values())
        share = sum(chain.done / max(chain.total, 1) for chain in chains) / self.chains
        text = f"{self.title} [{'#' * int(20 * share):<20}] {share:4.0%}"
        text += f"  {time.monotonic() - self.start:.0f} s"
        if divergences := sum(chain.divergences for chain in chains):
            text += f"  {divergences} divergences"
        text = text[: shutil.get_terminal_size().columns - 1]
        print(f"\r{text:<{len(self.shown)}}", end="", file=sys.stderr, flush=True)
        self.shown = text

    def end(self, monitor: _core.Monitor) -> None:
        if self.shown:
            self.draw(monitor)
            print(file=sys.stderr)


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def run(
    title: str, work: Callable[[_core.Monitor], T], progress: bool | None, chains: int = 1
) -> T:
    """After Ctrl-C, returns what the work has finished. A second Ctrl-C does not wait for that."""
    monitor = _core.Monitor()
    result: Future[T] = Future()
    finished = threading.Event()

    def body() -> None:
        try:
            result.set_result(work(monitor))
        except BaseException as error:
            result.set_exception(error)
        finished.set()

    bar = _Bar(title, max(chains, 1))
    shows = _is_watched() if progress is None else progress
    stopped = False
    threading.Thread(target=body, name=f"pplc {title}").start()
    try:
        while not finished.wait(_SECONDS_BETWEEN_UPDATES):
            if shows:
                bar.draw(monitor)
    except KeyboardInterrupt:
        stopped = True
    finally:
        # Whatever has ended the wait, the work must not go on unseen.
        monitor.stop()
        bar.end(monitor)
    value = result.result()
    if stopped:
        warn(f"{title} was stopped; the result holds what was finished")
    return value
