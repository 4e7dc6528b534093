"""The library's errors and warnings, as Python's."""

from __future__ import annotations

import os
import sys
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pplc._core import ErrorKind

#: A file, and the number of a line in it.
Line = tuple[str, int]

_FOLDER = os.path.dirname(__file__) + os.sep


class Error(ValueError):
    """Every fault that pplc finds. Its text reads "file:line: site 'name': cause"."""

    kind: ErrorKind
    #: The text without the line and the site.
    cause: str
    site: str | None
    line: Line | None


class MissingKeyError(Error, KeyError):
    """A name that the data, the draws, a trace or the param store lacks."""

    __str__ = Error.__str__


class PplcWarning(UserWarning):
    """Something that is suspect or slow, but no error."""


def make_error(kind: ErrorKind, cause: bytes, site: str, line: Line | None) -> Error:
    text = cause.decode(errors="replace")
    place = f"{line[0]}:{line[1]}: " if line else ""
    where = f"site '{site}': " if site else ""
    made = MissingKeyError if kind.name in ("MISSING_KEY", "UNKNOWN_SITE") else Error
    error = made(place + where + text)
    error.kind, error.cause, error.site, error.line = kind, text, site or None, line
    return error


def users_file(path: str) -> str | None:
    """The path as it is shown, or None if it is that of one of the package's files."""
    return None if path.startswith(_FOLDER) else path.encode(errors="replace").decode()


def warn(text: str, line: Line | None = None) -> None:
    """Warns at a line, which is by default the innermost one outside the package."""
    if line is None:
        frame = sys._getframe()
        while frame.f_back and users_file(frame.f_code.co_filename) is None:
            frame = frame.f_back
        line = frame.f_code.co_filename, frame.f_lineno
    warnings.warn_explicit(text, PplcWarning, *line)
