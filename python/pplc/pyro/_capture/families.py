"""Pyro's distributions as the library's. One that has no counterpart is left to its `log_prob`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from pyro.distributions import constraints
from torch.distributions import transforms

from pplc import _core
from pplc.pyro._capture.graph import Node, library_node
from pplc.pyro._capture.recorder import Recorder

#: For each family, its parameters and the number of axes that one of each has. "chance" is
#: whichever of `probs` and `logits` it was made from.
_PARAMETERS: dict[str, dict[str, int]] = {
    **dict.fromkeys(
        ("Cauchy", "Gumbel", "Laplace", "LogNormal", "Logistic", "Normal"), {"loc": 0, "scale": 0}
    ),
    **dict.fromkeys(("Gamma", "GammaPoisson", "InverseGamma"), {"concentration": 0, "rate": 0}),
    **dict.fromkeys(("HalfCauchy", "HalfNormal"), {"scale": 0}),
    **dict.fromkeys(("Exponential", "Poisson"), {"rate": 0}),
    **dict.fromkeys(("Bernoulli", "Geometric"), {"chance": 0}),
    **dict.fromkeys(("Binomial", "NegativeBinomial"), {"total_count": 0, "chance": 0}),
    "BetaBinomial": {"concentration1": 0, "concentration0": 0, "total_count": 0},
    "Categorical": {"chance": 1},
    "Dirichlet": {"concentration": 1},
    "DirichletMultinomial": {"concentration": 1, "total_count": 0},
    "LKJCholesky": {"dim": 0, "concentration": 0},
    "LowRankMultivariateNormal": {"loc": 1, "cov_factor": 2, "cov_diag": 1},
    "MultivariateNormal": {"loc": 1, "scale_tril": 2},
    "MultivariateStudentT": {"df": 0, "loc": 1, "scale_tril": 2},
    "Pareto": {"scale": 0, "alpha": 0},
    "StudentT": {"df": 0, "loc": 0, "scale": 0},
    "Uniform": {"low": 0, "high": 0},
    "VonMises": {"loc": 0, "concentration": 0},
    "Weibull": {"scale": 0, "concentration": 0},
}
_SUPPORTS = {
    constraints.corr_cholesky: "corr_cholesky",
    constraints.ordered_vector: "ordered",
    constraints.positive_ordered_vector: "positive_ordered",
    constraints.real: "real",
    constraints.simplex: "simplex",
}
_BOUNDED = {
    constraints.greater_than: ("greater_than", "lower_bound"),
    constraints.greater_than_eq: ("greater_than_eq", "lower_bound"),
    constraints.interval: ("interval", "lower_bound", "upper_bound"),
    constraints.less_than: ("less_than", "upper_bound"),
}


class _Unknown(Exception):
    pass


def _unexpanded(node: Node, axes: int) -> Node:
    """torch broadcasts parameters at once, which would hide from the passes what they share."""
    while node.name == "expand":
        inner: Node = node.args[0]
        if axes and inner.shape[-axes:] != node.shape[-axes:]:
            break
        node = inner
    return node


def _unnormalised(node: Node) -> Node:
    """The library normalises the weights of categories itself, and knows how to save the work."""
    reduction = {"div": "sum", "sub": "logsumexp"}.get(node.name)
    if reduction and len(node.parents) == 2 and not node.kwargs:
        weights, total = node.parents
        if total.name == reduction and total.args == (weights, [-1], True):
            return _unexpanded(weights, 1)
    return node


class Families:
    """`draws` says whether the distributions must draw as Pyro's do, and not only score."""

    def __init__(self, recorder: Recorder, draws: bool) -> None:
        self._recorder = recorder
        self._methods = {"log_prob", "rsample", "sample"} if draws else {"log_prob"}
        self._special: dict[str, Callable[[Any], Node]] = {
            "Beta": self._beta,
            "Delta": lambda fn: self.make(
                "Delta", v=fn.v, log_density=fn.log_density, event_dim=fn.event_dim
            ),
            "ExpandedDistribution": lambda fn: self._of(fn.base_dist),
            "FoldedDistribution": lambda fn: self.make("Folded", base=self._of(fn.base_dist)),
            "ImproperUniform": lambda fn: self.make(
                "ImproperUniform", support=self._support(fn.support), event_shape=fn.event_shape
            ),
            "Independent": lambda fn: self.make(
                "Independent", base=self._of(fn.base_dist), dims=fn.reinterpreted_batch_ndims
            ),
            "MaskedDistribution": lambda fn: self.make(
                "Masked", base=self._of(fn.base_dist), mask=fn._mask
            ),
            "MixtureSameFamily": lambda fn: self.make(
                "MixtureSameFamily",
                mixture_distribution=self._of(fn.mixture_distribution),
                component_distribution=self._of(fn.component_distribution),
            ),
            "Multinomial": lambda fn: self.make(
                "Multinomial", total_count=fn.total_count, **self._chance(fn._categorical, 1)
            ),
            "OneHotCategorical": lambda fn: self.make(
                "OneHotCategorical", **self._chance(fn._categorical, 1)
            ),
            "TransformedDistribution": self._transformed,
            "ZeroInflatedDistribution": self._zero_inflated,
        }

    def node_of(self, fn: Any) -> Node | None:
        try:
            return self._of(fn)
        except _Unknown:
            return None

    def make(self, name: str, kind: Any = _core.Distribution, /, **arguments: Any) -> Node:
        recorder = self._recorder
        given = {
            key: recorder.node_of(value) if isinstance(value, torch.Tensor) else value
            for key, value in arguments.items()
        }
        return library_node(kind, recorder.line, name, **given)

    def _of(self, fn: Any) -> Node:
        narrows = False
        for kind in type(fn).__mro__:
            name = kind.__name__
            is_pyros = kind.__module__.startswith(("pyro.distributions.", "torch.distributions."))
            if is_pyros and (name in _PARAMETERS or name in self._special):
                break
            if not self._methods.isdisjoint(vars(kind)):
                raise _Unknown
            narrows |= "support" in vars(kind)
        else:
            raise _Unknown
        node = self._special[name](fn) if name in self._special else self._plain(name, fn)
        node = self.make("Expanded", base=node, batch_shape=fn.batch_shape)
        return (
            self.make("WithSupport", base=node, support=self._support(fn.support))
            if narrows
            else node
        )

    def _parameter(self, value: Any, axes: int) -> Any:
        return (
            _unexpanded(self._recorder.node_of(value), axes)
            if isinstance(value, torch.Tensor)
            else value
        )

    def _plain(self, name: str, fn: Any) -> Node:
        given: dict[str, Any] = {}
        for key, axes in _PARAMETERS[name].items():
            given |= (
                self._chance(fn, axes)
                if key == "chance"
                else {key: self._parameter(getattr(fn, key), axes)}
            )
        return self.make(name, **given)

    def _chance(
        self, fn: Any, axes: int, keys: tuple[str, str] = ("probs", "logits")
    ) -> dict[str, Node]:
        """The other of the two is computed from it, when it is first asked for."""
        held = {key: self._parameter(vars(fn)[key], axes) for key in keys if key in vars(fn)}
        key = min(held, key=lambda key: held[key].number)
        return {key: _unnormalised(held[key]) if axes else held[key]}

    def _beta(self, fn: Any) -> Node:
        """torch stacks the two parameters."""
        both = self._parameter(fn._dirichlet.concentration, 1)
        if both.name == "stack":
            ones, zeros = (_unexpanded(part, 0) for part in both.parents)
        else:
            ones, zeros = fn.concentration1, fn.concentration0
        return self.make("Beta", concentration1=ones, concentration0=zeros)

    def _zero_inflated(self, fn: Any) -> Node:
        gate = self._chance(fn, 0, ("gate", "gate_logits"))
        return self.make("ZeroInflated", base=self._of(fn.base_dist), **gate)

    def _transformed(self, fn: Any) -> Node:
        node = self._of(fn.base_dist)
        for step in fn.transforms:
            if type(step) is transforms.AffineTransform and step.event_dim == 0:
                made = self.make("AffineTransform", _core.Transform, loc=step.loc, scale=step.scale)
            elif type(step) in (transforms.ExpTransform, transforms.SigmoidTransform):
                made = self.make(type(step).__name__, _core.Transform)
            else:
                raise _Unknown
            node = self.make("Transformed", base=node, transform=made)
        return node

    def _support(self, support: Any) -> Node:
        if type(support) is constraints.independent:
            base, dims = self._support(support.base_constraint), support.reinterpreted_batch_ndims
            return self.make("independent", _core.Constraint, base=base, dims=dims)
        if support in _SUPPORTS:
            return self.make(_SUPPORTS[support], _core.Constraint)
        if type(support) not in _BOUNDED:
            raise _Unknown
        name, *bounds = _BOUNDED[type(support)]
        return self.make(name, _core.Constraint, **{key: getattr(support, key) for key in bounds})
