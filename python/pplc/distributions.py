"""The families, with Pyro's names and parameters, or NumPyro's where Pyro has none.

The manual's page on distributions describes each.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from pplc import constraints as constraints
from pplc._core import Constraint, Distribution as Distribution, Transform as Transform


class _Family(Distribution):
    """A family whose class has the library's name for it."""

    def _make(self, arguments: dict[str, Any]) -> None:
        """Takes the locals of the constructor."""
        name = next(kind for kind in type(self).__mro__ if kind.__module__ == __name__).__name__
        super().__init__(name, **{key: arguments[key] for key in arguments if key != "self"})


class Bernoulli(_Family):
    def __init__(self, probs: Any = None, logits: Any = None) -> None:
        self._make(locals())


class Beta(_Family):
    def __init__(self, concentration1: Any, concentration0: Any) -> None:
        self._make(locals())


class BetaBinomial(_Family):
    def __init__(self, concentration1: Any, concentration0: Any, total_count: Any = 1) -> None:
        self._make(locals())


class BetaProportion(_Family):
    def __init__(self, mean: Any, concentration: Any) -> None:
        self._make(locals())


class Binomial(_Family):
    def __init__(self, total_count: Any = 1, probs: Any = None, logits: Any = None) -> None:
        self._make(locals())


class Categorical(_Family):
    def __init__(self, probs: Any = None, logits: Any = None) -> None:
        self._make(locals())


class Cauchy(_Family):
    def __init__(self, loc: Any, scale: Any) -> None:
        self._make(locals())


class Censored(_Family):
    def __init__(
        self,
        base: Distribution,
        low: Any = None,
        high: Any = None,
        *,
        left: Any = None,
        right: Any = None,
        upper: Any = None,
    ) -> None:
        self._make(locals())


class Chi2(_Family):
    def __init__(self, df: Any) -> None:
        self._make(locals())


class Choice(_Family):
    def __init__(self, condition: Any, if_true: Distribution, if_false: Distribution) -> None:
        self._make(locals())


class Delta(_Family):
    def __init__(self, v: Any, log_density: Any = 0.0, event_dim: int = 0) -> None:
        self._make(locals())


class Dirichlet(_Family):
    def __init__(self, concentration: Any) -> None:
        self._make(locals())


class DirichletMultinomial(_Family):
    def __init__(self, concentration: Any, total_count: Any = 1) -> None:
        self._make(locals())


class DiscreteHMM(_Family):
    def __init__(
        self,
        initial_logits: Any,
        transition_logits: Any,
        observation_dist: Distribution,
        duration: Any,
    ) -> None:
        self._make(locals())


class Exponential(_Family):
    def __init__(self, rate: Any) -> None:
        self._make(locals())


class Gamma(_Family):
    def __init__(self, concentration: Any, rate: Any) -> None:
        self._make(locals())


class GammaPoisson(_Family):
    def __init__(self, concentration: Any, rate: Any) -> None:
        self._make(locals())


class GaussianHMM(_Family):
    def __init__(
        self,
        initial_dist: Distribution,
        transition_matrix: Any,
        transition_dist: Distribution,
        observation_matrix: Any,
        observation_dist: Distribution,
        duration: Any,
    ) -> None:
        self._make(locals())


class GeneralizedExtremeValue(_Family):
    def __init__(self, loc: Any, scale: Any, concentration: Any) -> None:
        self._make(locals())


class GeneralizedPareto(_Family):
    def __init__(self, loc: Any, scale: Any, concentration: Any) -> None:
        self._make(locals())


class Geometric(_Family):
    def __init__(self, probs: Any = None, logits: Any = None) -> None:
        self._make(locals())


class Gumbel(_Family):
    def __init__(self, loc: Any, scale: Any) -> None:
        self._make(locals())


class HalfCauchy(_Family):
    def __init__(self, scale: Any) -> None:
        self._make(locals())


class HalfNormal(_Family):
    def __init__(self, scale: Any) -> None:
        self._make(locals())


class Hurdle(_Family):
    def __init__(self, base: Distribution, *, gate: Any = None, gate_logits: Any = None) -> None:
        self._make(locals())


class ImproperUniform(_Family):
    def __init__(self, support: Constraint, batch_shape: Any = (), event_shape: Any = ()) -> None:
        self._make(locals())


class InverseGamma(_Family):
    def __init__(self, concentration: Any, rate: Any) -> None:
        self._make(locals())


class LKJ(_Family):
    def __init__(self, dim: Any, concentration: Any = 1.0) -> None:
        self._make(locals())


class LKJCholesky(_Family):
    def __init__(self, dim: Any, concentration: Any = 1.0) -> None:
        self._make(locals())


class Laplace(_Family):
    def __init__(self, loc: Any, scale: Any) -> None:
        self._make(locals())


class LogLogistic(_Family):
    def __init__(self, scale: Any, concentration: Any) -> None:
        self._make(locals())


class LogNormal(_Family):
    def __init__(self, loc: Any, scale: Any) -> None:
        self._make(locals())


class Logistic(_Family):
    def __init__(self, loc: Any, scale: Any) -> None:
        self._make(locals())


class LowRankMultivariateNormal(_Family):
    def __init__(self, loc: Any, cov_factor: Any, cov_diag: Any) -> None:
        self._make(locals())


class MatrixNormal(_Family):
    def __init__(self, loc: Any, scale_tril_row: Any, scale_tril_column: Any) -> None:
        self._make(locals())


class MixtureSameFamily(_Family):
    def __init__(
        self, mixture_distribution: Distribution, component_distribution: Distribution
    ) -> None:
        self._make(locals())


class Multinomial(_Family):
    def __init__(self, total_count: Any = 1, probs: Any = None, logits: Any = None) -> None:
        self._make(locals())


class MultivariateNormal(_Family):
    def __init__(
        self,
        loc: Any,
        covariance_matrix: Any = None,
        precision_matrix: Any = None,
        scale_tril: Any = None,
    ) -> None:
        self._make(locals())


class MultivariateStudentT(_Family):
    def __init__(self, df: Any, loc: Any, scale_tril: Any) -> None:
        self._make(locals())


class NegativeBinomial(_Family):
    def __init__(self, total_count: Any, probs: Any = None, logits: Any = None) -> None:
        self._make(locals())


class NegativeBinomial2(_Family):
    def __init__(self, mean: Any, concentration: Any) -> None:
        self._make(locals())


class Normal(_Family):
    def __init__(self, loc: Any, scale: Any) -> None:
        self._make(locals())


class OneHotCategorical(_Family):
    def __init__(self, probs: Any = None, logits: Any = None) -> None:
        self._make(locals())


class OrderedLogistic(_Family):
    def __init__(self, predictor: Any, cutpoints: Any) -> None:
        self._make(locals())


class OrderedProbit(_Family):
    def __init__(self, predictor: Any, cutpoints: Any) -> None:
        self._make(locals())


class Pareto(_Family):
    def __init__(self, scale: Any, alpha: Any) -> None:
        self._make(locals())


class Poisson(_Family):
    def __init__(self, rate: Any = None, *, log_rate: Any = None) -> None:
        self._make(locals())


class SkewNormal(_Family):
    def __init__(self, loc: Any, scale: Any, skewness: Any) -> None:
        self._make(locals())


class StudentT(_Family):
    def __init__(self, df: Any, loc: Any = 0.0, scale: Any = 1.0) -> None:
        self._make(locals())


class Truncated(_Family):
    def __init__(self, base: Distribution, low: Any = None, high: Any = None) -> None:
        self._make(locals())


class TruncatedNormal(_Family):
    def __init__(self, loc: Any, scale: Any, low: Any = -math.inf, high: Any = math.inf) -> None:
        self._make(locals())


class Uniform(_Family):
    def __init__(self, low: Any, high: Any) -> None:
        self._make(locals())


class VonMises(_Family):
    def __init__(self, loc: Any, concentration: Any) -> None:
        self._make(locals())


class Weibull(_Family):
    def __init__(self, scale: Any, concentration: Any) -> None:
        self._make(locals())


class Wishart(_Family):
    def __init__(self, df: Any, covariance_matrix: Any = None, *, scale_tril: Any = None) -> None:
        self._make(locals())


class ZeroInflated(_Family):
    def __init__(self, base: Distribution, *, gate: Any = None, gate_logits: Any = None) -> None:
        self._make(locals())


class ZeroInflatedPoisson(_Family):
    def __init__(self, rate: Any, *, gate: Any = None, gate_logits: Any = None) -> None:
        self._make(locals())


class ZeroSumNormal(_Family):
    def __init__(self, scale: Any, event_shape: Any) -> None:
        self._make(locals())


def _graph(nodes: Any, edges: tuple[Any, Any]) -> dict[str, Any]:
    return {"nodes": nodes, "from": edges[0], "to": edges[1]}


class CAR(_Family):
    """`edges` has each pair of neighbours once, as two vectors of positions below `nodes`."""

    def __init__(
        self,
        loc: Any,
        correlation: Any,
        conditional_precision: Any,
        nodes: Any,
        edges: tuple[Any, Any],
    ) -> None:
        own = {
            "loc": loc,
            "correlation": correlation,
            "conditional_precision": conditional_precision,
        }
        self._make(own | _graph(nodes, edges))


class ICAR(_Family):
    """The graph is as in CAR."""

    def __init__(self, scale: Any, nodes: Any, edges: tuple[Any, Any]) -> None:
        self._make({"scale": scale} | _graph(nodes, edges))


class FoldedDistribution(Distribution):
    def __init__(self, base_dist: Distribution) -> None:
        super().__init__("Folded", base=base_dist)


class TransformedDistribution(Distribution):
    def __init__(
        self, base_dist: Distribution, transforms: Transform | Sequence[Transform]
    ) -> None:
        *inner, last = [transforms] if isinstance(transforms, Transform) else transforms
        base = TransformedDistribution(base_dist, inner) if inner else base_dist
        super().__init__("Transformed", base=base, transform=last)


class AffineTransform(Transform):
    def __init__(self, loc: Any, scale: Any) -> None:
        super().__init__("AffineTransform", loc=loc, scale=scale)


class ExpTransform(Transform):
    def __init__(self) -> None:
        super().__init__("ExpTransform")


class SigmoidTransform(Transform):
    def __init__(self) -> None:
        super().__init__("SigmoidTransform")


def biject_to(constraint: Constraint) -> Transform:
    """The bijection from unconstrained reals onto the interior of a set."""
    return Transform("biject_to", constraint=constraint)
