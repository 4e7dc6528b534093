"""The rules that make tensors, and move their elements about."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from pplc import _core as pl
from pplc._core import DType, Tensor
from pplc._indexing import pick

Shape = tuple[int, ...]


def _sizes(x: Tensor) -> Shape:
    return tuple(map(int, x.shape))


def _moved(x: Tensor, sources: Sequence[int], targets: Sequence[int]) -> Tensor:
    """With some axes in other places, and the rest in their order."""
    placed = {
        target % x.ndim: source % x.ndim for source, target in zip(sources, targets, strict=True)
    }
    rest = (axis for axis in range(x.ndim) if axis not in placed.values())
    order = [placed[axis] if axis in placed else next(rest) for axis in range(x.ndim)]
    return x if order == sorted(order) else pl.permute(x, order)


def _slice(x: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Tensor:
    first, last, _ = slice(start, end, step).indices(int(x.shape[dim]))
    return pl.slice(x, dim, first, max(first, last), step)


def _split(x: Tensor, sizes: int | Sequence[int], dim: int = 0) -> list[Tensor]:
    length = int(x.shape[dim])
    starts = (
        range(0, length, sizes)
        if isinstance(sizes, int)
        else itertools.accumulate(sizes[:-1], initial=0)
    )
    return [pl.slice(x, dim, *ends) for ends in itertools.pairwise([*starts, length])]


def _cat(parts: Sequence[Tensor], dim: int = 0) -> Tensor:
    """torch passes over an empty vector, whatever the rank of the others."""
    rank = max(part.ndim for part in parts)
    return pl.cat([part for part in parts if part.ndim == rank], dim)


def _flip(x: Tensor, dims: Sequence[int]) -> Tensor:
    for dim in dims:
        x = pl.flip(x, dim)
    return x


def _roll(x: Tensor, shifts: Sequence[int], dims: Sequence[int] = ()) -> Tensor:
    if not dims:
        return pl.reshape(_roll(pl.flatten(x), shifts, [0]), x.shape)
    for shift, dim in zip(shifts, dims, strict=True):
        cut = -shift % int(x.shape[dim])
        x = pl.cat([pl.slice(x, dim, cut, None), pl.slice(x, dim, 0, cut)], dim)
    return x


def _repeat(shape: Shape, x: Tensor, repeats: Sequence[int]) -> Tensor:
    sizes = (1,) * (len(repeats) - x.ndim) + _sizes(x)
    spaced = pl.reshape(x, [size for own in sizes for size in (1, own)])
    return pl.reshape(
        pl.expand(spaced, [*itertools.chain(*zip(repeats, sizes, strict=True))]), shape
    )


def pad(x: Tensor, widths: Sequence[int], value: Any = 0) -> Tensor:
    for dim, before, after in zip(itertools.count(-1, -1), widths[::2], widths[1::2]):
        x = pl.slice(x, dim, max(-before, 0), int(x.shape[dim]) + min(after, 0))
        sizes = list(_sizes(x))
        ends = []
        for sizes[dim] in (before, after):
            ends.append([pl.expand(value, sizes)] if sizes[dim] > 0 else [])
        x = pl.cat([*ends[0], x, *ends[1]], dim)
    return x


def _diagonal(shape: Shape, x: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    x = _moved(x, (dim1, dim2), (-2, -1))
    for dim, first in ((-2, max(-offset, 0)), (-1, max(offset, 0))):
        x = pl.slice(x, dim, first, first + shape[-1])
    return pl.diagonal(x)


def _diag_embed(x: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    above, below = max(offset, 0), max(-offset, 0)
    matrix = pad(pl.diag(x), (above, below, below, above)) if offset else pl.diag(x)
    return _moved(matrix, (-2, -1), (dim1, dim2))


def _cut_to(x: Tensor, index: Tensor, but: int | None = None) -> Tensor:
    """torch lets an index be shorter than what it goes with, where the library would broadcast."""
    for dim, size in enumerate(_sizes(index)):
        if dim != but and int(x.shape[dim]) > size:
            x = pl.slice(x, dim, 0, size)
    return x


def _gather(x: Tensor, dim: int, index: Tensor, sparse_grad: bool = False) -> Tensor:
    return pl.gather(_cut_to(x, index, dim % x.ndim), dim, index)


def _index_select(x: Tensor, dim: int, index: Tensor) -> Tensor:
    return pick(x, [None] * (dim % x.ndim) + [index if index.ndim else index[None]])


def _put_along(x: Tensor, dim: int, index: Tensor, values: Any, accumulate: bool) -> Tensor:
    """Unless they accumulate, values that meet in one place must be equal."""
    values = pl.expand(values, index.shape)
    if accumulate:
        return pl.scatter_add(x, dim, index, values)
    counts = pl.scatter_add(pl.zeros(x.shape), dim, index, pl.ones(index.shape))
    means = pl.scatter_add(pl.zeros(x.shape), dim, index, values) / pl.maximum(counts, 1.0)
    return pl.where(counts > 0, means, x)


def _put(x: Tensor, places: Tensor, values: Any, accumulate: bool) -> Tensor:
    """At positions in the flattened tensor."""
    values = pl.flatten(pl.expand(values, places.shape))
    return pl.reshape(_put_along(pl.flatten(x), 0, pl.flatten(places), values, accumulate), x.shape)


def _places(x: Tensor) -> Tensor:
    return pl.reshape(pl.arange(math.prod(_sizes(x))), _sizes(x))


def _index_put(
    x: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False
) -> Tensor:
    mask = indices[0]
    if mask is not None and mask.dtype == DType.BOOL:
        mask = pl.reshape(mask, mask.shape + (1,) * (x.ndim - mask.ndim))
        return pl.where(mask, pl.reshape(values, ()), x)
    return _put(x, pick(_places(x), indices), values, accumulate)


def _scatter(accumulate: bool) -> Callable[..., Tensor]:
    def rule(x: Tensor, dim: int, index: Tensor, source: Any) -> Tensor:
        source = _cut_to(source, index) if isinstance(source, Tensor) else source
        # Where it can, this keeps the other axes apart, as enumeration in a plate needs.
        if _sizes(_cut_to(x, index, dim % x.ndim)) == _sizes(x):
            return _put_along(x, dim, index, source, accumulate)
        return _put(x, _gather(_places(x), dim, index), source, accumulate)

    return rule


def _index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Any = 1) -> Tensor:
    index = pl.reshape(index, (-1,) + (1,) * (x.ndim - 1 - dim % x.ndim))
    return pl.scatter_add(x, dim, index, source if alpha == 1 else alpha * source)


def _index_copy(x: Tensor, dim: int, index: Tensor, source: Any) -> Tensor:
    return _put(x, _index_select(_places(x), dim, index), source, False)


def _masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    chosen = pl.flatten(pl.expand(mask, x.shape))
    if 0 in _sizes(source):
        return x
    taken = pl.flatten(source)[pl.maximum(pl.cumsum(chosen) - 1, 0)]
    return pl.reshape(pl.where(chosen, taken, pl.flatten(x)), x.shape)


def _arange(shape: Shape, *ends: Any, **_: Any) -> Tensor:
    counts = pl.arange(shape[0])
    return counts if len(ends) == 1 else ends[0] + counts * (ends[2] if len(ends) > 2 else 1)


RULES: dict[str, Callable[..., Any]] = {
    "alias": lambda x: x,
    "cat": _cat,
    "constant_pad_nd": pad,
    "detach": lambda x: x,
    "diag_embed": _diag_embed,
    "embedding": lambda table, index, padding_idx=-1, *_: table[index],
    "flip": _flip,
    "gather": _gather,
    "index": pick,
    "index_add": _index_add,
    "index_copy": _index_copy,
    "index_fill": _index_copy,
    "index_put": _index_put,
    "index_select": _index_select,
    "masked_scatter": _masked_scatter,
    "permute": lambda x, dims: pl.permute(x, [dim % x.ndim for dim in dims]),
    "roll": _roll,
    "scatter": _scatter(accumulate=False),
    "scatter_add": _scatter(accumulate=True),
    "select": pl.select,
    "slice": _slice,
    "split": _split,
    "split_with_sizes": _split,
    "stack": lambda parts, dim=0: pl.stack(parts, dim),
    "t": lambda x: x.T,
    "take": lambda x, index: pl.flatten(x)[index],
    "transpose": lambda x, a, b: pl.transpose(x, a, b) if x.ndim else x,
    "unbind": lambda x, dim=0: [pl.select(x, dim, at) for at in range(x.shape[dim])],
    "unsafe_split": _split,
    "unsqueeze": pl.unsqueeze,
}

#: These take the shape of the result first.
SHAPED_RULES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(
        ("_unsafe_view", "reshape", "squeeze", "view"), lambda shape, x, *_: pl.reshape(x, shape)
    ),
    **dict.fromkeys(
        ("empty", "empty_like", "new_empty", "new_zeros", "zero", "zeros", "zeros_like"),
        lambda shape, *_, **__: pl.zeros(shape),
    ),
    **dict.fromkeys(("new_ones", "ones", "ones_like"), lambda shape, *_, **__: pl.ones(shape)),
    **dict.fromkeys(
        ("copy", "fill", "full", "full_like"),
        lambda shape, _, value, *__, **___: pl.expand(value, shape),
    ),
    "arange": _arange,
    "diagonal": _diagonal,
    "diagonal_copy": _diagonal,
    "expand": lambda shape, x, *_, **__: pl.expand(x, shape),
    "eye": lambda shape, *_, **__: pl.arange(shape[0])[:, None] == pl.arange(shape[1]),
    "repeat": _repeat,
    "scalar_tensor": lambda _, value, **__: value,
}
