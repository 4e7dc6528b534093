"""The arguments of a model: its tensors, and the signature that a capture holds for."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from pplc.pyro._capture.recorder import Recorder

SCALARS = (bool, int, float, str, type(None))


def _map(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of nested tuples, lists and dicts with other leaves."""
    kind = type(value)
    if kind is tuple or kind is list:
        return kind([_map(part, change) for part in value])
    if kind is dict:
        return {key: _map(part, change) for key, part in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make([_map(part, change) for part in value])
    return change(value)


class Arguments:
    """Those of one call. A capture serves all calls with the same `signature`.

    The floats at the positions in `promoted` count as tensors, so that they can change too.
    """

    def __init__(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], promoted: Collection[int] = ()
    ) -> None:
        self.args, self.kwargs = args, kwargs
        self.tensors: list[torch.Tensor] = []
        #: What stands for each leaf, in order.
        self.leaves: list[Any] = []
        self._promoted = promoted
        self._objects: list[Any] = []
        self.signature = _map((args, kwargs), self._note)

    def _note(self, value: Any) -> Any:
        if type(value) is float and len(self.leaves) in self._promoted:
            value = torch.tensor(value, dtype=torch.float64)
        note: Any
        if isinstance(value, torch.Tensor):
            self.tensors.append(value)
            note = torch.Tensor, value.shape, value.dtype
        elif isinstance(value, (*SCALARS, np.generic)):
            note = type(value), value
        elif isinstance(value, np.ndarray):
            note = np.ndarray, value.shape, value.dtype, value.tobytes()
        else:
            self._objects.append(value)
            note = object, id(value)
        self.leaves.append(note)
        return note

    def objects(self) -> list[Any]:
        """The leaves that are known only by their identity."""
        return self._objects

    def recorded(self, recorder: Recorder) -> tuple[Sequence[Any], Mapping[str, Any]]:
        """With copies of the tensors as inputs. The model may also know the originals by name."""
        tensors, notes = iter(self.tensors), iter(self.leaves)

        def copy(value: Any) -> Any:
            if next(notes)[0] is not torch.Tensor:
                return value
            tensor = next(tensors).detach().clone(memory_format=torch.contiguous_format)
            recorder.add_input(tensor, is_outside=False)
            return tensor

        args, kwargs = _map((self.args, self.kwargs), copy)
        return args, kwargs
