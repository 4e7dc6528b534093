import pyro
import pyro.distributions as dist
import pytest
import torch

from pplc import PplcWarning
from pplc.pyro import Predictive


def counts(x, y=None):
    slope = pyro.sample("slope", dist.Normal(0.0, 0.1))
    pyro.factor("penalty", -slope.square())
    with pyro.plate("rows", len(x)):
        kind = pyro.sample("kind", dist.Categorical(torch.tensor([0.25, 0.75])))
        rate = pyro.deterministic("rate", (slope * x).exp() * (1 + kind))
        pyro.sample("share", dist.Kumaraswamy(1.0, 3.0))
        return 2 * pyro.sample("y", dist.Poisson(rate), obs=y)


def outline(samples):
    return {name: (values.shape, values.dtype) for name, values in samples.items()}


@pytest.mark.parametrize(
    "options",
    [{}, {"return_sites": ["slope", "_RETURN"]}, {"return_sites": None}, {"parallel": True}],
)
@pytest.mark.parametrize("observed", [False, True])
def test_sites_shapes_and_dtypes_are_pyros(float32, options, observed):
    given = torch.randn(3), torch.ones(3) if observed else None
    ours, pyros = (
        kind(counts, {"slope": torch.arange(5.0)}, **options)(*given)
        for kind in (Predictive, pyro.infer.Predictive)
    )
    assert outline(ours) == outline(pyros)
    if observed and "y" in ours:
        assert torch.equal(ours["y"], pyros["y"])


def test_draws_follow_the_samples_and_new_arguments():
    slope = torch.linspace(0, 1, 4000)
    predictive = Predictive(counts, {"slope": slope})
    for x in (torch.tensor([0.0, 1.0]), torch.tensor([2.0, -1.0])):
        drawn = predictive(x)
        torch.testing.assert_close(
            drawn["rate"].squeeze(), (slope[:, None] * x).exp() * (1 + drawn["kind"])
        )
        assert drawn["kind"].double().mean() == pytest.approx(0.75, abs=0.02)
        assert drawn["share"].mean() == pytest.approx(0.25, abs=0.02)
        residuals = (drawn["y"] - drawn["rate"].squeeze()) / drawn["rate"].squeeze().sqrt()
        assert (residuals.mean(), residuals.std()) == pytest.approx((0, 1), abs=0.05)


def test_the_prior_is_drawn_by_pyros_seed():
    def draw(seed):
        pyro.set_rng_seed(seed)
        return Predictive(counts, num_samples=2000)(torch.zeros(1))["slope"]

    assert torch.equal(draw(1), draw(1)) and not torch.equal(draw(1), draw(2))
    assert draw(1).std() == pytest.approx(0.1, rel=0.1)


def test_a_branch_is_left_to_pyro():
    def model():
        x = pyro.sample("x", dist.Normal(0.0, 1.0))
        pyro.deterministic("size", x if x > 0 else -x)

    with pytest.warns(PplcWarning, match="Pyro draws from it"):
        drawn = Predictive(model, num_samples=20)()
    assert torch.equal(drawn["size"], drawn["x"].abs())
