import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch
from pyro import optim, poutine
from pyro.distributions import constraints
from pyro.infer import autoguide
from pyro.ops.indexing import Vindex

import pplc.pyro
from pplc import PplcWarning
from pplc.pyro import SVI, Trace_ELBO, TraceEnum_ELBO, TraceGraph_ELBO, TraceMeanField_ELBO


def normal_mean(y, batch=None):
    loc = pyro.sample("loc", dist.Normal(0.0, 1.0))
    with pyro.plate("rows", len(y), subsample_size=batch) as rows:
        pyro.sample("y", dist.Normal(loc, 1.0), obs=y[rows])


def normal_guide(y, batch=None):
    scale = pyro.param("scale", torch.tensor(1.0), constraint=constraints.positive)
    pyro.sample("loc", dist.Normal(pyro.param("centre", torch.tensor(0.0)), scale))


def fit(model, guide, arguments, loss=None, steps=3000):
    svi = SVI(
        model,
        guide,
        optim.ClippedAdam({"lr": 0.05, "lrd": 0.01 ** (1 / steps), "clip_norm": 1e3}),
        loss or Trace_ELBO(),
    )
    losses = [svi.step(*(arguments() if callable(arguments) else arguments)) for _ in range(steps)]
    assert svi.fallback is None and svi._captures == 1
    return sum(losses[-500:]) / 500


def assert_conjugate(loc, scale, y):
    assert loc.item() == pytest.approx(y.sum().item() / (len(y) + 1), abs=0.05)
    assert scale.item() == pytest.approx((len(y) + 1) ** -0.5, rel=0.15)


@pytest.mark.parametrize(
    "loss",
    [
        Trace_ELBO(),
        Trace_ELBO(num_particles=4, vectorize_particles=True),
        TraceMeanField_ELBO(),
        TraceGraph_ELBO(),
    ],
)
@pytest.mark.parametrize("batch", [None, 8])
def test_it_finds_the_exact_posterior(float32, loss, batch):
    y = 2 + torch.randn(24)
    final = fit(normal_mean, normal_guide, (y, batch), loss)
    assert_conjugate(pyro.param("centre"), pyro.param("scale"), y)
    evidence = dist.MultivariateNormal(torch.zeros(24), torch.eye(24) + 1).log_prob(y)
    assert final == pytest.approx(-evidence.item(), rel=0.03)


@pytest.mark.parametrize(
    "kind",
    [
        "Normal",
        "DiagonalNormal",
        "MultivariateNormal",
        "LowRankMultivariateNormal",
        "NormalMessenger",
    ],
)
def test_automatic_guides(kind):
    y, guide = 2 + torch.randn(24), getattr(autoguide, f"Auto{kind}")(normal_mean)
    fit(normal_mean, guide, (y,))
    draws = pplc.pyro.Predictive(normal_mean, guide=guide, num_samples=2000)(y)["loc"]
    assert_conjugate(draws.mean(), draws.std(), y)


def test_minibatches_that_the_caller_draws_with_local_latents():
    y = torch.randn(12)

    def model(rows, batch):
        with pyro.plate("rows", 12):
            pyro.sample("y", dist.Normal(pyro.sample("z", dist.Normal(0.0, 1.0)), 1.0), obs=batch)

    def guide(rows, batch):
        with pyro.plate("rows", 12, subsample=rows):
            pyro.sample("z", dist.Normal(pyro.param("centre", torch.zeros(12), event_dim=0), 0.1))

    fit(model, guide, lambda: (rows := torch.randperm(12)[:4], y[rows]))
    torch.testing.assert_close(pyro.param("centre"), y / 2, atol=0.05, rtol=0)


def test_minibatches_that_the_guide_draws():
    y = torch.randn(12)

    def model():
        with pyro.plate("rows", 12, subsample_size=4) as rows:
            pyro.sample("y", dist.Normal(pyro.sample("z", dist.Normal(0.0, 1.0)), 1.0), obs=y[rows])

    guide = autoguide.AutoDelta(model)
    fit(model, guide, ())
    torch.testing.assert_close(guide.z.detach(), y / 2, atol=0.05, rtol=0)


@pytest.mark.parametrize(
    ("loss", "in_guide", "marks"),
    [
        (TraceEnum_ELBO(), False, True),
        (TraceEnum_ELBO(), True, True),
        (Trace_ELBO(num_particles=8), True, False),
    ],
)
def test_discrete_latents(loss, in_guide, marks):
    y, infer = torch.tensor([-3.0] * 6 + [3.0] * 2), {"enumerate": "parallel"} if marks else {}

    def model():
        share = pyro.param("share", torch.tensor(0.5), constraint=constraints.unit_interval)
        with pyro.plate("rows", 8):
            z = pyro.sample("z", dist.Bernoulli(share), infer={} if in_guide else infer)
            pyro.sample("y", dist.Normal(6 * z - 3, 1.0), obs=y)

    def guide():
        if in_guide:
            with pyro.plate("rows", 8):
                pyro.sample(
                    "z", dist.Bernoulli(logits=pyro.param("logits", torch.zeros(8))), infer=infer
                )

    fit(model, guide, (), loss)
    assert pyro.param("share").item() == pytest.approx(0.25, abs=0.02)


def test_the_enumerated_loss_and_its_gradient_are_pyros():
    """One site is enumerated in the guide, one in the model, and a point follows the first."""
    y, parallel = torch.randn(4), {"enumerate": "parallel"}

    def model():
        locs = pyro.param("locs", lambda: torch.randn(3, 2))
        with pyro.plate("rows", 4):
            kind = pyro.sample("kind", dist.Categorical(torch.ones(3)))
            shift = pyro.sample("shift", dist.Normal(kind.double(), 1.0))
            side = pyro.sample("side", dist.Bernoulli(0.3), infer=parallel).long()
            pyro.sample("y", dist.Normal(Vindex(locs)[kind, side] + shift, 1.0), obs=y)

    def guide():
        logits, shifts = (
            pyro.param("logits", lambda: torch.randn(4, 3)),
            pyro.param("shifts", torch.zeros(3)),
        )
        with pyro.plate("rows", 4):
            kind = pyro.sample("kind", dist.Categorical(logits=logits), infer=parallel)
            pyro.sample("shift", dist.Delta(shifts[kind]))

    def chain():
        moves, state = pyro.param("moves", lambda: torch.randn(2, 2)), 0
        for t in pyro.markov(range(40)):
            state = pyro.sample(f"z{t}", dist.Categorical(logits=moves[state]), infer=parallel)
            pyro.sample(f"y{t}", dist.Normal(state.double(), 1.0), obs=y[t % 4])

    def losses(kind, *functions):
        pyro.clear_param_store()
        pyro.set_rng_seed(0)
        svi = kind(*functions, optim.SGD({"lr": 0.1}), TraceEnum_ELBO(max_plate_nesting=1))
        return [svi.step() for _ in range(5)]

    for functions in ((model, guide), (chain, lambda: None)):
        assert losses(SVI, *functions) == pytest.approx(
            losses(pyro.infer.SVI, *functions), rel=1e-10
        )


def test_a_guide_of_the_users_own_family():
    class Mine(dist.Normal):
        def rsample(self, sample_shape=()):
            return self.loc + self.scale * torch.randn(self.shape(sample_shape))

    def guide(y):
        scale = pyro.param("scale", torch.tensor(1.0), constraint=constraints.positive)
        pyro.sample("loc", Mine(pyro.param("centre", torch.tensor(0.0)), scale))

    y = 2 + torch.randn(24)
    fit(normal_mean, guide, (y,))
    assert_conjugate(pyro.param("centre"), pyro.param("scale"), y)


def test_dropout_is_drawn_afresh_at_each_step():
    def model():
        kept = torch.nn.functional.dropout(pyro.param("weights", torch.zeros(50)), 0.5)
        pyro.factor("fit", -(kept - 1).square().sum())

    fit(model, lambda: None, ())
    torch.testing.assert_close(pyro.param("weights"), torch.full([50], 0.5), atol=0.03, rtol=0)


def trajectory(kind, optimizer, step):
    """Of a network without latents, whose steps are the same in Pyro and in pplc."""
    pyro.clear_param_store()
    pyro.set_rng_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Tanh(), torch.nn.Linear(4, 1))
    world = {"noise": 1.0, "shift": torch.zeros(())}

    def model(x, y, weight=1.0):
        loc = pyro.module("network", network)(x).squeeze(-1) + world["shift"]
        with pyro.plate("rows", len(x)), poutine.scale(scale=weight):
            pyro.sample("y", dist.Normal(loc, world["noise"]), obs=y)

    svi = kind(model, lambda *_: None, optimizer, Trace_ELBO())
    data = torch.randn(40, 6, 3), torch.randn(40, 6)
    losses = [step(svi, number, data[0][number], data[1][number], world) for number in range(40)]
    return svi, losses, dict(pyro.get_param_store().items())


def assert_follows_pyro(optimizer, step, is_compiled=True):
    svi, *ours = trajectory(SVI, optimizer(), step)
    own, *pyros = trajectory(pyro.infer.SVI, optimizer(), step)
    torch.testing.assert_close(ours, pyros, rtol=1e-6, atol=1e-8)
    assert bool(svi._plans) == is_compiled
    return svi, own


def plain_step(svi, number, x, y, world):
    loss = svi.step(x, y)
    if hasattr(svi.optim, "step"):
        svi.optim.step()
    return loss


@pytest.mark.parametrize(
    "optimizer",
    [
        lambda: optim.Adam({"lr": 0.01, "betas": (0.8, 0.9), "weight_decay": 0.1, "eps": 0.01}),
        lambda: optim.AdamW({"lr": 0.01, "weight_decay": 0.1}),
        lambda: optim.ClippedAdam(
            {"lr": 0.01, "lrd": 0.9, "clip_norm": 0.5, "weight_decay": 0.1, "eps": 0.01}
        ),
        lambda: optim.Adam(
            lambda name: {"lr": 0.1 if "bias" in name else 0.01, "amsgrad": "0" in name}
        ),
        lambda: optim.SGD({"lr": 0.01, "momentum": 0.5}, {"clip_norm": 1.0}),
        lambda: optim.ExponentialLR(
            {"optimizer": torch.optim.Adam, "optim_args": {"lr": 0.1}, "gamma": 0.9}
        ),
    ],
)
def test_steps_and_the_optimisers_state_are_pyros(optimizer):
    svi, own = assert_follows_pyro(optimizer, plain_step)
    assert svi._captures == 1
    states = (
        [
            getattr(o, "optimizer", o).state[p]
            for p, o in sorted(s.optim.optim_objs.items(), key=lambda i: i[0].shape)
        ]
        for s in (svi, own)
    )
    torch.testing.assert_close(*states, rtol=1e-6, atol=1e-8)


def anneal(svi, number, x, y, world):
    return svi.step(x, y, (number + 1) / 40)


def change_a_setting(svi, number, x, y, world):
    world["noise"] = 1.0 + number // 15
    return svi.step(x, y)


def change_a_tensor(svi, number, x, y, world):
    world["shift"].data.add_(0.1 * (number % 7 == 0))
    return svi.step(x, y)


def change_the_shape(svi, number, x, y, world):
    return svi.step(x[: 4 + number % 2], y[: 4 + number % 2])


def change_a_param(svi, number, x, y, world):
    if number % 12 == 11:
        pyro.param("network$$$2.bias").unconstrained().data = torch.ones(1)
    return svi.step(x, y) + svi.evaluate_loss(x, y)


@pytest.mark.parametrize(
    "step", [anneal, change_a_setting, change_a_tensor, change_the_shape, change_a_param]
)
def test_it_follows_what_changes_between_steps(step):
    assert_follows_pyro(lambda: optim.Adam({"lr": 0.01}), step)


class Settings:
    shift = 0.0


def test_it_follows_a_class_an_array_and_a_growing_list():
    array, schedule = np.zeros(1), [0.0]

    def model():
        total = Settings.shift + float(array[0]) + schedule[-1]
        pyro.factor("fit", 0 * pyro.param("idle", torch.zeros(())) - total)

    svi = SVI(model, lambda: None, optim.Adam({}), Trace_ELBO())
    changes = [
        lambda: setattr(Settings, "shift", 1.0),
        lambda: array.fill(1),
        lambda: schedule.append(1.0),
    ]
    for count, change in enumerate(changes):
        assert [svi.step() for _ in range(9)] == [count] * 9 and svi._plans
        change()
    assert svi.step() == 3


def test_a_model_that_changes_at_every_step_is_left_to_pyro():
    def step(svi, number, x, y, world):
        world["noise"] = 1.0 + number
        return svi.step(x, y)

    with pytest.warns(PplcWarning, match="changes too often"):
        assert_follows_pyro(lambda: optim.Adam({"lr": 0.01}), step, is_compiled=False)


def test_another_loss_is_left_to_pyro():
    svi, y = SVI(normal_mean, normal_guide, optim.Adam({}), pyro.infer.RenyiELBO()), torch.randn(3)
    with pytest.warns(PplcWarning, match="lacks the loss RenyiELBO"):
        assert all(svi.step(y) > 0 for _ in range(3))


def test_a_large_network_is_left_to_torch():
    def model(x):
        pyro.factor("fit", (x @ pyro.param("weights", torch.zeros(200, 200))).sum())

    svi = SVI(model, lambda x: None, optim.Adam({}), Trace_ELBO())
    with pytest.warns(PplcWarning, match="torch is faster"):
        assert svi.step(torch.ones(200, 200)) > svi.step(torch.ones(200, 200))


def test_bad_data_is_pyros_error_and_leaves_the_params():
    svi = SVI(normal_mean, normal_guide, optim.Adam({}), Trace_ELBO())
    for _ in range(5):
        svi.step(torch.randn(3))
    before = pyro.param("centre").item()
    with pytest.raises(ValueError, match="site 'y'"):
        svi.step(torch.full([3], torch.nan))
    assert pyro.param("centre").item() == before
