"""The rules that work along axes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from pplc import _core as pl
from pplc._core import Tensor

Rule = Callable[..., Any]


def _axes(x: Tensor, dim: Any) -> Any:
    """To torch an empty list means all axes, and a scalar has the axis 0."""
    return None if x.ndim == 0 or dim == [] else dim


def _reduction(function: Rule) -> Rule:
    return lambda x, dim=None, keepdim=False, dtype=None: function(x, _axes(x, dim), keepdim)


def _along(function: Rule) -> Rule:
    return lambda x, dim, *_, dtype=None: function(x, dim) if x.ndim else function(x[None], 0)[0]


def _position(function: Rule) -> Rule:
    def rule(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
        if _axes(x, dim) is None:
            return pl.reshape(function(pl.flatten(x)), [1] * x.ndim * keepdim)
        return function(x, dim).unsqueeze(dim) if keepdim else function(x, dim)

    return rule


def _extreme(value: Rule, position: Rule) -> Rule:
    def rule(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
        if dim is None:
            return value(x)
        return value(x, _axes(x, dim), keepdim), _position(position)(x, dim, keepdim)

    return rule


def _spread(function: Rule) -> Rule:
    def rule(x: Tensor, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
        return function(x, _axes(x, dim), 1 if correction is None else correction, keepdim)

    return rule


def _sort(x: Tensor, dim: int = -1, descending: bool = False, stable: Any = None) -> list[Tensor]:
    order = pl.argsort(-x if descending else x, dim)
    return [pl.gather(x, dim, order), order]


def _topk(
    x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> list[Tensor]:
    return [pl.slice(part, dim, 0, k) for part in _sort(x, dim, largest)]


def _median(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """The lower of two in the middle."""
    if dim is None:
        return _median(pl.flatten(x), 0)[0]
    middle = (int(x.shape[dim]) - 1) // 2
    parts = [pl.slice(part, dim, middle, middle + 1) for part in _sort(x, dim)]
    return parts if keepdim else [part.squeeze(dim) for part in parts]


def norm(
    x: Tensor, ord: float = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None
) -> Tensor:
    axes = _axes(x, dim)
    if ord == 2:
        # As in torch, the slope at zero is zero.
        squares = pl.square(x).sum(axes, keepdim)
        return pl.where(squares == 0, 0.0, pl.sqrt(squares))
    if math.isinf(ord):
        return (pl.max if ord > 0 else pl.min)(abs(x), axes, keepdim)
    if ord == 0:
        return (x != 0).sum(axes, keepdim)
    return (abs(x) ** ord).sum(axes, keepdim) ** (1 / ord)


def _layer_norm(
    x: Tensor, shape: Sequence[int], weight: Any, bias: Any, eps: float
) -> list[Tensor]:
    axes = list(range(-len(shape), 0))
    x = (x - x.mean(axes, True)) / pl.sqrt(x.var(axes, 0, True) + eps)
    x = x if weight is None else x * weight
    return [x if bias is None else x + bias]


RULES: dict[str, Rule] = {
    "_log_softmax": _along(pl.log_softmax),
    "_softmax": _along(pl.softmax),
    "all": _reduction(pl.all),
    "amax": _reduction(pl.max),
    "amin": _reduction(pl.min),
    "any": _reduction(pl.any),
    "argmax": _position(pl.argmax),
    "argmin": _position(pl.argmin),
    "cumprod": _along(pl.cumprod),
    "cumsum": _along(pl.cumsum),
    "linalg_vector_norm": norm,
    "logcumsumexp": _along(pl.log_cumsum_exp),
    "logsumexp": _reduction(pl.logsumexp),
    "max": _extreme(pl.max, pl.argmax),
    "mean": _reduction(pl.mean),
    "median": _median,
    "min": _extreme(pl.min, pl.argmin),
    "nansum": _reduction(lambda x, *rest: pl.where(pl.isnan(x), 0.0, x).sum(*rest)),
    "native_layer_norm": _layer_norm,
    "norm": norm,
    "prod": _reduction(pl.prod),
    "sort": _sort,
    "std": _spread(pl.std),
    "sum": _reduction(pl.sum),
    "topk": _topk,
    "var": _spread(pl.var),
}
