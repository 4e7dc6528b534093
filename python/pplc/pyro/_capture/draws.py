"""Captures a run in which the latents are drawn, as in a guide or a prediction."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pyro.distributions as dist
import torch
from numpy.typing import NDArray
from pyro import poutine
from pyro.poutine.messenger import Messenger
from pyro.poutine.trace_struct import Trace

from pplc import _core
from pplc.pyro import _aten
from pplc.pyro._capture.arguments import Arguments
from pplc.pyro._capture.graph import Node
from pplc.pyro._capture.program import Entries
from pplc.pyro._capture.sites import Capture, Form, Site


class Draws(Capture):
    """The library draws from the families that it has.

    Of the others, the operations of the sampler are recorded, and torch draws their noise.
    """

    draws = True

    def choose(self, site: Site) -> torch.Tensor:
        message = site.message
        fn, value = message["fn"], message["value"]
        if value is not None:
            return value
        is_plain = not message["args"] and not message["kwargs"] and "has_rsample" not in vars(fn)
        if is_plain and (self.form < Form.ALL or not fn.has_rsample) and self.families.node_of(fn):
            return self.draw(site)
        return fn(*message["args"], **message["kwargs"])

    def free_sites(self) -> list[Site]:
        """Those that the library draws, and whose values the others do not decide."""
        return [
            site
            for site in self.sites.values()
            if site.is_drawn and not is_point(site.message["fn"])
        ]


def is_point(fn: Any) -> bool:
    while isinstance(fn, (dist.Independent, dist.MaskedDistribution)):
        fn = fn.base_dist
    return isinstance(fn, dist.Delta)


class _Given(Messenger):
    def __init__(self, values: Mapping[str, torch.Tensor]) -> None:
        super().__init__()
        self._values = values

    def _pyro_sample(self, message: dict[str, Any]) -> None:
        if message["name"] in self._values and not message["is_observed"]:
            message["value"] = self._values[message["name"]]


def trace_given(
    model: Callable[..., Any], arguments: Arguments, values: Mapping[str, torch.Tensor]
) -> Trace:
    """A run under Pyro alone, in which these latents are not drawn."""
    with poutine.block():
        return poutine.trace(_Given(values)(model)).get_trace(*arguments.args, **arguments.kwargs)


def values_of(trace: Trace, sites: Iterable[Site]) -> dict[str, torch.Tensor]:
    return {s.name: trace.nodes[s.name]["value"].detach() for s in sites if s.name in trace.nodes}


class Procedure:
    """A random function as machine code, with nodes as its arguments.

    The entries that are random, or depend on an input whose bit is in `varying`, are arguments too.
    """

    def __init__(
        self,
        function: Callable[[_core.Data, dict[Node, Any]], Mapping[str, _core.Tensor]],
        arguments: Iterable[Node],
        entries: Entries,
        inputs: list[torch.Tensor],
        varying: int,
        differentiates: bool,
    ) -> None:
        self._entries, self._varying = entries, varying
        changing = entries.varying(varying)
        nodes = [*arguments, *changing]

        def body(data: _core.Data, declare: Any) -> _core.Data:
            known = entries.read(data)
            for position, node in enumerate(nodes):
                assert node.dtype
                value = declare(str(position), node.shape)
                known[node] = (
                    value
                    if node.is_smooth
                    else _core.cast(_core.detach(value), _aten.dtype_of(node.dtype))
                )
            results = _core.Data()
            for name, value in function(data, known).items():
                _core.set_entry(results, name, value)
            return results

        fixed = {
            node: value for node, value in entries.compute(inputs).items() if node not in changing
        }
        self.code = _core.Procedure(body, entries.as_data(fixed), differentiates)
        layout = self.code.arguments
        #: The flat vector of all arguments, and where each node's are in it.
        self.arguments: NDArray[np.float64] = np.zeros(sum(entry.size for entry in layout))
        self.offsets = {node: entry.offset for node, entry in zip(nodes, layout, strict=True)}
        self.places = {
            node: self.arguments[entry.offset : entry.offset + entry.size].reshape(node.shape)
            for node, entry in zip(nodes, layout, strict=True)
        }
        self._refreshes = bool(varying or changing)

    def refresh(self, inputs: list[torch.Tensor]) -> None:
        """Computes the entries that are arguments. It raises Stale if the graph does not hold."""
        if self._refreshes:
            for node, value in self._entries.compute(inputs, self._varying).items():
                self.places[node][...] = value.numpy()
