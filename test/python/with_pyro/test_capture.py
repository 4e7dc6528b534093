"""What a model may do, and what is left to Pyro."""

import math

import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch
from oracle import assert_compiles, assert_matches, is_left_to_log_prob
from pyro import poutine
from pyro.infer.reparam import LocScaleReparam, TransformReparam
from pyro.nn import PyroModule, PyroSample
from pyro.ops.indexing import Vindex
from pyro.ops.special import safe_log
from pyro.util import warn_if_nan

import pplc.pyro
from pplc import PplcWarning

Y = [0.3, -1.2, 2.0, 0.8]


def regression(y):
    loc = pyro.sample("loc", dist.Normal(0.0, 2.0))
    scale = pyro.sample("scale", dist.LogNormal(0.0, 1.0))
    with pyro.plate("rows", len(y)):
        pyro.sample("y", dist.Normal(loc, scale), obs=y)


def through(function):
    def model():
        x = pyro.sample("x", dist.Normal(torch.zeros(2), 1.0).to_event(1))
        pyro.sample("y", dist.Normal(function(x).sum(), 1.0), obs=torch.tensor(0.5))

    return model


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: torch.from_numpy(x.detach().numpy()) * x, "numpy"),
        (lambda x: x * x.tolist()[0], "tolist"),
        (lambda x: torch.tensor([x[0], x[1]]) * x, "torch.stack"),
        (lambda x: torch.Tensor([x[0], x[1]]) * x, "leaves torch"),
        (lambda x: x * x[0].item(), "item"),
        (lambda x: x * math.exp(x[0].detach()), "float"),
        (lambda x: x if x[0] > 0 else -x, "bool"),
        (lambda x: x * torch.equal(x, x.abs()), "leaves torch"),
        (lambda x: x[x > 0], "a shape depends on a latent"),
        (lambda x: torch.sparse.mm(torch.eye(2).to_sparse(), x[:, None]), "Sparse"),
        (lambda x: torch.special.i0(x), "lacks torch's operation 'i0'"),
    ],
)
def test_what_cannot_be_captured_is_left_to_pyro_with_a_warning_at_its_line(function, reason):
    model = through(function)
    with pytest.warns(PplcWarning, match=reason) as caught:
        posterior = pplc.pyro.compile(model)
    (warning,) = (w for w in caught if w.category is PplcWarning)
    assert (warning.filename, warning.lineno) == (__file__, function.__code__.co_firstlineno)
    assert reason in posterior.fallback
    assert_matches(posterior, model)


def test_the_check_finds_what_no_observer_sees():
    def clipped(x):
        x = 5 * x
        if x.requires_grad:
            x.register_hook(lambda slope: slope.clamp(-0.1, 0.1))
        return x

    for function in (clipped, lambda x: x + np.random.normal()):
        with pytest.warns(PplcWarning, match="differs from Pyro's"):
            assert pplc.pyro.compile(through(function)).fallback
    with pytest.warns(PplcWarning, match="draws random numbers outside a site"):
        pplc.pyro.compile(through(lambda x: x + torch.randn(2)))


def test_reads_that_only_check_are_harmless():
    def model(y):
        scale = pyro.sample("scale", dist.LogNormal(torch.zeros(4), 1.0).to_event(1))
        warn_if_nan(scale.sum(), "scale")
        assert (scale > 0).all()
        pyro.deterministic("unused", torch.special.i0(scale))
        pyro.sample(
            "y",
            dist.MultivariateNormal(torch.zeros(4), scale.diag() + 0.1, validate_args=True),
            obs=y,
        )

    assert not is_left_to_log_prob(assert_compiles(model, torch.tensor(Y)))


class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(context, by, x):
        context.by = by
        return x.view_as(x)

    @staticmethod
    def backward(context, slope):
        return None, -context.by * slope


class Softer(torch.autograd.Function):
    @staticmethod
    def forward(context, a, b):
        result = torch.logaddexp(a, b)
        context.save_for_backward(a, result)
        return result

    @staticmethod
    def backward(context, slope):
        a, result = context.saved_tensors
        return slope * (a - result).exp(), None


@pytest.mark.parametrize(
    "function",
    [
        lambda x: safe_log(x.exp() * torch.tensor([1.0, 0.0])).logsumexp(0),
        lambda x: Reversed.apply(2.0, x)[1] + x**2,
        lambda x: Softer.apply(x, safe_log(x.exp() + 1)),
    ],
)
def test_an_autograd_function_keeps_its_backward(function):
    assert_compiles(through(function))


def test_writes_in_place_make_a_series():
    def model(y):
        pull = pyro.sample("pull", dist.Normal(0.0, 1.0))
        mean = torch.zeros(len(y))
        for t in range(1, len(y)):
            mean[t] = pull * (mean[t - 1] + y[t - 1])
            pyro.sample(f"y{t}", dist.Normal(mean[t] + pull, 1.0), obs=y[t])
        pyro.factor("all", -mean.square().sum())

    assert_compiles(model, torch.tensor(Y))


def test_a_mask_that_changes_after_its_site_is_taken_as_pyro_takes_it():
    def model(y):
        loc = pyro.sample("loc", dist.Normal(0.0, 1.0))
        seen = torch.zeros(4, dtype=torch.bool)
        for t in range(2):
            with pyro.plate(f"rows{t}", 4), poutine.mask(mask=seen):
                pyro.sample(f"y{t}", dist.Normal(loc, 1.0), obs=y)
            seen |= y > t

    with pytest.warns(
        PplcWarning, match="changes in place a tensor that the site 'y0' has used"
    ) as caught:
        assert_compiles(model, torch.tensor(Y))
    assert caught[0].lineno == model.__code__.co_firstlineno + 6


@pytest.mark.parametrize(
    "weigh",
    [
        lambda: poutine.mask(mask=torch.tensor([True, False, True, False])),
        lambda: poutine.scale(scale=0.3),
    ],
)
def test_a_masked_or_scaled_enumerated_site_is_as_in_pyros_nuts(weigh):
    def model(y):
        share = pyro.sample("share", dist.Beta(2.0, 2.0))
        with pyro.plate("rows", 4):
            with weigh():
                z = pyro.sample("z", dist.Bernoulli(share))
            pyro.sample("y", dist.Normal(z, 1.0), obs=y)

    assert_compiles(model, torch.tensor(Y), up_to_constant=True)


def test_enumeration_under_markov_and_vindex():
    def model(y):
        moves = pyro.sample("moves", dist.Dirichlet(torch.ones(2, 2, 2)).to_event(2))
        locs = pyro.sample("locs", dist.Normal(torch.zeros(2), 1.0).to_event(1))
        older = old = torch.tensor(0)
        for t in pyro.markov(range(len(y)), history=2):
            older, old = old, pyro.sample(f"z{t}", dist.Categorical(Vindex(moves)[older, old]))
            pyro.sample(f"y{t}", dist.Normal(locs[old], 1.0), obs=y[t])

    assert not is_left_to_log_prob(assert_compiles(model, torch.tensor(Y * 3)))


def hierarchy(y):
    spread = pyro.sample(
        "spread",
        dist.TransformedDistribution(dist.Normal(0.0, 1.0), dist.transforms.ExpTransform()),
    )
    with pyro.plate("rows", 4):
        loc = pyro.sample("loc", dist.Normal(pyro.param("centre", lambda: torch.randn(())), spread))
        pyro.sample("y", dist.Normal(loc, 1.0), obs=y)


@pytest.mark.parametrize(
    "handler",
    [
        poutine.condition(data={"spread": torch.tensor(2.0, dtype=torch.float64)}),
        poutine.do(data={"spread": torch.tensor(2.0, dtype=torch.float64)}),
        poutine.scale(scale=torch.tensor(0.5, dtype=torch.float64)),
        poutine.block(hide=["y"]),
        poutine.uncondition(),
        poutine.lift(prior={"centre": dist.Normal(torch.tensor(0.0, dtype=torch.float64), 1.0)}),
        poutine.reparam(config={"loc": LocScaleReparam(0.0), "spread": TransformReparam()}),
    ],
)
def test_pyros_handlers(handler):
    assert_compiles(handler(hierarchy), torch.tensor(Y))


def test_modules(float32):
    class Network(PyroModule):
        def __init__(self):
            super().__init__()
            self.features = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.Tanh())
            self.head = PyroModule[torch.nn.Linear](3, 1)
            self.head.weight = PyroSample(dist.Normal(0.0, 1.0).expand([1, 3]).to_event(2))

        def forward(self, x, y):
            loc = self.head(self.features(x)).squeeze(-1)
            with pyro.plate("rows", len(x)):
                pyro.sample("y", dist.Normal(loc, 1.0), obs=y)

    posterior = assert_compiles(Network(), torch.randn(4, 2), torch.tensor(Y), tolerance=1e-4)
    assert (
        posterior.log_density_and_gradient({"head.weight": torch.zeros(1, 3)})[1][
            "head.weight"
        ].dtype
        == torch.float32
    )


def test_what_strict_refuses_is_accepted_with_a_warning():
    with pytest.warns(PplcWarning, match="may be a slip: site 'y'"):
        assert_compiles(regression, torch.tensor(Y)[:, None])


def test_an_observation_that_only_pyro_accepts():
    def model(y):
        rate = pyro.sample("rate", dist.Gamma(2.0, 1.0))
        pyro.sample("y", dist.Poisson(rate, validate_args=False), obs=y)

    assert_compiles(model, torch.tensor([0.5, 2.5]))


def test_a_support_follows_other_latents():
    def model():
        high = pyro.sample("high", dist.Exponential(1.0))
        pyro.sample("x", dist.Uniform(0.0, high))

    value, _ = pplc.pyro.compile(model).log_density_and_gradient(
        {"high": torch.tensor(1.0), "x": torch.tensor(0.0)}
    )
    assert value == pytest.approx(1 - math.e + math.log(0.25))


def test_new_arguments_of_the_same_shapes_are_not_captured_again():
    def model(y, weights):
        regression((y - y.median())[weights["row"] > 0])

    def arguments(row):
        return torch.randn(4), {"row": torch.tensor(row)}

    first = pplc.pyro.compile(model, *arguments([1, 1, 0, 1]))
    for row, is_same in (([0, 1, 1, 1], True), ([0, 0, 1, 1], False)):
        given = arguments(row)
        bound = first.bind(*given)
        assert (bound._compiled is first._compiled) == is_same
        assert_matches(bound, model, *given)


def test_a_model_is_captured_again_if_what_it_has_read_changes(float32):
    settings = {"prior": [[[[[[[10.0]]]]]]]}
    outside = torch.zeros(())

    def model(y, count):
        loc = pyro.sample("loc", dist.Normal(outside, settings["prior"][0][0][0][0][0][0][0]))
        pyro.sample("y", dist.Normal(loc * int(count), 0.1), obs=y)

    y = torch.randn(5000)
    posterior = pplc.pyro.compile(model, y, torch.tensor(1))
    for change, is_same in (
        (lambda: outside.add_(1), True),
        (lambda: settings["prior"][0][0][0][0][0][0].insert(0, 5.0), False),
    ):
        change()
        bound = posterior.bind(y, torch.tensor(1))
        assert (bound._compiled is posterior._compiled) == is_same
        posterior = bound
    assert_matches(posterior.bind(y, torch.tensor(2)), model, y, torch.tensor(2), tolerance=1e-2)


def test_a_fault_of_the_model_is_pyros_error():
    with pytest.raises(ValueError, match="Shape mismatch"):
        pplc.pyro.compile(
            lambda: pyro.plate("rows", 3)(pyro.sample)("x", dist.Normal(torch.zeros(2), 1.0))
        )
    with pytest.raises(NotImplementedError, match="subsamples"):
        pplc.pyro.compile(lambda: pyro.plate("rows", 3, subsample_size=2))
    with pytest.raises(ValueError, match="needs"):
        pplc.pyro.compile(regression, torch.tensor(Y)).log_density_and_gradient(
            {"loc": torch.zeros(())}
        )
