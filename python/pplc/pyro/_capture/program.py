"""Computes a graph: its data in torch, and the rest in the library."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import torch

from pplc import _core
from pplc._errors import Error
from pplc.pyro import _aten
from pplc.pyro._capture.graph import Node, Unsupported, in_order
from pplc.pyro._capture.recorder import Recorder


def replay(steps: Iterable[Node], known: dict[Node, Any]) -> dict[Node, Any]:
    """Adds to `known` what it lacks of the steps, which come from plan_replay()."""
    try:
        for node in steps:
            if node not in known:
                assert node.rule
                _core.set_replayed_line(node.line)
                known[node] = _conform(node, node.apply(node.rule, known))
    except (Error, Unsupported):
        raise
    except Exception as error:
        raise Unsupported(f"pplc lacks this use of torch's '{node.name}'", node.line) from error
    finally:
        _core.set_replayed_line(None)
    return known


def _conform(node: Node, value: Any) -> Any:
    if node.dtype is None:
        return value
    value = _core.tensor(value)
    if value.ndim != len(node.shape):
        raise NotImplementedError
    dtype = _aten.dtype_of(node.dtype)
    return value if value.dtype == dtype else _core.cast(value, dtype)


class Stale(Exception):
    """The model has looked at something in its inputs that is now different."""


class Entries:
    """The nodes that the library reads as data, and how torch computes them from the inputs."""

    def __init__(self, recorder: Recorder, steps: Iterable[Node]) -> None:
        self.nodes = list(dict.fromkeys(n for n in steps if n.rule is None and not n.is_latent))
        self._inputs = [node for node, _ in recorder.inputs]
        #: The tensors that the model has read from outside, which follow its arguments.
        self.outside = [tensor for _, tensor in recorder.inputs if recorder.is_outside(tensor)]
        self._guards = recorder.guards
        self._draws = recorder.draws
        self._plans: dict[int | None, tuple[list[Node], list[Node]]] = {}

    def varying(self, inputs: int) -> list[Node]:
        """Those that are random, or depend on an input whose bit is set."""
        return [node for node in self.nodes if node.is_random or node.inputs & inputs]

    def compute(
        self, arguments: Sequence[torch.Tensor], varying: int | None = None
    ) -> dict[Node, torch.Tensor]:
        """All entries, or the varying ones. It raises Stale if the graph does not hold."""
        guards = [guard for guard in self._guards if varying is None or guard.node.inputs & varying]
        if varying not in self._plans:
            wanted = self.nodes if varying is None else self.varying(varying)
            # With the draws in the model's order, a seed gives the numbers that Pyro gets.
            roots = [*self._draws, *(guard.node for guard in guards), *wanted]
            self._plans[varying] = wanted, in_order(roots, lambda _: False)
        wanted, steps = self._plans[varying]

        given = (
            tensor.detach() if tensor.requires_grad else tensor
            for tensor in (*arguments, *self.outside)
        )
        known: dict[Node, Any] = dict(zip(self._inputs, given, strict=True))
        for node in steps:
            if node.op:
                value = known[node] = node.apply(_aten.in_torch(node.op), known)
                if node.dtype is not None and value.shape != node.shape:
                    raise Stale
        for guard in guards:
            seen, now = guard.numbers, known[guard.node]
            if seen is not None and not ((seen == now) | (seen.isnan() & now.isnan())).all():
                raise Stale
        return {node: known[node] for node in wanted}

    def as_data(self, values: dict[Node, torch.Tensor]) -> _core.Data:
        data = _core.Data()
        for position, node in enumerate(self.nodes):
            if node in values:
                _core.set_entry(data, self._key(position), _aten.from_torch(values[node]))
        return data

    def read(self, data: _core.Data) -> dict[Node, Any]:
        """The reverse, within the model that the library traces."""
        keys = ((self._key(position), node) for position, node in enumerate(self.nodes))
        return {node: data[key] for key, node in keys if key in data}

    @staticmethod
    def _key(position: int) -> str:
        return f"torch.{position}"
