"""NumPy's indexing, in the library's operations."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pplc import _core
from pplc._core import DType, Tensor


def pick(x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    """Indexes the leading axes by tensors, and leaves whole those that have None.

    The axes of the indices take the place of the axes that they index if those are neighbours, and
    otherwise come first.
    """
    axes = [axis for axis, index in enumerate(indices) if index is not None]
    given = [index for index in indices if index is not None]
    if not axes:
        return x
    if len(axes) == 1 and given[0].ndim == 0:
        return _core.select(x, axes[0], given[0])
    if axes != list(range(len(axes))):
        x = _core.permute(x, axes + [axis for axis in range(x.ndim) if axis not in axes])
    picked = _core.index(x, given)
    first, added = axes[0], max(index.ndim for index in given)
    if first == 0 or axes[-1] - first >= len(axes):
        return picked
    order = [*range(added, added + first), *range(added), *range(added + first, picked.ndim)]
    return _core.permute(picked, order)


def _slice(x: Tensor, axis: int, key: slice) -> Tensor:
    step = 1 if key.step is None else operator.index(key.step)
    if key.start is None and key.stop is None and abs(step) == 1:
        return x if step == 1 else _core.flip(x, axis)
    if step < 0:
        return pick(x, [None] * axis + [_core.tensor(np.arange(int(x.shape[axis]))[key])])
    start = 0 if key.start is None else key.start
    if any(isinstance(end, Tensor) and _core.is_abstract(end) for end in (start, key.stop)):
        return _core.slice_at(x, axis, start, key.stop, step)
    return _core.slice(x, axis, start, key.stop, step)


def _positions(x: Tensor, axis: int, key: Any) -> Tensor:
    index = _core.tensor(key)
    if index.dtype == DType.BOOL:
        if index.ndim != 1 or index.shape[0] != x.shape[axis]:
            raise IndexError("a boolean index must be a vector, as long as the axis that it picks")
        return _core.tensor(np.flatnonzero(index.numpy()))
    # A negative number in a tensor stays an error, since data often has -1 for "unknown".
    if (
        isinstance(key, (int, list, np.integer))
        and not _core.is_abstract(index)
        and (index < 0).any()
    ):
        return _core.where(index < 0, index + x.shape[axis], index)
    return index


def get_item(x: Tensor, key: Any) -> Tensor:
    keys = list(key) if isinstance(key, tuple) else [key]
    spare = x.ndim - sum(part is not None and part is not Ellipsis for part in keys)
    gaps = [at for at, part in enumerate(keys) if part is Ellipsis]
    if spare < 0 or len(gaps) > 1:
        raise IndexError(f"too many indices for a tensor of {x.ndim} axes")
    if gaps:
        keys[gaps[0] : gaps[0] + 1] = [slice(None)] * spare

    # Beside an array, an integer counts as one too, for where the axes of the result go.
    has_arrays = not all(part is None or isinstance(part, (slice, int)) for part in keys)
    indices: list[Tensor | None] = []
    for part in keys:
        axis = len(indices)
        if part is None:
            x = _core.unsqueeze(x, axis)
            indices.append(None)
        elif isinstance(part, slice):
            x = _slice(x, axis, part)
            indices.append(None)
        elif has_arrays:
            indices.append(_positions(x, axis, part))
        else:
            x = _core.select(x, axis, part)
    return pick(x, indices)


def rows_of(x: Tensor) -> Iterator[Tensor]:
    return (_core.select(x, 0, row) for row in range(len(x)))
