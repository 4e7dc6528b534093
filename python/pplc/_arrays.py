"""The numbers in whatever Python holds them in."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pplc import _core


def _holds_tensor(values: Any) -> bool:
    if isinstance(values, (list, tuple)):
        return any(map(_holds_tensor, values))
    return isinstance(values, _core.Tensor)


def numbers_of(values: Any) -> NDArray[Any] | _core.Tensor:
    """A dense array of booleans, 64-bit integers or doubles, with NaN for what is missing.

    A list that holds tensors is stacked instead, so that they keep their origin.
    """
    if _holds_tensor(values):
        return _core.stack(values)
    if values is None:
        raise TypeError("None is no tensor")
    if type(values).__name__ == "MaskedArray" and values.mask.any():
        values = values.astype(float).filled(np.nan)
    elif hasattr(values, "isna") and np.any(values.isna()):
        values = values.to_numpy(dtype=float, na_value=np.nan)
    array = np.asarray(values)
    if array.dtype.kind == "O":
        # Python's own numbers, as in a column of pandas that may have gaps.
        cells = [np.nan if cell is None else cell for cell in array.flat]
        array = np.array(cells).reshape(array.shape)
    if array.dtype.kind == "u" and np.any(array > np.iinfo(np.int64).max):
        raise TypeError("its integers do not fit 64 bits with a sign")
    if array.dtype.kind not in "biuf":
        raise TypeError(f"it holds {array.dtype.name}, and not numbers")
    dtype = {"b": np.bool_, "f": np.float64}.get(array.dtype.kind, np.int64)
    return np.asarray(array, dtype=dtype, order="C")
