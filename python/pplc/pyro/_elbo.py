"""The ELBO of a Pyro model and its guide: captured, checked and compiled."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pyro
import pyro.infer as infer
import torch
from pyro.poutine.guide import GuideMessenger

from pplc import _core
from pplc.pyro import _aten
from pplc.pyro._capture import check
from pplc.pyro._capture.arguments import Arguments
from pplc.pyro._capture.draws import Draws, Procedure, trace_given, values_of
from pplc.pyro._capture.graph import Node, Unsupported, plan_replay
from pplc.pyro._capture.program import Entries, replay
from pplc.pyro._capture.recorder import Recorder
from pplc.pyro._capture.sites import Capture, Form, Site

Model = Callable[..., Any]

_LOSSES = {
    infer.JitTraceEnum_ELBO: "enum",
    infer.JitTraceGraph_ELBO: "graph_without_baselines",
    infer.JitTraceMeanField_ELBO: "mean_field",
    infer.JitTrace_ELBO: "trace",
    infer.TraceEnum_ELBO: "enum",
    infer.TraceGraph_ELBO: "graph_without_baselines",
    infer.TraceMeanField_ELBO: "mean_field",
    infer.Trace_ELBO: "trace",
}


def _marks(site: Site, loss: str) -> dict[str, Any]:
    """What the site's `infer` means to this loss."""
    given = site.message["infer"]
    enumerates = loss == "enum" and given.get("enumerate")
    if (enumerates and given.get("num_samples")) or (
        loss.startswith("graph") and given.get("baseline")
    ):
        raise Unsupported(
            f"the site '{site.name}' has a baseline or `num_samples`", site.line, is_final=True
        )
    return {
        "enumerate": "parallel" if enumerates else None,
        "is_auxiliary": bool(given.get("is_auxiliary")),
    }


def _is_mostly_products(steps: list[Node]) -> bool:
    """As a large network is. torch multiplies floats on all cores, and pplc doubles on one.

    What pplc gains on an operation, some tens of microseconds, is what it loses on about 100,000
    multiplications. A product with a thin side waits for memory in both, and does not count.
    """
    work = 0
    for node in steps:
        if node.is_latent and node.name in ("addmm", "baddbmm", "bmm", "convolution", "mm"):
            is_convolution = node.name == "convolution"
            depth = (
                math.prod(node.args[1].shape[1:]) if is_convolution else node.parents[-1].shape[-2]
            )
            if is_convolution or min(depth, *node.shape[-2:]) >= 16:
                work += depth * math.prod(node.shape)
    return work > 100_000 * len(steps)


class _Guide(Draws):
    def __init__(self, recorder: Recorder, form: Form, loss: str, sees_model: bool) -> None:
        super().__init__(recorder, form)
        self._loss, self._sees_model = loss, sees_model

    def describe(self, site: Site) -> None:
        fn, marks = site.message["fn"], _marks(site, self._loss)
        if site.is_drawn:
            family = self.families.node_of(fn)
            assert family
            self.add_sample(site, family, infer=marks)
            return
        if not fn.has_rsample:
            raise Unsupported(
                f"the guide's {type(fn).__name__} has no rsample", site.line, is_final=True
            )
        point = self.families.make(
            "Delta", v=site.value, log_density=self.log_prob(site), event_dim=fn.event_dim
        )
        self.add_statement(site, None, True, _core.sample, site.name, point, infer=marks)

    def describe_observed(self, site: Site) -> None:
        if self._sees_model:
            return
        if vars(site.message["fn"]).get("has_rsample") is False:
            raise Unsupported("a factor of the guide has no rsample", site.line, is_final=True)
        super().describe_observed(site)


class _Model(Capture):
    def __init__(self, guide: _Guide, loss: str) -> None:
        super().__init__(guide.recorder, guide.form)
        self._loss = loss
        self.guided = {
            name: site for name, site in guide.sites.items() if not site.message["is_observed"]
        }
        self._given_indices = guide.given_indices

    def subsamples(self, site: Site) -> bool:
        if site.name in self._given_indices:
            site.message["value"] = self._given_indices[site.name]
        return site.name in self.guided or super().subsamples(site)

    def choose_subsample(self, site: Site) -> torch.Tensor:
        return self.choose(site) if site.name in self.guided else self.draw(site)

    def choose(self, site: Site) -> torch.Tensor:
        if site.name in self.guided:
            return self.draw(site, lambda: self.guided[site.name].message["value"])
        if not _marks(site, self._loss)["enumerate"]:
            self.recorder.fail(f"the guide lacks the site '{site.name}'")
            return site.message["fn"]()
        return self.choose_enumerated(site)

    def describe(self, site: Site) -> None:
        fn = site.message["fn"]
        if site.name not in self.guided:
            self.describe_enumerated(site)
        elif self.form < Form.ALL and (family := self.families.node_of(fn)):
            self.add_sample(site, family)
        else:
            self.add_flat(site, site.value, fn.event_dim)
            self.add_factor(site, f"{site.name}.log_prob")


class Elbo:
    """It holds for all arguments with one signature."""

    def __init__(
        self, model: Model, guide: Model, elbo: Any, arguments: Arguments, form: Form
    ) -> None:
        if type(elbo) not in _LOSSES:
            name = getattr(elbo, "__name__", type(elbo).__name__)
            raise Unsupported(f"pplc lacks the loss {name}", is_final=True)
        self._functions = model, guide
        self._loss, self._particles = _LOSSES[type(elbo)], elbo.num_particles
        recorder = Recorder(dict(pyro.get_param_store().named_parameters()))
        args, kwargs = arguments.recorded(recorder)
        self._guide = _Guide(recorder, form, self._loss, isinstance(guide, GuideMessenger))
        self._guide.run(guide, args, kwargs)
        self._model = _Model(self._guide, self._loss)
        self._model.run(model, args, kwargs)

        self.warnings = self._guide.warnings + self._model.warnings
        self._tolerance = check.tolerance_of(recorder)
        given = {node for node, _ in recorder.params.values()}
        self._steps = [plan_replay(part.statements, given) for part in (self._model, self._guide)]
        if not set(self._steps[0]).isdisjoint(self._guide.statements):
            raise Unsupported("it reads a draw of the guide outside a site", is_final=True)
        needed = plan_replay([*self._guide.roots(), *self._model.roots()], given)
        self.entries = Entries(recorder, needed)
        if any(tensor.requires_grad for tensor in (*arguments.tensors, *self.entries.outside)):
            raise Unsupported(
                "it reads a tensor that requires a gradient and is no param", is_final=True
            )
        if self._particles > 1 and self.entries.varying(0):
            raise Unsupported("its particles would share noise that torch draws", is_final=True)
        if _is_mostly_products(needed):
            raise Unsupported(
                "it is mostly large matrix products, at which torch is faster", is_final=True
            )
        used = given.intersection(needed)
        #: By name, the params that the loss reads, and the names of those that Pyro would move.
        self.params = {name: pair for name, pair in recorder.params.items() if pair[0] in used}
        announced = self._guide.params | self._model.params
        self.learned = [
            name for name, (node, _) in self.params.items() if name in announced and node.is_smooth
        ]

    def compile(self, arguments: Arguments, varying: int) -> Procedure:
        def loss(data: _core.Data, known: dict[Node, Any]) -> dict[str, _core.Tensor]:
            def run(steps: list[Node], _: _core.Data) -> None:
                replay(steps, dict(known))

            model, guide = (functools.partial(run, steps) for steps in self._steps)
            return {"loss": _core.elbo(self._loss, self._particles, model, guide, data)}

        params = [node for node, _ in self.params.values()]
        return Procedure(
            loss, params, self.entries, arguments.tensors, varying, differentiates=True
        )

    def check(self, arguments: Arguments, seed: int) -> None:
        """Compares each site's score, and the gradient of their sum, at one of Pyro's draws."""
        model, guide = self._functions
        free = self._guide.free_sites()
        unguided = [
            s
            for name, s in self._model.sites.items()
            if name not in self._model.guided and not s.message["is_observed"]
        ]

        def run(given: dict[str, torch.Tensor]) -> tuple[Any, Any]:
            drawn = trace_given(guide, arguments, given)
            if isinstance(guide, GuideMessenger):
                for name in drawn.observation_nodes:
                    drawn.remove_node(name)
            replayed = {name: site["value"] for name, site in drawn.iter_stochastic_nodes()}
            return drawn, trace_given(model, arguments, given | replayed)

        with torch.enable_grad(), pyro.validation_enabled(False):
            with check.own_random_state(seed):
                drawn, scored = run({})
            # Now only the draws that torch makes for the library take from the stream.
            with check.own_random_state(seed + 1):
                drawn, scored = run(values_of(drawn, free) | values_of(scored, unguided))
            with check.own_random_state(seed + 1):
                known = self.entries.read(
                    self.entries.as_data(self.entries.compute(arguments.tensors))
                )
            known |= {node: _core.variable(_aten.from_torch(p)) for node, p in self.params.values()}
            known |= check.values_in(drawn, free) | check.values_in(scored, unguided)
            pairs = check.compare_scores(self._guide.sites, drawn, known, self._tolerance)
            for name, site in self._model.sites.items():
                if source := self._model.guided.get(name):
                    assert site.value and source.value
                    known[site.value] = replay(plan_replay([source.value], known), known)[
                        source.value
                    ]
            pairs += check.compare_scores(self._model.sites, scored, known, self._tolerance)
            self._compare_gradients(pairs, known)

    def _compare_gradients(
        self, pairs: list[tuple[Any, torch.Tensor]], known: dict[Node, Any]
    ) -> None:
        total = sum(score.sum() for _, score in pairs)
        if not self.learned or not getattr(total, "requires_grad", False):
            return
        nodes, params = zip(*(self.params[name] for name in self.learned), strict=True)
        expected = torch.autograd.grad(total, params, materialize_grads=True)
        # A score may lack axes along which Pyro's repeats.
        ours = sum(
            _core.expand(score, np.broadcast_shapes(score.shape, own.shape)).sum()
            for score, own in pairs
        )
        slopes = _core.grad(ours, [known[node] for node in nodes])
        steepest = max(slope.abs().sum().item() for slope in expected)
        for name, slope, pyros in zip(self.learned, slopes, expected, strict=True):
            if pyros.isfinite().all() and not check.agree(
                slope.numpy(), pyros, self._tolerance, 1 + 1e-3 * steepest
            ):
                raise check.differs(f"gradient by the param '{name}'", None)
