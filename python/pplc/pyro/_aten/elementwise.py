"""The rules that work element by element."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable
from typing import Any

from pplc import _core as pl
from pplc._core import DType, Tensor
from pplc.distributions import Normal

_SAME_NAME = """
    abs acos asin atan atan2 ceil cos cosh digamma erf erfc exp expm1 floor isnan lgamma log log1p
    logaddexp maximum minimum polygamma sigmoid sign sin sinh sqrt tan tanh where xlogy
"""


def _times(factor: Any, x: Any) -> Any:
    return x if factor == 1 else factor * x


def _trunc(x: Tensor) -> Tensor:
    return pl.where(x < 0, pl.ceil(x), pl.floor(x))


def _round(x: Tensor) -> Tensor:
    """Halves go to the even neighbour."""
    up = pl.floor(x + 0.5)
    return pl.where(up - x == 0.5, up - up % 2, up)


def _div(a: Tensor, b: Tensor | float, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode == "floor":
        return a // b
    return _trunc(a / b) if rounding_mode else a / b


def _pow(base: Tensor | float, exponent: Tensor | float) -> Tensor:
    if not isinstance(exponent, Tensor) and exponent in (2, 0.5):
        return pl.square(base) if exponent == 2 else pl.sqrt(base)
    return pl.tensor(base) ** exponent


def _clamp(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    x = x if min is None else pl.maximum(x, min)
    return x if max is None else pl.minimum(x, max)


def _logit(x: Tensor, eps: float | None = None) -> Tensor:
    return pl.logit(x if eps is None else _clamp(x, eps, 1 - eps))


def _softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    # From the default threshold on, the straight line is within 2e-9 of the curve.
    curve = _times(1 / beta, pl.softplus(_times(beta, x)))
    return curve if threshold >= 20 else pl.where(beta * x > threshold, x, curve)


def _elu(x: Tensor, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Tensor:
    return pl.where(x > 0, _times(scale, x), alpha * scale * pl.expm1(_times(input_scale, x)))


def _gelu(x: Tensor, approximate: str = "none") -> Tensor:
    if approximate == "none":
        return x * pl.ndtr(x)
    return x * pl.sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x * x * x))


def _nan_to_num(x: Tensor, nan: Any = None, posinf: Any = None, neginf: Any = None) -> Tensor:
    high = sys.float_info.max if posinf is None else posinf
    low = -sys.float_info.max if neginf is None else neginf
    return pl.where(
        pl.isfinite(x), x, pl.where(pl.isnan(x), nan or 0.0, pl.where(x > 0, high, low))
    )


def _mvlgamma(x: Tensor, p: int) -> Tensor:
    terms = pl.lgamma(x.unsqueeze(-1) - 0.5 * pl.arange(p))
    return terms.sum(-1) + p * (p - 1) / 4 * math.log(math.pi)


def _reduced(losses: Tensor, reduction: int) -> Tensor:
    return losses if reduction == 0 else losses.mean() if reduction == 1 else losses.sum()


def _cross_entropy(
    x: Tensor, target: Tensor, weight: Any = None, pos_weight: Any = None, reduction: int = 1
) -> Tensor:
    if pos_weight is not None:
        raise NotImplementedError
    losses = pl.softplus(x) - x * target
    return _reduced(losses if weight is None else weight * losses, reduction)


def _cross_entropy_of_chances(
    p: Tensor, target: Tensor, weight: Any = None, reduction: int = 1
) -> Tensor:
    losses = -(pl.xlogy(target, p) + pl.xlog1py(1 - target, -p))
    return _reduced(losses if weight is None else weight * losses, reduction)


def _class_loss(
    x: Tensor, target: Tensor, weight: Any, reduction: int, ignored: int
) -> list[Tensor]:
    counts = target != ignored
    classes = pl.where(counts, target, 0)
    weights = counts if weight is None else counts * weight[classes]
    losses = -pl.mul_or_zero(weights, pl.gather(x, -1, classes[..., None])[..., 0])
    return [losses.sum() / weights.sum() if reduction == 1 else _reduced(losses, reduction)]


def _of_booleans(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def rule(x: Tensor, *others: Any) -> Tensor:
        if any(pl.tensor(operand).dtype != DType.BOOL for operand in (x, *others)):
            raise NotImplementedError
        return function(x, *others)

    return rule


RULES: dict[str, Callable[..., Any]] = {
    **{name: getattr(pl, name) for name in _SAME_NAME.split()},
    **{
        name: getattr(operator, name) for name in ("eq", "ge", "gt", "le", "lt", "mul", "ne", "neg")
    },
    "_to_copy": lambda x, **_: x,
    "acosh": lambda x: pl.log(x + pl.sqrt((x - 1) * (x + 1))),
    "add": lambda a, b, alpha=1: a + _times(alpha, b),
    "addcdiv": lambda a, b, c, value=1: a + _times(value, b / c),
    "addcmul": lambda a, b, c, value=1: a + _times(value, b * c),
    "asinh": lambda x: pl.where(
        x < 0, -pl.log(pl.sqrt(x * x + 1) - x), pl.log(pl.sqrt(x * x + 1) + x)
    ),
    "atanh": lambda x: 0.5 * (pl.log1p(x) - pl.log1p(-x)),
    "binary_cross_entropy": _cross_entropy_of_chances,
    "binary_cross_entropy_with_logits": _cross_entropy,
    "bitwise_and": _of_booleans(operator.and_),
    "bitwise_not": _of_booleans(operator.invert),
    "bitwise_or": _of_booleans(operator.or_),
    "bitwise_xor": _of_booleans(operator.ne),
    "clamp": _clamp,
    "clamp_max": pl.minimum,
    "clamp_min": pl.maximum,
    "clone": lambda x, **_: x,
    "div": _div,
    "elu": _elu,
    "erfinv": lambda x: Normal(0.0, math.sqrt(0.5)).icdf(0.5 + 0.5 * x),
    "exp2": lambda x: pl.exp(math.log(2) * x),
    "floor_divide": operator.floordiv,
    "fmod": lambda a, b: a - b * _trunc(a / b),
    "gelu": _gelu,
    "hardtanh": lambda x, min_val=-1, max_val=1: _clamp(x, min_val, max_val),
    "hypot": lambda a, b: pl.sqrt(a * a + b * b),
    "igamma": pl.gammainc,
    "igammac": pl.gammaincc,
    "isinf": lambda x: abs(x) == math.inf,
    "leaky_relu": lambda x, negative_slope=0.01: pl.where(x > 0, x, negative_slope * x),
    "lerp": lambda a, b, weight: a + weight * (b - a),
    "log10": lambda x: pl.log(x) / math.log(10),
    "log2": lambda x: pl.log(x) / math.log(2),
    "log_sigmoid_forward": lambda x: [pl.log_sigmoid(x)],
    "logical_and": operator.and_,
    "logical_not": operator.invert,
    "logical_or": operator.or_,
    "logical_xor": lambda a, b: (a != 0) != (b != 0),
    "logit": _logit,
    "masked_fill": lambda x, mask, value: pl.where(mask, value, x),
    "mse_loss": lambda a, b, reduction=1: _reduced(pl.square(a - b), reduction),
    "mvlgamma": _mvlgamma,
    "nan_to_num": _nan_to_num,
    "nll_loss_forward": _class_loss,
    "pow": _pow,
    "reciprocal": lambda x: 1.0 / x,
    "relu": lambda x: pl.maximum(0.0, x),
    "remainder": operator.mod,
    "round": _round,
    "rsqrt": lambda x: 1.0 / pl.sqrt(x),
    "rsub": lambda a, b, alpha=1: b - _times(alpha, a),
    "sgn": pl.sign,
    "silu": lambda x: x * pl.sigmoid(x),
    "softplus": _softplus,
    "special_log_ndtr": pl.log_ndtr,
    "special_ndtri": lambda p: Normal(0.0, 1.0).icdf(p),
    "special_xlog1py": pl.xlog1py,
    "sub": lambda a, b, alpha=1: a - _times(alpha, b),
    "trunc": _trunc,
}
