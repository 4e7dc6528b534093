"""The commands ppl-run and ppl-opt, which live in the package's library."""

import os
import signal
import sys
from collections.abc import Callable

from pplc import _core


def _run(main: Callable[[list[bytes]], int]) -> int:
    # Python's own handlers would not run until the tool had returned.
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    return main([os.fsencode(word) for word in sys.argv])


def ppl_run() -> int:
    return _run(_core.ppl_run)


def ppl_opt() -> int:
    return _run(_core.ppl_opt)
