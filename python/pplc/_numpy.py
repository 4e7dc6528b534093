"""Has NumPy's functions take tensors, so that `np.exp(x)` and `array * x` can be compiled."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pplc import _core
from pplc._core import Tensor

_ALIKE = """
    all any ceil cos cosh exp expm1 floor isfinite isnan log log1p logaddexp matmul
    max maximum mean min minimum prod sign sin sinh sqrt square stack std sum tan tanh var where
"""

#: By NumPy's names.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(_core, name) for name in _ALIKE.split()},
    "absolute": _core.abs,
    "arccos": _core.acos,
    "arcsin": _core.asin,
    "arctan": _core.atan,
    "arctan2": _core.atan2,
    "clip": _core.clamp,
    "concatenate": _core.cat,
    "cumsum": lambda x, axis=None: _core.cumsum(_core.flatten(x) if axis is None else x, axis or 0),
    "expit": _core.sigmoid,
    "logit": _core.logit,
    "ndim": lambda x: x.ndim,
    "shape": lambda x: x.shape,
}
_OPERATORS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "divide": operator.truediv,
    "equal": operator.eq,
    "floor_divide": operator.floordiv,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "less": operator.lt,
    "less_equal": operator.le,
    "multiply": operator.mul,
    "negative": operator.neg,
    "not_equal": operator.ne,
    "power": operator.pow,
    "remainder": operator.mod,
    "subtract": operator.sub,
}


def array(x: Tensor, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
    return np.asarray(x.numpy(), dtype=dtype)


def reshape(x: Tensor, *shape: Any) -> Tensor:
    return _core.reshape(x, shape[0] if len(shape) == 1 else shape)


def _as_arrays(values: Any) -> Any:
    """For the functions that the library lacks. A latent has no numbers, and is an error."""
    if isinstance(values, (list, tuple)):
        return type(values)(map(_as_arrays, values))
    if isinstance(values, dict):
        return {key: _as_arrays(value) for key, value in values.items()}
    return values.numpy() if isinstance(values, Tensor) else values


def ufunc(_: Tensor, called: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    name = called.__name__
    if method == "__call__" and not options:
        if name in _OPERATORS:
            return _OPERATORS[name](*map(_core.tensor, inputs))
        if name in _FUNCTIONS:
            return _FUNCTIONS[name](*inputs)
    return getattr(called, method)(*_as_arrays(inputs), **_as_arrays(options))


def function(_: Tensor, called: Callable[..., Any], _types: Any, args: Any, options: Any) -> Any:
    if called.__name__ in _FUNCTIONS:
        return _FUNCTIONS[called.__name__](*args, **options)
    return called(*_as_arrays(args), **_as_arrays(options))
