"""Tries each form of a capture, and says so if none is right."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from pplc._errors import Error, Line, warn
from pplc.pyro._capture import lines
from pplc.pyro._capture.graph import Unsupported
from pplc.pyro._capture.program import Stale
from pplc.pyro._capture.sites import Form

T = TypeVar("T")


def first_that_holds(attempt: Callable[[Form], T]) -> T:
    """Raises the first failure as Unsupported, since the plainest form has the clearest one."""
    failures = []
    for form in Form:
        try:
            return attempt(form)
        except Unsupported as failure:
            failures.append(failure)
            if failure.is_final:
                break
        except Error as error:
            where = f" at the site '{error.site}'" if error.site else ""
            failures.append(
                Unsupported(f"the compiler refuses it{where}: {error.cause}", error.line)
            )
        except Stale:
            failures.append(Unsupported("it changes its own arguments"))
            break
        except Exception as error:
            # If the fault is the model's own, Pyro meets it too, and raises it.
            failures.append(
                Unsupported(f"recording it has raised {error!r}", lines.origin_of(error))
            )
            break
    raise failures[0]


def warn_of_fallback(failure: Unsupported, model: object, instead: str) -> None:
    line: Line = failure.line or lines.line_of(model) or lines.user_line()
    warn(
        f"the model is not compiled, since {failure}. {instead}, rightly and at its own speed", line
    )
