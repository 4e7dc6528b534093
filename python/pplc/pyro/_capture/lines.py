"""Finds the user's line among the frames of torch, of Pyro and of this package."""

from __future__ import annotations

import contextlib
import functools
import linecache
import os
import sys
import traceback
from collections.abc import Iterator
from types import FrameType

import pyro
import torch

import pplc
from pplc._errors import Line

_LIBRARIES = (
    *(module.__path__[0] + os.sep for module in (torch, pyro, pplc)),
    contextlib.__file__,
)
#: Functions of torch and of Pyro that look at numbers only to raise an error or a warning.
_CHECKS = {"Distribution.__init__", "Distribution._validate_sample", "warn_if_inf", "warn_if_nan"}


@functools.cache
def is_library(path: str) -> bool:
    return path.startswith(_LIBRARIES)


def _frames() -> Iterator[FrameType]:
    """From the innermost, up to and including the user's."""
    frame: FrameType | None = sys._getframe(2)
    while frame:
        yield frame
        frame = frame.f_back if is_library(frame.f_code.co_filename) else None


def user_line() -> Line:
    *_, frame = _frames()
    return frame.f_code.co_filename, frame.f_lineno


def is_checking() -> bool:
    """Whether the numbers that Python looks at now can lead only to an error or a warning."""
    frames = list(_frames())
    if any(frame.f_code.co_qualname in _CHECKS for frame in frames[:-1]):
        return True
    texts = (linecache.getline(frame.f_code.co_filename, frame.f_lineno) for frame in frames)
    return any(text.lstrip().startswith("assert ") and ":=" not in text for text in texts)


def line_of(function: object) -> Line | None:
    """Where a model is defined, if it is a plain function."""
    code = getattr(function, "__code__", None)
    return (
        (code.co_filename, code.co_firstlineno)
        if code and not is_library(code.co_filename)
        else None
    )


def origin_of(error: Exception) -> Line | None:
    """The user's innermost line that an exception has passed."""
    passed = [
        (frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    return next((line for line in reversed(passed) if not is_library(line[0])), None)
