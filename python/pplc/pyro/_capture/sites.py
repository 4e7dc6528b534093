"""Gives each of Pyro's sites a value, and a statement that makes the same site in the library."""

from __future__ import annotations

import contextlib
import copy
import enum
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyro
import pyro.distributions as dist
import torch
from pyro.distributions.util import scale_and_mask
from pyro.poutine.messenger import Messenger
from pyro.poutine.util import site_is_subsample

from pplc import _core
from pplc._errors import Line
from pplc.pyro._capture import lines
from pplc.pyro._capture.backward import record_backwards
from pplc.pyro._capture.escapes import Escapes
from pplc.pyro._capture.families import Families
from pplc.pyro._capture.graph import Node, library_node
from pplc.pyro._capture.recorder import Recorder


class Form(enum.IntEnum):
    """Which sites are left to the operations of their own `log_prob`.

    The library's families check more than Pyro's do, and round less. A later form is nearer to
    Pyro, and leaves the passes less to work with.
    """

    UNKNOWN_FAMILIES = 0
    ALL_BUT_CONTINUOUS_LATENTS = 1
    ALL = 2


@dataclass
class Site:
    name: str
    message: dict[str, Any]
    line: Line
    #: The number of a node that was made at the site, by which later writes are known.
    moment: int
    #: Whether the value is a node that the library fills in, which then is `value`.
    is_drawn: bool = False
    value: Node | None = None
    #: The scaled and masked log probability of each element. It serves only to check the capture.
    score: Node | None = None
    #: The library's name for the site with this value.
    source: str = ""
    #: If a latent is drawn through another, the node of that.
    proxy: Node | None = None
    #: The number of values of a site that is enumerated through its position.
    shape: tuple[int, ...] = ()


def is_silent(message: Mapping[str, Any]) -> bool:
    """Whether a site adds nothing to the density, as a deterministic one does."""
    fn = message["fn"]
    while isinstance(fn, (dist.Independent, dist.ExpandedDistribution)):
        fn = fn.base_dist
    return message["mask"] is False or getattr(fn, "_mask", None) is False


def _scratch(fn: Any) -> Any:
    """A copy for unrecorded calls, since a distribution keeps some of what it computes."""
    fn = copy.copy(fn)
    for key, part in vars(fn).items():
        if isinstance(part, torch.distributions.Distribution):
            vars(fn)[key] = _scratch(part)
    return fn


def _within(
    frames: Sequence[Any],
    scale: Any,
    mask: Any,
    statement: Callable[..., Any],
    *args: Any,
    **kwargs: Any,
) -> Any:
    """Pyro has applied its plates already, so here they only mark the independent axes."""
    messengers = [_core.indep(*frame) for frame in frames]
    messengers += [] if scale is None else [_core.scale(scale)]
    messengers += [] if mask is None else [_core.mask(mask)]
    with contextlib.ExitStack() as scopes:
        for messenger in messengers:
            scopes.callback(_core.Installed(messenger).end)
        return statement(*args, **kwargs)


def _weighted(log_prob: _core.Tensor, scale: Any, mask: Any) -> _core.Tensor:
    log_prob = log_prob if scale is None else log_prob * scale
    return log_prob if mask is None else _core.where(mask, log_prob, 0.0)


def _log_prob(fn: _core.Distribution, value: _core.Tensor, mask: Any) -> _core.Tensor:
    return (fn if mask is None else fn.mask(mask)).log_prob(value)


class Capture(Messenger):
    """The outermost handler of a recorded run. A subclass says what becomes of latent sites.

    Pyro scores its sites after the model has returned, so their statements are made then too.
    """

    #: Whether the library is to draw from the distributions.
    draws = False
    #: Whether a scale and a mask apply to the terms of an enumerated site before it is summed out.
    weighs_terms = False

    def __init__(self, recorder: Recorder, form: Form) -> None:
        super().__init__()
        self.recorder, self.form = recorder, form
        self.families = Families(recorder, self.draws)
        self.sites: dict[str, Site] = {}
        #: What the library runs, in order.
        self.statements: list[Node] = []
        #: The names of the params that Pyro would optimise.
        self.params: set[str] = set()
        #: By plate, the subsample that the user has chosen.
        self.given_indices: dict[str, Any] = {}
        self.returned: Node | None = None
        #: Sentences for the user, with their lines.
        self.warnings: list[tuple[str, Line | None]] = []
        self._plates: dict[tuple[str, int, int], str] = {}

    def run(
        self, model: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> None:
        recorder = self.recorder
        with pyro.validation_enabled(False), torch.enable_grad(), Escapes(recorder), recorder:
            with pyro.poutine.block(), self:
                returned = model(*args, **kwargs)
            if not recorder.failure:
                self._finish(returned)
        if recorder.failure:
            raise recorder.failure

    def roots(self) -> list[Node]:
        """All that the library may have to compute, to run the model or to check it."""
        return [*self.statements, *(site.score for site in self.sites.values() if site.score)]

    def choose(self, site: Site) -> torch.Tensor:
        """The value of a latent site."""
        raise NotImplementedError

    def describe(self, site: Site) -> None:
        """Adds the statements of a latent site."""
        raise NotImplementedError

    def describe_observed(self, site: Site) -> None:
        message = site.message
        if is_silent(message):
            return
        fn = message["fn"]
        family = self.families.node_of(fn) if self.form == Form.UNKNOWN_FAMILIES else None
        if family is None:
            self.add_factor(site, site.name)
        else:
            self.add_sample(site, family, obs=site.value)

    def _pyro_sample(self, message: dict[str, Any]) -> None:
        if self.recorder.failure:
            return
        site = Site(message["name"], message, lines.user_line(), Node("site").number)
        site.source = site.name
        fn = message["fn"]
        if site_is_subsample(message):
            if not self.subsamples(site):
                if message["value"] is not None:
                    self.given_indices[site.name] = message["value"]
                return
            message["value"] = self.choose_subsample(site)
        elif not isinstance(fn, torch.distributions.Distribution):
            self.recorder.fail(f"the site '{site.name}' has no distribution of torch's")
        elif not message["is_observed"]:
            message["value"] = self.choose(site)
        if self.sites.setdefault(site.name, site) is not site:
            self.recorder.fail(f"two sites are called '{site.name}'")

    def _pyro_param(self, message: dict[str, Any]) -> None:
        self.params.add(message["name"])

    def subsamples(self, site: Site) -> bool:
        """Whether the indices of a plate are a draw."""
        fn = site.message["fn"]
        return (
            site.message["value"] is None
            and fn.subsample_size is not None
            and fn.subsample_size < fn.size
        )

    def choose_subsample(self, site: Site) -> torch.Tensor:
        return self.draw(site)

    def placeholder(
        self, site: Site, make: Callable[[], torch.Tensor]
    ) -> tuple[Node, torch.Tensor]:
        """A latent that the library fills in, and a value for this run."""
        with self.recorder.paused():
            value = make().detach().clone(memory_format=torch.contiguous_format)
            value.requires_grad_(value.is_floating_point() and not site_is_subsample(site.message))
        node = Node("site", value, site.line)
        node.is_latent, node.is_smooth = True, value.requires_grad
        return self.recorder.register(value, node), value

    def draw(self, site: Site, make: Callable[[], torch.Tensor] | None = None) -> torch.Tensor:
        """Makes the site's own value such a latent. By default it is one of Pyro's draws."""
        site.is_drawn = True
        site.value, value = self.placeholder(site, make or _scratch(site.message["fn"]))
        return value

    def _finish(self, returned: Any) -> None:
        recorder, end = self.recorder, Node("end").number
        if isinstance(returned, torch.Tensor):
            self.returned = recorder.node_of(returned)
        for site in self.sites.values():
            late: list[Node] = []
            recorder.line, recorder.on_written = site.line, late.append
            message = site.message
            site.value = site.value or recorder.node_of(torch.as_tensor(message["value"]))
            if site_is_subsample(message):
                self._describe_subsample(site)
            elif message["is_observed"]:
                self.describe_observed(site)
            else:
                self.describe(site)
            if write := next((node for node in late if site.moment < node.number < end), None):
                text = (
                    f"this changes in place a tensor that the site '{site.name}' has used. Pyro "
                    "scores the site with the final contents, and so does pplc; to keep the "
                    "earlier ones, make a new tensor"
                )
                self.warnings.append((text, write.line))
        record_backwards(recorder)
        recorder.line = None

    def _describe_subsample(self, site: Site) -> None:
        assert site.value
        size, count = site.message["fn"].size, site.value.shape[0]
        site.value.rule = lambda: _core.Plate(site.name, size, count).indices
        self.statements.append(site.value)

    def _context(self, site: Site) -> tuple[list[tuple[str, int, int]], Any, Any]:
        """The plates, the scale and the mask of a site."""
        message, frames = site.message, []
        for frame in message["cond_indep_stack"]:
            if frame.vectorized:
                shape = message["fn"].batch_shape
                size = shape[frame.dim] if len(shape) >= -frame.dim else 1
                # In Pyro, plates of one name may differ in their size and in their axis.
                key = frame.name, size, frame.dim
                if key not in self._plates:
                    twins = sum(name == frame.name for name, _, _ in self._plates)
                    self._plates[key] = frame.name + "'" * twins
                frames.append((self._plates[key], size, frame.dim))
        scale, mask = (
            self.recorder.node_of(value) if isinstance(value, torch.Tensor) else value
            for value in (message["scale"], message["mask"])
        )
        return frames, None if scale == 1 else scale, mask

    def add_statement(
        self, site: Site, node: Node | None, weighed: bool, *call: Any, **options: Any
    ) -> None:
        """Has the library call a primitive in the site's plates. `node` becomes its result."""
        frames, scale, mask = self._context(site)
        node = node or library_node(_within, site.line)
        node.rule = _within
        node.reads(frames, *((scale, mask) if weighed else (None, None)), *call, **options)
        self.statements.append(node)

    def add_sample(self, site: Site, family: Node, **options: Any) -> None:
        """The site as it is in Pyro."""
        self.add_statement(
            site,
            site.value if site.is_drawn else None,
            True,
            _core.sample,
            site.name,
            family,
            **options,
        )
        _, scale, mask = self._context(site)
        log_prob = library_node(_log_prob, site.line, family, site.value, mask)
        site.score = library_node(_weighted, site.line, log_prob, scale, mask)

    def log_prob(self, site: Site) -> torch.Tensor:
        """Records the operations of the site's own `log_prob`, and sets its score."""
        message = site.message
        log_prob: torch.Tensor = message["fn"].log_prob(
            message["value"], *message["args"], **message["kwargs"]
        )
        weighted = scale_and_mask(log_prob, message["scale"], message["mask"])
        site.score = self.recorder.node_of(weighted)
        return weighted if self.weighs_terms else log_prob

    def add_factor(self, site: Site, name: str) -> None:
        term = self.recorder.node_of(self.log_prob(site))
        self.add_statement(site, None, not self.weighs_terms, _core.factor, name, term)

    def choose_enumerated(self, site: Site) -> torch.Tensor:
        """Where the family is left to Pyro, the library enumerates a position in the support."""
        fn = site.message["fn"]
        if self.form == Form.UNKNOWN_FAMILIES and self.families.node_of(fn):
            return self.draw(site, lambda: _scratch(fn).enumerate_support()[0])
        support = fn.enumerate_support(expand=False)
        site.shape = (len(support),)
        site.proxy, position = self.placeholder(
            site, lambda: torch.zeros(fn.batch_shape, dtype=torch.long)
        )
        value: torch.Tensor = support.reshape(site.shape + fn.event_shape)[position]
        return value

    def describe_enumerated(self, site: Site) -> None:
        fn, infer = site.message["fn"], {"enumerate": "parallel"}
        if site.is_drawn:
            family = self.families.node_of(fn)
            assert family
            self.add_sample(site, family, infer=infer)
            return
        uniform = self.families.make("Categorical", logits=torch.zeros(site.shape))
        uniform = self.families.make("Expanded", base=uniform, batch_shape=fn.batch_shape)
        weighed = not self.weighs_terms
        self.add_statement(site, site.proxy, weighed, _core.sample, site.name, uniform, infer=infer)
        term = self.recorder.node_of(self.log_prob(site) + math.log(site.shape[0]))
        self.add_statement(site, None, weighed, _core.factor, f"{site.name}.log_prob", term)

    def add_flat(self, site: Site, node: Node | None, event_dim: int) -> None:
        """A latent with no density of its own."""
        assert node
        batch = len(node.shape) - event_dim
        real = self.families.make("real", _core.Constraint)
        support = self.families.make("independent", _core.Constraint, base=real, dims=event_dim)
        flat = self.families.make(
            "ImproperUniform",
            support=support,
            batch_shape=node.shape[:batch],
            event_shape=node.shape[batch:],
        )
        self.add_statement(site, node, False, _core.sample, site.name, flat)
