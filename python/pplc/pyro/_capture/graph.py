"""The record of a run: a graph of operations without writes in place."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any

import torch

from pplc._errors import Line

_numbers = itertools.count()


class Unsupported(Exception):
    """Why a model cannot be compiled, in words that follow "since"."""

    def __init__(self, reason: str, line: Line | None = None, is_final: bool = False) -> None:
        super().__init__(reason)
        self.line = line
        #: No other form of the capture could do better.
        self.is_final = is_final


class Node:
    """A tensor, a tuple of them, a distribution or a site.

    `op` computes it in torch, and `rule` in the library, from `args` and `kwargs` with a value in
    place of each node. Either may be missing. What has no rule must be data: torch then computes
    it, and the library gets the result as an entry of its `Data`.
    """

    __slots__ = (
        *("args", "dtype", "inputs", "is_latent", "is_random", "is_smooth", "kwargs", "line"),
        *("name", "number", "op", "parents", "rule", "shape"),
    )

    def __init__(
        self, name: str, like: torch.Tensor | None = None, line: Line | None = None
    ) -> None:
        #: That of the operation, such as "add".
        self.name = name
        self.number = next(_numbers)
        self.line = line
        self.shape: tuple[int, ...] = () if like is None else tuple(like.shape)
        #: None if it is no tensor.
        self.dtype = None if like is None else like.dtype
        self.op: Callable[..., Any] | None = None
        self.rule: Callable[..., Any] | None = None
        self.args: tuple[Any, ...] = ()
        self.kwargs: dict[str, Any] = {}
        self.parents: list[Node] = []
        #: It depends on a latent or on a param, and a gradient can flow from it to one.
        self.is_latent = self.is_smooth = False
        #: It depends on a draw of torch's, outside any site.
        self.is_random = False
        #: A bit for each input that it depends on.
        self.inputs = 0

    def reads(self, *args: Any, **kwargs: Any) -> Node:
        self.args, self.kwargs = args, kwargs
        self.parents = []
        for argument in (*args, *kwargs.values()):
            if isinstance(argument, Node):
                self.parents.append(argument)
            elif isinstance(argument, (list, tuple)):
                self.parents += (part for part in argument if isinstance(part, Node))
        is_real = self.dtype is None or self.dtype.is_floating_point
        for parent in self.parents:
            self.is_latent |= parent.is_latent
            self.is_smooth |= parent.is_smooth and is_real
            self.is_random |= parent.is_random
            self.inputs |= parent.inputs
        return self

    def apply(self, function: Callable[..., Any], known: Mapping[Node, Any]) -> Any:
        def value(argument: Any) -> Any:
            if isinstance(argument, Node):
                return known[argument]
            if isinstance(argument, (list, tuple)):
                return [known[part] if isinstance(part, Node) else part for part in argument]
            return argument

        named = {key: value(argument) for key, argument in self.kwargs.items()}
        return function(*map(value, self.args), **named)


def library_node(rule: Callable[..., Any], line: Line | None, /, *args: Any, **kwargs: Any) -> Node:
    """A call of the library that has no counterpart in torch."""
    node = Node("library", line=line).reads(*args, **kwargs)
    node.rule, node.is_latent = rule, True
    return node


def in_order(roots: Iterable[Node], ends: Callable[[Node], bool]) -> list[Node]:
    """The roots and all that they need, each after its parents. Those of an end are left out."""
    order: list[Node] = []
    is_done: dict[Node, bool] = {}
    stack = list(roots)[::-1]
    while stack:
        node = stack[-1]
        if node not in is_done:
            is_done[node] = False
            for parent in () if ends(node) else reversed(node.parents):
                if is_done.get(parent) is False:
                    raise Unsupported("a site is changed in place by its own value", node.line)
                stack.append(parent)
        elif not is_done[stack.pop()]:
            is_done[node] = True
            order.append(node)
    return order


def plan_replay(roots: Iterable[Node], given: Container[Node] = ()) -> list[Node]:
    """What the library must compute for the roots. It begins at entries, and at what is given."""
    order = in_order(roots, lambda node: node.rule is None or node in given)
    for node in order:
        if node.rule is None and node.is_latent and node not in given:
            raise Unsupported(
                f"pplc lacks torch's operation '{node.name}'", node.line, is_final=True
            )
    return order
