"""Data from dicts and from the tables of pandas and Polars, neither of which is imported."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pplc import _core
from pplc._core import Data


def _categories(column: Any) -> tuple[list[Any], bool] | None:
    """Those that the dtype of a column declares, and whether it orders them."""
    dtype = getattr(column, "dtype", None)
    if hasattr(dtype, "ordered"):
        return list(column.dtype.categories), bool(column.dtype.ordered)
    if type(dtype).__name__ == "Enum":
        return list(column.dtype.categories), True
    return None


def _cells(column: Any) -> list[Any]:
    """With None for what is missing."""
    missing = column.isna() if hasattr(column, "isna") else [cell != cell for cell in column]
    return [None if gap else cell for cell, gap in zip(column, missing, strict=True)]


def _holds_words(column: Any) -> bool:
    if isinstance(column, _core.Tensor):
        return False
    array = np.asarray(column, dtype=object if isinstance(column, (list, tuple)) else None)
    if array.ndim != 1 or array.dtype.kind not in "OUT":
        return False
    return any(isinstance(cell, str) for cell in array)


def _add(data: Data, key: str, values: Any) -> None:
    declared = _categories(values)
    if declared or _holds_words(values):
        categories, ordered = declared or ([], False)
        cells = ["" if cell is None else str(cell) for cell in _cells(values)]
        _core.set_label_column(data, key, cells, [str(label) for label in categories], ordered)
        return
    try:
        _core.set_entry(data, key, _core.tensor(values))
    except (TypeError, ValueError) as error:
        # A table may have columns that no model can read, such as dates.
        _core.set_unreadable(data, key, f"the entry '{key}' cannot be read: {error}")


def _entries(source: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(source, Mapping):
        return source.items()
    if hasattr(source, "columns"):
        if len(set(source.columns)) < len(source.columns):
            raise ValueError("two columns of the table have the same name; rename one")
        return ((name, source[name]) for name in source.columns)
    if isinstance(source, np.ndarray) and source.dtype.names:
        return ((name, source[name]) for name in source.dtype.names)
    raise TypeError(f"data must be a dict or a table, not {type(source).__name__}")


def as_data(source: Any = None) -> Data:
    """What a model is called with, from a dict or from a table of NumPy, pandas or Polars.

    A column of strings or categories becomes indices from 0, which keep their labels, and the
    entry `NAME_count` is the number of those.
    """
    if isinstance(source, Data):
        return source
    data = Data()
    for key, values in () if source is None else _entries(source):
        _add(data, str(key), values)
    return data
