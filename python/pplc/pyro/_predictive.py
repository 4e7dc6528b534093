"""Pyro's Predictive, whose runs of the guide and of the model are compiled."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pyro
import torch
from pyro import poutine
from pyro.poutine.runtime import am_i_wrapped
from pyro.poutine.util import site_is_subsample

from pplc import _core
from pplc._errors import Error
from pplc.pyro._capture import check
from pplc.pyro._capture.arguments import Arguments
from pplc.pyro._capture.attempts import first_that_holds, warn_of_fallback
from pplc.pyro._capture.draws import Draws, Procedure, trace_given, values_of
from pplc.pyro._capture.graph import Node, Unsupported, library_node, plan_replay
from pplc.pyro._capture.program import Entries, Stale, replay
from pplc.pyro._capture.recorder import Recorder
from pplc.pyro._capture.sites import Form, Site
from pplc.pyro._capture.surroundings import Surroundings

Model = Callable[..., Any]
Samples = dict[str, torch.Tensor]


def _row(samples: Samples, position: int) -> Samples:
    return {name: values[position] for name, values in samples.items()}


class _Simulation(Draws):
    def __init__(self, form: Form, given: Samples) -> None:
        super().__init__(Recorder({}), form)
        self._given = given
        #: The sites that take their values from the samples.
        self.conditioned: list[Site] = []

    def _pyro_sample(self, message: dict[str, Any]) -> None:
        if message["name"] in self._given and not site_is_subsample(message):
            message["is_observed"] = False
        super()._pyro_sample(message)

    def choose(self, site: Site) -> torch.Tensor:
        if site.name not in self._given:
            return super().choose(site)
        self.conditioned.append(site)
        site.value, value = self.placeholder(site, lambda: self._given[site.name])
        return value

    def describe(self, site: Site) -> None:
        if site.is_drawn:
            assert site.value
            family = self.families.node_of(site.message["fn"])
            site.value.rule = _core.Distribution.sample
            site.value.reads(family)
            site.score = library_node(_core.Distribution.log_prob, site.line, family, site.value)

    def describe_observed(self, site: Site) -> None:
        pass


class _Plan:
    """Draws some sites of a model, given samples of others."""

    def __init__(
        self,
        model: Model,
        arguments: Arguments,
        samples: Samples,
        names: Collection[str],
        form: Form,
    ) -> None:
        # The arguments keep alive the objects that the signature knows by their identity.
        self._model, self._arguments = model, arguments
        self._signature = self._signature_of(arguments, samples, names)
        self._capture = capture = _Simulation(form, _row(samples, 0))
        capture.run(poutine.mask(model, mask=False), *arguments.recorded(capture.recorder))
        nodes = {name: site.value for name, site in capture.sites.items()} | {
            "_RETURN": capture.returned
        }
        if lost := next((name for name in names if nodes.get(name) is None), None):
            raise Unsupported(f"'{lost}' is no tensor, or is not in every run", is_final=True)
        self._outputs = {name: node for name in names if (node := nodes[name])}
        self._given = {site.name: site.value for site in capture.conditioned if site.value}
        self._steps = plan_replay(self._outputs.values(), set(self._given.values()))
        self._checked = [site for site in capture.free_sites() if site.score]
        scores = [site.score for site in self._checked if site.score]
        needed = plan_replay([*self._outputs.values(), *scores], set(self._given.values()))
        self._entries = Entries(capture.recorder, needed)
        self.check(arguments, samples)
        self._surroundings = Surroundings([model, *arguments.objects()])

    @staticmethod
    def _signature_of(arguments: Arguments, samples: Samples, names: Collection[str]) -> Any:
        kinds = {name: (values.shape[1:], values.dtype) for name, values in samples.items()}
        return arguments.signature, kinds, set(names)

    def serves(self, arguments: Arguments, samples: Samples, names: Collection[str]) -> bool:
        signature = self._signature_of(arguments, samples, names)
        return signature == self._signature and not self._surroundings.have_changed()

    def check(self, arguments: Arguments, samples: Samples) -> None:
        """Compares the law of each draw, and each result that follows, in one of Pyro's runs."""
        capture, tolerance = self._capture, check.tolerance_of(self._capture.recorder)
        model = poutine.mask(poutine.condition(self._model, _row(samples, -1)), mask=False)
        free = capture.free_sites()
        with torch.no_grad(), pyro.validation_enabled(False):
            given = values_of(trace_given(model, arguments, {}), free)
            # Now only the draws that torch makes for the library take from the stream.
            with check.own_random_state(1):
                trace = trace_given(model, arguments, given)
            with check.own_random_state(1):
                known = self._entries.read(
                    self._entries.as_data(self._entries.compute(arguments.tensors))
                )
            known |= check.values_in(trace, [*free, *capture.conditioned])
            expected = [
                (f"value of '{name}'", node, trace.nodes[name]["value"])
                for name, node in self._outputs.items()
            ]
            for site in self._checked:
                own = trace.nodes[site.name]
                assert site.score
                expected.append(
                    (f"law of '{site.name}'", site.score, own["fn"].log_prob(own["value"]))
                )
        for what, node, value in expected:
            if not check.agree(
                replay(plan_replay([node], known), known)[node].numpy(), value, tolerance
            ):
                raise check.differs(what, node.line)

    def draw(self, arguments: Arguments, samples: Samples, count: int) -> Samples:
        def results(_: _core.Data, known: dict[Node, Any]) -> dict[str, _core.Tensor]:
            replay(self._steps, known)
            return {"unused": _core.tensor(0.0)} | {
                f"site {name}": known[node] for name, node in self._outputs.items()
            }

        with check.own_random_state(0):
            procedure = Procedure(
                results,
                self._given.values(),
                self._entries,
                arguments.tensors,
                0,
                differentiates=False,
            )
        layout = procedure.code.results
        rows = np.empty((count, sum(entry.size for entry in layout)))
        columns = [
            (procedure.places[node], samples[name].numpy(force=True))
            for name, node in self._given.items()
        ]
        nothing = np.empty(0)
        for position, seed in enumerate(torch.empty(count, dtype=torch.int64).random_().tolist()):
            procedure.refresh(arguments.tensors)
            for place, column in columns:
                place[...] = column[position]
            procedure.code(procedure.arguments, seed, rows[position], nothing)
        return {
            name: torch.tensor(rows[:, entry.offset : entry.offset + entry.size], dtype=node.dtype)
            for (name, node), entry in zip(self._outputs.items(), layout[1:], strict=True)
        }


class Predictive(pyro.infer.Predictive):
    """Takes Pyro's arguments, and gives the same sites in the same shapes."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        #: Why the last call was left to Pyro, or None.
        self.fallback: str | None = None
        self._plans: dict[str, _Plan] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Captures are not pickled."""
        return vars(self) | {"_plans": {}}

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        arguments, samples, sites = (
            Arguments(args, kwargs),
            self.posterior_samples,
            self.return_sites,
        )
        try:
            if am_i_wrapped():
                raise Unsupported("a handler is active round the call")
            if self.guide is not None:
                samples, sites = self._draw("guide", arguments, samples, None), sites or None
            self.fallback = None
            return self._draw("model", arguments, samples, sites)
        except Unsupported as failure:
            result = super().forward(*args, **kwargs)
            self.fallback = str(failure)
            warn_of_fallback(failure, self.model, "Pyro draws from it")
            return result

    def _draw(self, role: str, arguments: Arguments, samples: Samples, sites: Any) -> Samples:
        model = getattr(self, role)
        # One draw of Pyro's says which sites there are to be, and in what shapes.
        first = {name: values[:1] for name, values in samples.items()}
        if (
            sites
            and "_RETURN" in sites
            and not isinstance(
                poutine.block(model)(*arguments.args, **arguments.kwargs), torch.Tensor
            )
        ):
            raise Unsupported("what it returns is no tensor")
        like: Mapping[str, torch.Tensor] = pyro.infer.Predictive(
            model, first, num_samples=1, return_sites=sites
        )(*arguments.args, **arguments.kwargs)

        def attempt(form: Form) -> Samples:
            with check.own_random_state(0):
                plan = self._plans[role] = _Plan(model, arguments, samples, like, form)
            return plan.draw(arguments, samples, self.num_samples)

        drawn = None
        if (plan := self._plans.get(role)) and plan.serves(arguments, samples, like):
            with contextlib.suppress(Unsupported, Stale, Error):
                with check.own_random_state(0):
                    plan.check(arguments, samples)
                drawn = plan.draw(arguments, samples, self.num_samples)
        drawn = first_that_holds(attempt) if drawn is None else drawn
        return {
            name: drawn[name].reshape(self.num_samples, *one.shape[1:])
            for name, one in like.items()
        }
