"""Gives the result of a torch.autograd.Function the derivative that its author wrote."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from pplc import _core
from pplc._core import DType, Tensor
from pplc.pyro._capture.graph import Node, Unsupported, in_order, plan_replay
from pplc.pyro._capture.program import replay
from pplc.pyro._capture.recorder import Recorder


def record_backwards(recorder: Recorder) -> None:
    """Runs the `backward` of each such function that the model has called."""
    finished = 0
    while finished < len(recorder.custom):
        made_by = {(t.grad_fn, t.output_nr): t for t in recorder.kept if t.grad_fn is not None}
        for backward, (node, result) in list(recorder.custom.items())[finished:]:
            finished += 1
            edges = [edge for edge in backward.next_functions if edge[0] is not None]
            inputs = [made_by.get(edge, getattr(edge[0], "variable", None)) for edge in edges]
            if any(tensor is None for tensor in inputs):
                raise Unsupported(f"an argument of {node.name} cannot be found", node.line)
            _record(recorder, backward, node, result, [recorder.node_of(t) for t in inputs])


def _record(recorder: Recorder, backward: Any, node: Node, result: Any, inputs: list[Node]) -> None:
    with recorder.paused():
        seed = torch.ones_like(result)
    gradient = recorder.register(seed, Node("gradient", seed))
    gradient.is_latent = True
    recorder.sees_custom = False
    with torch.no_grad():
        returned = backward.apply(seed)
        returned = returned if isinstance(returned, tuple) else (returned,)
        needed = [t for t, needs in zip(returned, backward.needs_input_grad, strict=False) if needs]
        slopes = [recorder.node_of(torch.zeros(()) if t is None else t) for t in needed]
    recorder.sees_custom = True

    # The library's pullback may read only its arguments, so all else that it needs becomes one.
    inside = {gradient}
    for part in in_order(slopes, lambda other: other.number < gradient.number):
        if not inside.isdisjoint(part.parents):
            inside.add(part)
    outside = {*slopes, *(parent for part in inside for parent in part.parents)} - inside
    saved = sorted(outside, key=lambda part: part.number)
    steps = plan_replay(slopes, {gradient, *saved})

    def rule(value: Tensor, arguments: list[Tensor], others: list[Tensor]) -> Tensor:
        def pullback(given: Sequence[Tensor], _: Tensor, slope: Tensor) -> list[Tensor]:
            rest = given[1 + len(arguments) :]
            values = (_core.cast(x, like.dtype) for x, like in zip(rest, others, strict=True))
            known = replay(steps, {gradient: slope, **dict(zip(saved, values, strict=True))})
            pulled = [_core.zeros(x.shape) for x in given]
            for position, part in enumerate(slopes, 1):
                pulled[position] = pulled[position] + known[part]
            return pulled

        constants = [_core.detach(_core.cast(x, DType.REAL)) for x in (value, *others)]
        return _core.with_gradient(
            [constants[0], *arguments, *constants[1:]], lambda x: x[0], pullback
        )

    node.rule = rule
    node.reads(node.args[0], inputs, saved)
