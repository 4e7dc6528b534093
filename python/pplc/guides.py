"""Guides that are derived from a model. They keep their numbers in the param store."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from pplc import _core
from pplc._data import as_data
from pplc._inference import Model, of_data


class AutoGuide:
    """A distribution over the unconstrained coordinates of a model's latent sites.

    It is centred at first on the values in `init`, with the spread `init_scale`.
    """

    _kind: str

    def __init__(
        self,
        model: Model,
        data: Any = None,
        *,
        init: Mapping[str, Any] | None = None,
        init_scale: float = 0.1,
        rank: int | None = None,
    ) -> None:
        inputs = of_data(model), as_data(data), as_data(init)
        self._guide = _core.AutoGuide(self._kind, *inputs, init_scale, rank)

    def __call__(self, data: Any = None) -> None:
        self._guide(as_data(data))

    def median(self) -> dict[str, NDArray[Any]]:
        return self._guide.median(_core.get_param_store())

    def quantiles(self, probabilities: Sequence[float]) -> dict[str, NDArray[Any]]:
        return self._guide.quantiles(_core.get_param_store(), probabilities)


class AutoDelta(AutoGuide):
    """One point, so that `svi` finds the posterior mode."""

    _kind = "delta"


class AutoNormal(AutoGuide):
    """Normals that are independent, but for following their priors."""

    _kind = "normal"


class AutoMultivariateNormal(AutoGuide):
    """One normal over all coordinates."""

    _kind = "multivariate"


class AutoLowRankMultivariateNormal(AutoGuide):
    """The same, with `rank` directions of correlation."""

    _kind = "low_rank"
