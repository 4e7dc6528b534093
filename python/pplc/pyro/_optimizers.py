"""Moves Pyro's params by a gradient, with the user's optimiser."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pyro.optim import PyroOptim
from pyro.optim.clipped_adam import ClippedAdam

from pplc import _core


def memory_of(tensor: torch.Tensor) -> NDArray[Any] | None:
    """A view of a tensor's own memory, if the library can work on it."""
    is_plain = tensor.is_contiguous() and tensor.dtype in (torch.float32, torch.float64)
    return tensor.detach().numpy() if is_plain else None


class Updates:
    """A step of torch's Adam takes longer than a compiled gradient, so the library takes it.

    It works on the optimiser's own settings and state. Any other optimiser is called as Pyro calls
    it.
    """

    def __init__(self, optim: PyroOptim, offsets: Mapping[torch.Tensor, int]) -> None:
        self._optim = optim
        self._adams: list[_core.Adam] = []
        self._others: dict[torch.Tensor, int] = {}
        #: Each optimiser with the state that it had, which loading another replaces.
        self._states: list[tuple[Any, Any]] = []
        for param, offset in offsets.items():
            if adam := self._adam_for(param, offset):
                self._adams.append(adam)
            else:
                self._others[param] = offset

    def _adam_for(self, param: torch.Tensor, offset: int) -> _core.Adam | None:
        optim = self._optim
        if type(optim).__call__.__module__ not in ("pyro.optim.optim", "pyro.optim.lr_scheduler"):
            return None
        held = optim.optim_objs.get(param)
        optimizer = getattr(held, "optimizer", held)
        if type(optimizer) not in (torch.optim.Adam, torch.optim.AdamW, ClippedAdam):
            return None
        group, state, values = optimizer.param_groups[0], optimizer.state[param], memory_of(param)
        is_plain = not (group.get("amsgrad") or group.get("maximize") or optim.grad_clip[param])
        if not (is_plain and state) or values is None:
            return None
        means, squares = (memory_of(state[key]) for key in ("exp_avg", "exp_avg_sq"))
        if means is None or squares is None or not means.dtype == squares.dtype == values.dtype:
            return None
        self._states.append((optimizer, optimizer.state))
        count = None if isinstance(optimizer, ClippedAdam) else state["step"].numpy()
        return _core.Adam(_core.Param(values, offset), group, state, means, squares, count)

    def is_current(self) -> bool:
        return all(optimizer.state is state for optimizer, state in self._states)

    def apply(self, gradient: NDArray[np.float64]) -> None:
        _core.step_adams(self._adams, gradient)
        if not self._others:
            return
        for param, offset in self._others.items():
            slopes = gradient[offset : offset + param.numel()].reshape(param.shape)
            param.grad = torch.tensor(slopes, dtype=param.dtype)
        self._optim(self._others.keys())
        for param in self._others:
            param.grad = None
