"""Unconstrained coordinates by site, and as one flat vector."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

import numpy as np
import torch
from numpy.typing import NDArray

Point = dict[str, torch.Tensor]


class Layout:
    def __init__(self, sites: Iterable[tuple[str, tuple[int, ...], torch.dtype]]) -> None:
        self.sites: dict[str, tuple[slice, tuple[int, ...], torch.dtype]] = {}
        self.dimension = 0
        for name, shape, dtype in sites:
            first, self.dimension = self.dimension, self.dimension + math.prod(shape)
            self.sites[name] = slice(first, self.dimension), shape, dtype

    def pack(self, point: Mapping[str, torch.Tensor]) -> NDArray[np.float64]:
        if point.keys() != self.sites.keys():
            raise ValueError(f"the point has the sites {list(point)}, but needs {list(self.sites)}")
        flat = np.empty(self.dimension)
        for name, (place, shape, _) in self.sites.items():
            values = point[name].numpy(force=True)
            if values.shape != shape:
                raise ValueError(f"'{name}' has the shape {values.shape}, but needs {shape}")
            flat[place] = values.ravel()
        return flat

    def unpack(self, flat: NDArray[np.float64]) -> Point:
        """In the dtypes of the sites. A tensor of doubles shares the vector's memory."""
        point = {}
        for name, (place, shape, dtype) in self.sites.items():
            values = torch.from_numpy(flat[place].reshape(shape))
            point[name] = values if dtype is torch.float64 else values.to(dtype)
        return point
