"""Watches torch's Python functions, for what its operations do not show."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from pplc.pyro._capture.recorder import Recorder

#: Methods that hand a tensor's numbers to Python.
_READERS = {
    getattr(Tensor, name): f"{name}()"
    for name in (
        *("__array__", "__bool__", "__complex__", "__dlpack__", "__float__", "__index__"),
        *("__int__", "item", "numpy", "tolist"),
    )
}
#: Functions that copy the numbers out of the tensors in a list.
_BUILDERS = {torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor, Tensor.new}


def _listed(value: Any) -> Iterator[Tensor]:
    for part in value if isinstance(value, (list, tuple)) else ():
        if isinstance(part, Tensor):
            yield part
        else:
            yield from _listed(part)


def _axes_taken(part: Any) -> int:
    """By one part of an index."""
    if part is None or part is Ellipsis or isinstance(part, bool):
        return 0
    return part.dim() if isinstance(part, Tensor) and part.dtype == torch.bool else 1


class Escapes(TorchFunctionMode):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, recorder = kwargs or {}, self._recorder
        if recorder.is_paused or recorder.failure:
            return func(*args, **kwargs)
        if func in _READERS:
            recorder.note_escape(args[0], _READERS[func])
            with recorder.paused():
                return func(*args, **kwargs)
        if func in _BUILDERS:
            for tensor in (t for value in (*args, *kwargs.values()) for t in _listed(value)):
                recorder.note_escape(tensor, "a tensor made from a list; torch.stack would keep it")
        elif func is Tensor.__getitem__:
            return self._get_item(*args)
        elif func is torch.nn.functional.one_hot:
            return self._one_hot(*args, **kwargs)
        return func(*args, **kwargs)

    def _is_latent_position(self, part: Any) -> bool:
        if not isinstance(part, Tensor) or part.dim() > 0 or part.dtype == torch.bool:
            return False
        return self._recorder.node_of(part).is_latent

    def _get_item(self, x: Tensor, key: Any) -> Tensor:
        """torch would take the number out of an index that has no axes."""
        parts = key if isinstance(key, tuple) else (key,)
        if not any(map(self._is_latent_position, parts)):
            return x[key]
        spare = x.dim() - sum(map(_axes_taken, parts))
        axis, others = 0, []
        for part in parts:
            if self._is_latent_position(part):
                x = torch.ops.aten.index.Tensor(x, [None] * axis + [part])
            else:
                others.append(part)
                axis += spare if part is Ellipsis else _axes_taken(part)
        return x[tuple(others)]

    @staticmethod
    def _one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
        """torch would take out the least and the greatest index, to check them."""
        classes = num_classes if num_classes >= 0 else int(tensor.max()) + 1
        return (tensor.unsqueeze(-1) == torch.arange(classes)).long()
