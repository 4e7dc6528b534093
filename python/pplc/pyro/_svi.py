"""Pyro's SVI, whose steps are compiled."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pyro
import torch
from pyro.poutine.runtime import am_i_wrapped

from pplc import _core
from pplc._errors import Error, warn
from pplc.pyro._capture import check, lines
from pplc.pyro._capture.arguments import Arguments
from pplc.pyro._capture.attempts import first_that_holds, warn_of_fallback
from pplc.pyro._capture.graph import Unsupported
from pplc.pyro._capture.program import Stale
from pplc.pyro._capture.sites import Form
from pplc.pyro._capture.surroundings import Surroundings
from pplc.pyro._elbo import Elbo
from pplc.pyro._optimizers import Updates, memory_of

#: A capture takes about as long as this many of Pyro's steps. The first few are free.
_STEPS_PER_CAPTURE = 100
_FREE_CAPTURES = 8
#: A plan is checked against Pyro after ever more steps, up to this many.
_MOST_UNCHECKED_STEPS = 20_000
_NO_RESULTS = np.empty(0)


class _Snapshot:
    """Of a tensor's bytes, since a write through `.data` or NumPy leaves its version as it was."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self._tensor, self._address = tensor, tensor.data_ptr()
        steps = zip(tensor.shape, tensor.stride(), strict=True)
        span = 1 + sum((size - 1) * stride for size, stride in steps) if tensor.numel() else 0
        self._memory = memoryview(tensor.as_strided((span,), (1,)).view(torch.uint8).numpy())
        self._bytes = bytearray(self._memory)

    def is_of(self, tensor: torch.Tensor) -> bool:
        is_same = tensor is self._tensor and tensor.data_ptr() == self._address
        return is_same and self._bytes == self._memory


class _Plan:
    """Takes the steps for all arguments with one signature.

    A tensor is data, which the compiler may rearrange, until a step brings another in its place.
    From then on it is an argument of the compiled code.
    """

    def __init__(self, svi: SVI, arguments: Arguments, form: Form) -> None:
        self.arguments = arguments
        #: A bit for each input that is an argument of the compiled code.
        self.varying = 0
        self._optim = svi.optim
        with check.own_random_state(0):
            self.elbo = Elbo(svi.model, svi.guide, svi.given_loss, arguments, form)
        self._surroundings = Surroundings(
            [svi.model, svi.guide, svi.given_loss, *arguments.objects()]
        )
        self.elbo.check(arguments, 1)
        self._surroundings.forget_changed()
        self._compile(arguments)
        self._steps, self._next_check = 0, 4
        self._seed = torch.empty((), dtype=torch.int64)

    def _compile(self, arguments: Arguments) -> None:
        with check.own_random_state(0):
            procedure = self._procedure = self.elbo.compile(arguments, self.varying)
        self._gradient = np.empty_like(procedure.arguments)
        inputs = enumerate((*arguments.tensors, *self.elbo.entries.outside))
        self._fixed = [(at, _Snapshot(x)) for at, x in inputs if not self.varying >> at & 1]
        params = self.elbo.params
        self._held = [(name, p, p.data_ptr(), p.requires_grad) for name, (_, p) in params.items()]
        self._readers, self._copied = [], []
        for node, param in params.values():
            if (memory := memory_of(param)) is None:
                self._copied.append((procedure.places[node], param))
            else:
                self._readers.append(_core.Param(memory, procedure.offsets[node]))
        self._learned = {
            params[name][1]: procedure.offsets[params[name][0]] for name in self.elbo.learned
        }
        self._updates = Updates(self._optim, self._learned)

    def _follow(self, arguments: Arguments) -> None:
        """Raises Stale if the model is no longer the one that was captured."""
        store = pyro.get_param_store()._params
        for name, param, address, learns in self._held:
            if (
                store.get(name) is not param
                or param.data_ptr() != address
                or param.requires_grad != learns
            ):
                raise Stale
        if self._surroundings.have_changed():
            raise Stale
        inputs = (*arguments.tensors, *self.elbo.entries.outside)
        if any(tensor.requires_grad for tensor in inputs):
            raise Stale
        if changed := sum(1 << at for at, was in self._fixed if not was.is_of(inputs[at])):
            self.varying |= changed
            self._compile(arguments)
        if not self._updates.is_current():
            self._updates = Updates(self._optim, self._learned)

        self._steps += 1
        if self._steps == self._next_check:
            self._next_check += min(7 * self._steps, _MOST_UNCHECKED_STEPS)
            self._recheck(arguments)

    def _recheck(self, arguments: Arguments) -> None:
        try:
            self.elbo.check(arguments, self._steps)
        except (Unsupported, Error) as failure:
            raise Stale from failure
        self._surroundings.forget_changed()

    def step(self, arguments: Arguments) -> float:
        self._follow(arguments)
        procedure = self._procedure
        procedure.refresh(arguments.tensors)
        _core.read_params(self._readers, procedure.arguments)
        for place, param in self._copied:
            place[...] = param.detach().double().numpy()
        seed = self._seed.random_().item()
        loss = procedure.code(procedure.arguments, seed, _NO_RESULTS, self._gradient)
        if not math.isfinite(loss):
            raise FloatingPointError
        self._updates.apply(self._gradient)
        return loss


class SVI(pyro.infer.SVI):
    """Takes Pyro's arguments, and keeps the params in Pyro's store.

    The first step is Pyro's own, which makes the params and the optimiser's state. The second
    compiles the rest.
    """

    def __init__(
        self,
        model: Callable[..., Any],
        guide: Callable[..., Any],
        optim: Any,
        loss: Any,
        loss_and_grads: Callable[..., Any] | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(model, guide, optim, loss, loss_and_grads, *args, **kwargs)
        self.given_loss = loss
        #: Why the steps are left to Pyro, or None.
        self.fallback: str | None = None
        self._plans: list[_Plan] = []
        #: The arguments of a step that Pyro has taken, and for which there is no plan yet.
        self._waiting: list[Arguments] = []
        self._promoted: set[int] = set()
        self._steps = self._captures = 0

    def __getstate__(self) -> dict[str, Any]:
        """Machine code is not pickled."""
        return vars(self) | {"_plans": [], "_waiting": []}

    def step(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.fallback is None:
            self._steps += 1
            try:
                if (
                    loss := self._compiled_step(Arguments(args, kwargs, self._promoted))
                ) is not None:
                    return loss
            except Unsupported as failure:
                self.fallback, self._plans, self._waiting = str(failure), [], []
                warn_of_fallback(failure, self.model, "Pyro takes the steps")
        return super().step(*args, **kwargs)

    def _compiled_step(self, arguments: Arguments) -> float | None:
        """None if Pyro is to take this one."""
        if am_i_wrapped():
            raise Unsupported("a handler is active round the step")
        plan = next((p for p in self._plans if p.arguments.signature == arguments.signature), None)
        plan = plan or self._new_plan(arguments)
        if plan is None:
            return None
        try:
            return plan.step(arguments)
        except Stale:
            self._plans.remove(plan)
        except (Error, FloatingPointError):
            # Pyro either accepts this step, or has its own error or warning for it.
            pass
        return None

    def _new_plan(self, arguments: Arguments) -> _Plan | None:
        """The model may make params when it first meets a signature, so that step is Pyro's."""
        seen = [other.signature == arguments.signature for other in self._waiting]
        if not any(seen):
            self._promote(arguments)
            self._waiting = [
                *self._waiting[-_FREE_CAPTURES:],
                Arguments(arguments.args, arguments.kwargs, self._promoted),
            ]
            if self._steps > _STEPS_PER_CAPTURE and not self._captures:
                raise Unsupported(
                    "its arguments differ from step to step in more than their numbers"
                )
            return None
        del self._waiting[seen.index(True)]
        self._captures += 1
        if self._captures > _FREE_CAPTURES + self._steps // _STEPS_PER_CAPTURE:
            raise Unsupported("it changes too often: in a shape, or in a value that Python reads")
        plan = first_that_holds(lambda form: _Plan(self, arguments, form))
        for text, line in plan.elbo.warnings[:1]:
            warn(text, line or lines.user_line())
        self._plans.append(plan)
        return plan

    def _promote(self, arguments: Arguments) -> None:
        """A float that changes from step to step, such as an annealing factor, becomes a tensor."""
        for other in (*self._waiting[-1:], *(plan.arguments for plan in self._plans[-1:])):
            for position, (old, new) in enumerate(
                zip(other.leaves, arguments.leaves, strict=False)
            ):
                if old[0] is new[0] is float and old != new:
                    self._promoted.add(position)
