"""torch's operations in the library's.

A rule takes the arguments of an operation of ATen, under ATen's names where those can be keywords.
Its result is cast to the dtype that torch's had. A use that it does not cover is a
NotImplementedError.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from pplc import _core
from pplc._core import DType, Tensor
from pplc.pyro._aten import elementwise, matrices, reductions, shapes

_RULES: dict[str, Callable[..., Any]] = {
    **elementwise.RULES,
    **matrices.RULES,
    **reductions.RULES,
    **shapes.RULES,
}


def rule_for(name: str, shape: tuple[int, ...]) -> Callable[..., Any] | None:
    """For an operation, by its name without the ending that says "in place"."""
    if name in shapes.SHAPED_RULES:
        return functools.partial(shapes.SHAPED_RULES[name], shape)
    return _RULES.get(name)


def result_at(results: Sequence[Tensor], position: int) -> Tensor:
    """Of an operation with several. A rule leaves out the last ones if they only serve torch."""
    if position >= len(results):
        raise NotImplementedError
    return results[position]


def in_torch(op: Callable[..., Any]) -> Callable[..., Any]:
    """The operation for arguments whose strides may differ from those that it was recorded with."""
    aten = torch.ops.aten
    return aten.reshape.default if op in (aten.view.default, aten._unsafe_view.default) else op


def dtype_of(dtype: torch.dtype) -> DType:
    if dtype.is_floating_point:
        return DType.REAL
    return DType.BOOL if dtype == torch.bool else DType.INT


def from_torch(tensor: torch.Tensor) -> Tensor:
    tensor = tensor.detach()
    return _core.tensor((tensor.double() if tensor.is_floating_point() else tensor).numpy())
