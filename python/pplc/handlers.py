"""Effect handlers, with Pyro's names and arguments.

Each has three forms: `scale(model, scale=0.5)`, `@scale(scale=0.5)` and `with scale(scale=0.5):`.
"""

from __future__ import annotations

import copy
import functools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal

from pplc import _core
from pplc._core import Distribution, Tensor, Trace
from pplc._data import as_data

Function = Callable[..., Any]
#: A site on its way through the handlers, with Pyro's keys.
Message = dict[str, Any]


class _Open(threading.local):
    """This thread's scopes, innermost last."""

    def __init__(self) -> None:
        self.scopes: list[tuple[Handler, _core.Installed]] = []


_open = _Open()


class Handler:
    """A context manager and a decorator or, once it has a function, that function under it."""

    _fn: Function | None = None

    def __init__(self, fn: Function | None, make: Callable[[], _core.Messenger]) -> None:
        self._make = make
        if fn is not None:
            self._wrap(fn)

    def _wrap(self, fn: Function) -> None:
        if not callable(fn):
            raise TypeError(
                f"a handler's first argument is the model, not {type(fn).__name__}; "
                "give the others by name, as in scale(scale=0.5)"
            )
        functools.update_wrapper(self, fn, updated=())
        self._fn = fn

    def _install(self, messenger: _core.Messenger) -> None:
        _open.scopes.append((self, _core.Installed(messenger)))

    def __enter__(self) -> Any:
        self._install(self._make())
        return self

    def __exit__(self, *exception: object) -> None:
        scopes = _open.scopes
        last = max(at for at, (owner, _) in enumerate(scopes) if owner is self)
        scopes.pop(last)[1].end()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._fn is None:
            return self._applied_to(*args, **kwargs)
        with self:
            return self._fn(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        """Lets it decorate a method."""
        if instance is None or self._fn is None:
            return self
        return self._applied_to(functools.partial(self._fn, instance))

    def _applied_to(self, fn: Function) -> Function:
        handled = copy.copy(self)
        handled._wrap(fn)
        return handled


class Messenger(Handler):
    """The base of a handler of your own.

    Define any of `_pyro_sample(msg)` and `_pyro_param(msg)`, which see a site on its way out, and
    `_pyro_post_sample(msg)` and `_pyro_post_param(msg)`, which see it with its value. When the
    model is compiled, the values of latents have no numbers.
    """

    def __init__(self, fn: Function | None = None) -> None:
        if fn is not None:
            self._wrap(fn)

    def __enter__(self) -> Any:
        self._install(_core.hooked(self._process_message, self._postprocess_message))
        return self

    def _applied_to(self, fn: Function) -> Function:
        # The messenger itself must see the sites, since its owner may read what it has noted.
        @functools.wraps(fn)
        def handled(*args: Any, **kwargs: Any) -> Any:
            with self:
                return fn(*args, **kwargs)

        return handled

    def _process_message(self, msg: Message) -> None:
        if method := getattr(self, f"_pyro_{msg['type']}", None):
            method(msg)

    def _postprocess_message(self, msg: Message) -> None:
        if method := getattr(self, f"_pyro_post_{msg['type']}", None):
            method(msg)


class trace(Handler):
    """Records a run: `trace(model).get_trace(data)`, or `tr.trace` after `with trace() as tr`."""

    def __init__(self, fn: Function | None = None, param_only: bool = False) -> None:
        super().__init__(fn, lambda: _core.TraceMessenger(param_only))
        self._param_only = param_only
        self._latest = _core.TraceMessenger(param_only)

    def __enter__(self) -> trace:
        self._latest = _core.TraceMessenger(self._param_only)
        self._install(self._latest)
        return self

    @property
    def trace(self) -> Trace:
        return self._latest.get_trace()

    def get_trace(self, *args: Any, **kwargs: Any) -> Trace:
        if self._fn is None:
            raise TypeError("get_trace runs a model, so write trace(model).get_trace(...)")
        # Threads may share this handler, so each run has a copy.
        with copy.copy(self) as own:
            self._fn(*args, **kwargs)
        return own.trace


class plate(Handler):
    """Conditionally independent elements: vectorised in a `with`, or one by one in a `for`."""

    def __init__(
        self,
        name: str,
        size: Any,
        subsample_size: Any = None,
        subsample: Any = None,
        dim: int | None = None,
    ) -> None:
        made = self._plate = _core.Plate(name, size, subsample_size, subsample, dim)
        super().__init__(None, lambda: _core.plate(made))

    def __enter__(self) -> Tensor:
        super().__enter__()
        return self._plate.indices

    def __iter__(self) -> Iterator[int]:
        loop = self._plate.loop()
        while (index := loop.next()) is not None:
            yield index


def _values(given: Any) -> _core.Data | Trace:
    return given if isinstance(given, Trace) else as_data(given)


def block(
    fn: Function | None = None,
    hide_fn: Callable[[Message], bool] | None = None,
    expose_fn: Callable[[Message], bool] | None = None,
    hide_all: bool = True,
    expose_all: bool = False,
    hide: Sequence[str] | None = None,
    expose: Sequence[str] | None = None,
    hide_types: Sequence[str] | None = None,
    expose_types: Sequence[str] | None = None,
) -> Handler:
    """Hides sites from the handlers outside; by default, all."""
    options = hide_fn, expose_fn, hide_all, expose_all, hide, expose, hide_types, expose_types
    return Handler(fn, lambda: _core.block(*options))


def condition(fn: Function | None = None, data: Any = None) -> Handler:
    """Observes the sites that a dict, a table or a trace has values for."""
    return Handler(fn, functools.partial(_core.condition, _values(data)))


def config_enumerate(
    fn: Function | None = None,
    default: Literal["parallel", "sequential"] = "parallel",
    expand: bool = False,
    num_samples: int | None = None,
) -> Handler:
    """Marks each latent site that has a finite support, to be summed out."""
    return Handler(fn, lambda: _core.config_enumerate(default, expand, num_samples))


def do(fn: Function | None = None, data: Any = None) -> Handler:
    """Intervenes: the sites return these values, whatever they would have drawn."""
    return Handler(fn, functools.partial(_core.do, _values(data)))


def enum(fn: Function | None = None, first_available_dim: int | None = None) -> Handler:
    """Gives each marked site all its values, along an axis of its own."""
    return Handler(fn, lambda: _core.enumerate_sites(first_available_dim))


def infer_config(
    fn: Function | None = None, *, config_fn: Callable[[Message], dict[str, Any]]
) -> Handler:
    """Adds what a function gives for each site to its `infer`."""
    return Handler(fn, lambda: _core.infer_config(config_fn))


def lift(
    fn: Function | None = None, *, prior: Distribution | Mapping[str, Distribution]
) -> Handler:
    """Turns params into latent sites."""
    return Handler(fn, lambda: _core.lift(prior))


def mask(fn: Function | None = None, mask: Any = None) -> Handler:
    """Drops the log probability of each site wherever the mask is false."""
    return Handler(fn, lambda: _core.mask(mask))


def replay(fn: Function | None = None, trace: Any = None, params: Any = None) -> Handler:
    """Gives latent sites the values that a trace or a dict has for them."""
    return Handler(fn, functools.partial(_core.replay, _values(trace), as_data(params)))


def scale(fn: Function | None = None, scale: Any = None) -> Handler:
    """Multiplies the log probability of each site."""
    return Handler(fn, lambda: _core.scale(scale))


def seed(fn: Function | None = None, rng_seed: int = 0) -> Handler:
    """Seeds the draws inside, and leaves those outside as they were."""
    return Handler(fn, lambda: _core.seed(rng_seed))


def substitute(fn: Function | None = None, data: Any = None) -> Handler:
    """Gives params these values, and leaves the store as it is."""
    return Handler(fn, functools.partial(_core.substitute, as_data(data)))


def uncondition(fn: Function | None = None) -> Handler:
    """Makes observed sites latent, so that they are drawn."""
    return Handler(fn, _core.uncondition)
