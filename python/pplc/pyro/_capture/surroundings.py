"""Notices a change to what a model reads besides its arguments."""

from __future__ import annotations

import contextlib
import functools
import operator
import types
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import torch
from pyro.infer import ELBO
from pyro.poutine.messenger import Messenger

from pplc.pyro._capture import lines
from pplc.pyro._capture.arguments import SCALARS

_LIBRARIES = {"math", "numpy", "pandas", "pplc", "pyro", "torch"}


def _is_users(owner: types.ModuleType | type) -> bool:
    name = owner.__module__ if isinstance(owner, type) else owner.__name__
    return name.partition(".")[0] not in _LIBRARIES


def _holds(read: Callable[[], Any], earlier: Any) -> bool:
    try:
        now = read()
    except (IndexError, ValueError):
        return False
    return now is earlier or (
        type(now) is type(earlier) and isinstance(now, (*SCALARS, bytes)) and now == earlier
    )


class Surroundings:
    """The globals, closures and attributes that a model can reach.

    It looks only so deep. A check against Pyro is what finds the rest.
    """

    _DEPTH = 6
    _MOST_ITEMS = 64

    def __init__(self, roots: Iterable[Any]) -> None:
        self._readers: list[Callable[[], Any]] = []
        # It keeps what it has visited alive, so that no other object takes its identity.
        self._seen: dict[int, Any] = {}
        for root in roots:
            self._visit(root, self._DEPTH)
        self._values = [read() for read in self._readers]

    def forget_changed(self) -> None:
        """After a run of the model. What that has changed is the model's own scratch space."""
        pairs = [(r, v) for r, v in zip(self._readers, self._values, strict=True) if _holds(r, v)]
        self._readers, self._values = [r for r, _ in pairs], [v for _, v in pairs]

    def have_changed(self) -> bool:
        with contextlib.suppress(IndexError, ValueError):
            if all(map(operator.is_, map(operator.call, self._readers), self._values)):
                return False
        return not all(map(_holds, self._readers, self._values))

    def _watch(self, read: Callable[[], Any], depth: int) -> None:
        value = read()
        if not isinstance(value, (types.ModuleType, type)):
            self._readers.append(read)
            self._visit(value, depth - 1)

    def _watch_keys(self, table: Mapping[Any, Any], keys: Iterable[Any], depth: int) -> None:
        for key in keys:
            self._watch(functools.partial(table.get, key), depth)

    def _visit(self, value: Any, depth: int) -> None:
        if depth == 0 or isinstance(value, (*SCALARS, torch.Tensor)) or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, types.FunctionType):
            self._visit_function(value, depth)
        elif isinstance(value, types.MethodType):
            self._visit((value.__self__, value.__func__), depth)
        elif isinstance(value, functools.partial):
            self._visit((value.func, *value.args, *value.keywords.values()), depth)
        elif isinstance(value, np.ndarray):
            self._readers.append(value.tobytes)
        elif isinstance(value, (tuple, list, dict)):
            self._visit_container(value, depth)
        elif hasattr(value, "__dict__"):
            self._visit_object(value, depth)

    def _visit_container(self, value: Any, depth: int) -> None:
        if not isinstance(value, tuple):
            self._readers.append(value.__len__)
        if len(value) > self._MOST_ITEMS:
            return
        if isinstance(value, dict):
            self._watch_keys(value, list(value), depth)
            return
        for position, part in enumerate(value):
            if isinstance(value, tuple):
                self._visit(part, depth)
            else:
                self._watch(functools.partial(value.__getitem__, position), depth)

    def _visit_function(self, function: types.FunctionType, depth: int) -> None:
        for cell in function.__closure__ or ():
            if cell != types.CellType():
                self._watch(functools.partial(getattr, cell, "cell_contents"), depth)
        if lines.is_library(function.__code__.co_filename):
            return
        codes, names = [function.__code__], set[str]()
        for code in codes:
            codes += (part for part in code.co_consts if isinstance(part, types.CodeType))
            names.update(code.co_names)
        # The same names may be attributes of a module or a class, as in `settings.rate`.
        tables: list[Mapping[str, Any]] = [function.__globals__]
        for name in sorted(names & function.__globals__.keys()):
            owner = function.__globals__[name]
            if isinstance(owner, (types.ModuleType, type)) and _is_users(owner):
                tables.append(vars(owner))
        for table in tables:
            self._watch_keys(table, sorted(names & table.keys()), depth)

    def _visit_object(self, value: Any, depth: int) -> None:
        is_users, is_module = _is_users(type(value)), isinstance(value, torch.nn.Module)
        if not (is_users or is_module or isinstance(value, (Messenger, ELBO))):
            return
        state = vars(value)
        keys = [key for key in state if not key.startswith("_") or (is_users and not is_module)]
        self._watch_keys(state, keys, depth)
        if is_module:
            self._visit(tuple(state["_modules"].values()), depth)
            self._watch_keys(state["_buffers"], list(state["_buffers"]), depth)
        for kind in filter(_is_users, type(value).__mro__):
            for member in vars(kind).values():
                if isinstance(member, types.FunctionType):
                    self._visit(member, depth)
