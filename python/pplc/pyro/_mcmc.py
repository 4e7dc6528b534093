"""Pyro's MCMC and NUTS, run by the library's sampler."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from pyro import poutine
from pyro.infer.autoguide.initialization import InitMessenger, init_to_uniform
from pyro.infer.mcmc.util import diagnostics, print_summary, select_samples
from torch.distributions import biject_to

from pplc import _core, _jobs
from pplc._errors import warn
from pplc.pyro._capture import lines
from pplc.pyro._capture.arguments import Arguments
from pplc.pyro._points import Point
from pplc.pyro._posterior import Posterior
from pplc.pyro._potential import is_continuous_latent

_MOST_STARTS = 100


def _refuse(argument: str, reason: str) -> ValueError:
    return ValueError(
        f"pplc cannot honour {argument}, since {reason}; leave it out, or use pyro.infer"
    )


class NUTS:
    """Takes the arguments of Pyro's kernel.

    `step_size` is only where Pyro's search for one begins, and the options of the JIT concern
    torch's, so neither has anything to act on. With `full_mass=False` the sampler chooses its
    metric.
    """

    def __init__(
        self,
        model: Callable[..., Any] | None = None,
        potential_fn: Callable[[Point], torch.Tensor] | None = None,
        step_size: float | None = 1,
        adapt_step_size: bool = True,
        adapt_mass_matrix: bool = True,
        full_mass: bool = False,
        use_multinomial_sampling: bool = True,
        transforms: Mapping[str, Any] | None = None,
        max_plate_nesting: int | None = None,
        jit_compile: bool = False,
        jit_options: Mapping[str, Any] | None = None,
        ignore_jit_warnings: bool = False,
        target_accept_prob: float = 0.8,
        max_tree_depth: int = 10,
        init_strategy: Callable[..., Any] = init_to_uniform,
    ) -> None:
        if (model is None) == (potential_fn is None):
            raise ValueError("NUTS takes exactly one of `model` and `potential_fn`")
        if not adapt_step_size:
            raise _refuse("adapt_step_size=False", "its warm-up always tunes the step size")
        if not adapt_mass_matrix:
            raise _refuse("adapt_mass_matrix=False", "its warm-up always fits the metric")
        if not isinstance(full_mass, bool):
            raise _refuse("blocks in full_mass", "its metric covers all sites")
        if not use_multinomial_sampling:
            raise _refuse("use_multinomial_sampling=False", "it has no slice sampler")
        if transforms is not None and model is not None:
            raise _refuse("transforms for a model", "it chooses the coordinates itself")
        self.model, self.potential_fn, self.transforms = model, potential_fn, transforms
        self.full_mass = full_mass
        self.max_plate_nesting = max_plate_nesting
        self.target_accept_prob = target_accept_prob
        self.max_tree_depth = max_tree_depth
        self.init_strategy = init_strategy
        #: That of the last run, whose capture the next one may use.
        self.posterior: Posterior | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Machine code is not pickled."""
        return vars(self) | {"posterior": None}

    @property
    def mass_matrix_adapter(self) -> Any:
        raise AttributeError("pplc's NUTS fits its metric itself")

    @mass_matrix_adapter.setter
    def mass_matrix_adapter(self, _: Any) -> None:
        raise _refuse("a mass_matrix_adapter", "it fits its metric itself")


def _model_of(potential_fn: Callable[[Point], torch.Tensor], like: Point) -> Callable[..., None]:
    def model(*args: Any, **kwargs: Any) -> None:
        point = {}
        for name, value in like.items():
            flat = dist.Normal(torch.zeros_like(value), 1.0).to_event().mask(False)
            point[name] = pyro.sample(name, flat)
        with poutine.block():
            potential = potential_fn(point)
        pyro.factor("potential_fn", -potential)

    return model


class MCMC:
    """Takes the arguments of Pyro's MCMC, and has its methods. Chains run on threads.

    After a run, `draws` has the library's own result, with its `summary()` and `to_arviz()`.
    """

    def __new__(cls, kernel: Any = None, *args: Any, **kwargs: Any) -> Any:
        if kernel is None or isinstance(kernel, NUTS):
            return super().__new__(cls)
        warn(
            f"pplc runs only its own NUTS, so Pyro runs this {type(kernel).__name__}",
            lines.user_line(),
        )
        return pyro.infer.MCMC(kernel, *args, **kwargs)

    def __init__(
        self,
        kernel: NUTS,
        num_samples: int,
        warmup_steps: int | None = None,
        initial_params: Point | None = None,
        num_chains: int = 1,
        hook_fn: None = None,
        mp_context: str | None = None,
        disable_progbar: bool = False,
        disable_validation: bool | None = True,
        transforms: Mapping[str, Any] | None = None,
        save_params: Sequence[str] | None = None,
    ) -> None:
        if hook_fn is not None:
            raise _refuse("hook_fn", "its chains run outside Python")
        if transforms is not None and kernel.model is not None:
            raise _refuse("transforms for a model", "it chooses the coordinates itself")
        if kernel.potential_fn is not None and initial_params is None:
            raise ValueError("with a `potential_fn`, MCMC needs `initial_params`")
        self.kernel, self.num_samples, self.num_chains = kernel, num_samples, num_chains
        self.warmup_steps = num_samples if warmup_steps is None else warmup_steps
        self.disable_progbar, self.disable_validation = disable_progbar, disable_validation
        self.transforms = transforms or kernel.transforms or {}
        self.save_params = save_params
        self.draws: _core.Draws | None = None
        self._samples: Point | None = None
        #: For each chain, the positions of its divergent draws, and its rate of acceptance.
        self._divergences: list[list[int]] = []
        self._rates: list[float] = []
        self._starts = [initial_params] if initial_params else []
        if initial_params and num_chains > 1:
            if any(value.shape[:1] != (num_chains,) for value in initial_params.values()):
                raise ValueError("each of `initial_params` needs a first axis for the chains")
            self._starts = [
                {name: value[chain] for name, value in initial_params.items()}
                for chain in range(num_chains)
            ]
        self._model = kernel.model or _model_of(kernel.potential_fn, self._starts[0])  # type: ignore[arg-type]

    def run(self, /, *args: Any, **kwargs: Any) -> None:
        """Ctrl-C ends the run, and keeps the draws that every chain has finished."""
        # ArviZ's from_pyro reads these.
        self._args, self._kwargs = args, kwargs
        self.draws, self._samples = None, None
        kernel, arguments = self.kernel, Arguments(args, kwargs)
        if self.disable_validation is False:
            with pyro.validation_enabled(True), poutine.block():
                poutine.trace(self._model).get_trace(*args, **kwargs).compute_log_prob()
        # With Pyro's default strategy the library searches for a start, which is safer.
        has_strategy = not self._starts and kernel.init_strategy is not init_to_uniform
        start = self._by_strategy(arguments) if has_strategy else next(iter(self._starts), None)
        posterior = Posterior(
            self._model, arguments, kernel.max_plate_nesting, kernel.posterior, start
        )
        kernel.posterior = posterior
        if unknown := set(self.save_params or ()) - posterior.shapes.keys():
            raise KeyError(f"save_params has {sorted(unknown)}, which are no continuous latents")
        if not posterior.shapes:
            # As in Pyro, a model whose latents are all summed out has no samples.
            self._samples = {}
            return

        starts = self._starts
        if has_strategy:
            starts = [self._finite_start(posterior, arguments) for _ in range(self.num_chains)]
        self.draws = self._sample(posterior, starts)
        if len(self.draws) > 0:
            self._divergences = [np.flatnonzero(row).tolist() for row in self.draws["divergent__"]]
            # To Pyro, a draw is accepted if the chain has moved.
            self._rates = (np.diff(self.draws["lp__"], prepend=np.nan) != 0).mean(1).tolist()
            samples = posterior.samples_in(self.draws)
            for name in samples.keys() & self.transforms.keys():
                samples[name] = self.transforms[name].inv(samples[name])
            self._samples = {name: samples[name] for name in self.save_params or sorted(samples)}

    def _sample(self, posterior: Posterior, starts: list[Point]) -> _core.Draws:
        kernel = self.kernel
        work = functools.partial(
            _core.nuts,
            density=posterior.density,
            chains=self.num_chains,
            draws=self.num_samples,
            warmup=self.warmup_steps,
            seed=int(torch.empty((), dtype=torch.int64).random_()),
            starts=[posterior.start_at(point) for point in starts],
            keep=posterior.sources(self.save_params),
            target_accept=kernel.target_accept_prob,
            max_tree_depth=kernel.max_tree_depth,
            metric="dense" if kernel.full_mass else "auto",
            # Pyro has one stack of handlers for all threads.
            threads=1 if posterior.fallback else 0,
        )
        return _jobs.run("NUTS", work, False if self.disable_progbar else None, self.num_chains)

    def _by_strategy(self, arguments: Arguments) -> Point:
        def choose(site: Any) -> Any:
            return self.kernel.init_strategy(site) if is_continuous_latent(site) else site["fn"]()

        model = poutine.trace(InitMessenger(choose)(self._model))
        with poutine.block(), pyro.validation_enabled(False):
            sites = model.get_trace(*arguments.args, **arguments.kwargs).iter_stochastic_nodes()
        return {
            name: biject_to(site["fn"].support).inv(site["value"])
            for name, site in sites
            if is_continuous_latent(site)
        }

    def _finite_start(self, posterior: Posterior, arguments: Arguments) -> Point:
        """If there is none, the sampler says what is at fault with the last."""
        for _ in range(_MOST_STARTS):
            start = self._by_strategy(arguments)
            if math.isfinite(posterior.log_density_and_gradient(start)[0]):
                break
        return start

    def __getstate__(self) -> dict[str, Any]:
        """Pyro's results are pickled, and the library's own is not."""
        return vars(self) | {"draws": None}

    def get_samples(self, num_samples: int | None = None, group_by_chain: bool = False) -> Point:
        if self._samples is None:
            raise RuntimeError("there are no draws: call run(), and let it get past its warm-up")
        samples: Point = select_samples(self._samples, num_samples, group_by_chain)
        return samples

    def diagnostics(self) -> dict[str, Any]:
        found: dict[str, Any] = diagnostics(self.get_samples(group_by_chain=True))
        for key, chains in (("divergences", self._divergences), ("acceptance rate", self._rates)):
            found[key] = {f"chain {chain}": value for chain, value in enumerate(chains)}
        return found

    def summary(self, prob: float = 0.9) -> None:
        """Pyro's table, and then what the library has done and has to warn of."""
        print_summary(self.get_samples(group_by_chain=True), prob=prob)
        print(f"Number of divergences: {sum(map(len, self._divergences))}")
        if self.draws:
            own = self.draws.summary()
            for sentence in (*own.notes, *(f"warning: {warning}" for warning in own.warnings)):
                print(sentence)
