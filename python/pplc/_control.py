"""Loops, branches and equations whose state is a tensor, or tuples, lists and dicts of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

from pplc import _core
from pplc._core import OdeEvents, Tensor


def _leaves(tree: Any) -> list[Tensor]:
    if tree is None:
        return []
    if isinstance(tree, dict):
        tree = [tree[key] for key in sorted(tree)]
    if isinstance(tree, (list, tuple)):
        return [leaf for branch in tree for leaf in _leaves(branch)]
    return [_core.tensor(tree)]


def _like(tree: Any, leaves: Sequence[Any]) -> Any:
    """The structure of `tree`, with these leaves."""

    def build(branch: Any, rest: Iterator[Any]) -> Any:
        if isinstance(branch, dict):
            return {key: build(branch[key], rest) for key in sorted(branch)}
        if isinstance(branch, (list, tuple)):
            parts = [build(part, rest) for part in branch]
            return getattr(type(branch), "_make", type(branch))(parts)
        return None if branch is None else next(rest)

    return build(tree, iter(leaves))


def _matching(tree: Any, other: Any, what: str) -> list[Tensor]:
    """The leaves of `other`, which must be laid out as `tree` is."""

    def outline(branch: Any) -> Any:
        if isinstance(branch, dict):
            return {key: outline(part) for key, part in branch.items()}
        if isinstance(branch, (list, tuple)):
            return [outline(part) for part in branch]
        return None if branch is None else "tensor"

    if outline(tree) != outline(other):
        raise TypeError(f"{what} is laid out as {outline(other)}, but must be as {outline(tree)}")
    return _leaves(other)


def scan(
    body: Callable[[Any, Tensor], tuple[Any, Any]], init: Any, length: Any, *, history: int = 1
) -> tuple[Any, Any]:
    """Runs `carry, output = body(carry, t)` for each step t from 0 to below `length`.

    Returns the last carry, and the outputs along a new first axis. Either may be None. When the
    model is compiled the body runs once, and stands for every step. Under enumeration, `history`
    is the number of earlier steps on whose sites the carry may depend.
    """
    output = None

    def step(carry: Sequence[Tensor], t: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        nonlocal output
        result = body(_like(init, carry), t)
        if not isinstance(result, tuple) or len(result) != 2:
            raise TypeError("the body of scan must return a pair: the next carry, and an output")
        output = result[1]
        return _matching(init, result[0], "the next carry"), _leaves(output)

    last, outputs = _core.scan(length, _leaves(init), step, history)
    return _like(init, last), _like(output, outputs)


def while_loop(
    condition: Callable[[Any], Any], body: Callable[[Any], Any], init: Any, *, max_steps: Any
) -> Any:
    """Replaces the carry by `body(carry)` for as long as `condition(carry)` holds."""
    last = _core.while_loop(
        max_steps,
        _leaves(init),
        lambda carry: condition(_like(init, carry)),
        lambda carry: _matching(init, body(_like(init, carry)), "the next carry"),
    )
    return _like(init, last)


def cond(predicate: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    """`if_true()` where the predicate holds, and `if_false()` elsewhere."""
    results = []

    def take(branch: Callable[[], Any]) -> list[Tensor]:
        results.append(branch())
        return _matching(results[0], results[-1], "the result of one branch")

    leaves = _core.cond(predicate, lambda: take(if_true), lambda: take(if_false))
    return _like(results[0], leaves)


def odeint(
    slope: Callable[[Tensor, Any], Any],
    initial: Any,
    times: Any,
    *,
    start: Any = 0.0,
    subject: Any = None,
    events: OdeEvents | None = None,
    method: Literal["explicit", "stiff", "linear"] = "explicit",
    tolerance: float = 1e-6,
    absolute_tolerance: Any = None,
    max_steps: int = 10_000,
) -> Any:
    """Solves x' = slope(t, x), and gives the state at the times, along a new first axis."""
    path = _core.odeint(
        lambda t, state: _matching(initial, slope(t, _like(initial, state)), "the slope"),
        _leaves(initial),
        times,
        start,
        subject,
        events,
        method,
        tolerance,
        absolute_tolerance,
        max_steps,
    )
    return _like(initial, path)
