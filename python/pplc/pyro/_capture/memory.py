"""Follows writes in place, so that the graph needs none.

A storage knows, for each of its elements, the node that wrote it last and its place in that node.
A tensor that is read is put together from those. So `m[t] = f(m[t - 1])` is a plain chain of steps,
and `m` is joined from them only when it is read whole.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from pplc.pyro._capture.graph import Node

aten = torch.ops.aten

#: The offset, the sizes and the strides of a tensor in its storage.
Geometry = tuple[int, tuple[int, ...], tuple[int, ...]]
#: Makes a node from an operation, its result's shape and dtype, and its arguments.
Emit = Callable[..., Node]


def geometry_of(tensor: torch.Tensor) -> Geometry:
    return int(tensor.storage_offset()), tuple(tensor.shape), tensor.stride()


class Storage:
    def __init__(self, tensor: torch.Tensor, node: Node, is_outside: bool) -> None:
        #: It was there before the run, and so must not be written to.
        self.is_outside = is_outside
        self.dtype = tensor.dtype
        self._length = tensor.untyped_storage().nbytes() // tensor.element_size()
        self._first = geometry_of(tensor)
        #: The tensors that have been seen, as they were before any write.
        self.views = {self._first: node}
        #: The first contents, and then each write.
        self.sources = [node]
        self.is_smooth = node.is_smooth
        #: For each element, its source and its place there. It is made when it is first needed.
        self._origins: NDArray[np.int64] | None = None
        self._joined: dict[tuple[Any, ...], Node] = {}

    def _part(self, geometry: Geometry) -> NDArray[np.int64]:
        """A view of the origins, as [2, ...]."""
        if self._origins is None:
            self._origins = np.zeros((2, self._length), dtype=np.int64)
            self._mark(self._first, 0)
        offset, shape, strides = geometry
        steps = (self._origins.strides[0], *(8 * stride for stride in strides))
        return np.lib.stride_tricks.as_strided(self._origins[:, offset:], (2, *shape), steps)

    def _mark(self, geometry: Geometry, source: int) -> None:
        part = self._part(geometry)
        part[0], part[1] = source, np.arange(math.prod(geometry[1])).reshape(geometry[1])

    def write(self, geometry: Geometry, node: Node) -> None:
        self._mark(geometry, len(self.sources))
        self.sources.append(node)
        self.is_smooth |= node.is_smooth

    def last_write(self, geometry: Geometry) -> Node | None:
        last = self._part(geometry)[0].max(initial=0) if len(self.sources) > 1 else 0
        return self.sources[last] if last else None

    def read(self, geometry: Geometry, emit: Emit) -> Node:
        if geometry in self.views and self.last_write(geometry) is None:
            return self.views[geometry]
        origins = self._part(geometry)
        key = origins.shape, origins.tobytes()
        if key not in self._joined:
            self._joined[key] = self._join(origins, emit)
        return self._joined[key]

    def _join(self, origins: NDArray[np.int64], emit: Emit) -> Node:
        sources, shape = origins[0], origins.shape[1:]
        if sources.size == 0:
            return emit(aten.zeros.default, shape, self.dtype, shape, dtype=self.dtype)
        for axis in range(len(shape)):
            rows = np.moveaxis(sources, axis, 0).reshape(shape[axis], -1)
            cuts = np.flatnonzero((rows[1:] != rows[:-1]).any(axis=1)) + 1
            if cuts.size:
                ends = itertools.pairwise([0, *cuts, shape[axis]])
                parts = [self._join(origins.take(range(*end), axis + 1), emit) for end in ends]
                return emit(aten.cat.default, shape, self.dtype, parts, axis)

        node, places = self.sources[sources.flat[0]], origins[1].ravel()
        size = math.prod(node.shape)
        if not np.array_equal(places, np.arange(size)):
            node = emit(aten.reshape.default, (size,), self.dtype, node, (size,))
            first, count = int(places[0]), len(places)
            if np.array_equal(places, first + np.arange(count)):
                node = emit(aten.slice.Tensor, (count,), self.dtype, node, 0, first, first + count)
            else:
                index = torch.from_numpy(places.copy())
                node = emit(aten.index_select.default, (count,), self.dtype, node, 0, index)
        return (
            node
            if node.shape == shape
            else emit(aten.reshape.default, shape, self.dtype, node, shape)
        )
