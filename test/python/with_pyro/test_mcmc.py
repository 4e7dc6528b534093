import _thread
import pickle
import threading

import arviz
import pyro
import pyro.distributions as dist
import pytest
import torch
from pyro.infer.autoguide import init_to_value
from pyro.infer.mcmc.util import initialize_model

import pplc.pyro
from pplc import PplcWarning
from pplc.pyro import HMC, MCMC, NUTS


def funnel():
    log_scale = pyro.sample("log_scale", dist.Normal(0.0, 3.0))
    with pyro.plate("leaves", 9):
        pyro.deterministic("twice", 2 * pyro.sample("x", dist.Normal(0.0, (log_scale / 2).exp())))


def coin(flips, soft=False):
    p = pyro.sample("p", dist.Kumaraswamy(1.0, 1.0))
    if soft and p > 2:
        return
    with pyro.plate("flips", len(flips)):
        pyro.sample("heads", dist.Bernoulli(p), obs=flips)


def run(kernel, *args, **options):
    mcmc = MCMC(kernel, **{"num_samples": 1000, "warmup_steps": 300, **options})
    mcmc.run(*args)
    return mcmc


def assert_beta(p, heads, tails, tolerance=0.015):
    exact = dist.Beta(heads + 1.0, tails + 1.0)
    assert p.mean().item() == pytest.approx(exact.mean.item(), abs=tolerance)
    assert p.std().item() == pytest.approx(exact.stddev.item(), abs=tolerance)


def flips(heads, tails):
    return torch.tensor([1.0] * heads + [0.0] * tails)


def test_a_captured_model_gets_the_passes_and_gives_pyros_results(float32, capsys):
    mcmc = run(NUTS(funnel), num_chains=4, warmup_steps=1000)
    samples = mcmc.get_samples(group_by_chain=True)
    assert {name: (v.shape, v.dtype) for name, v in samples.items()} == {
        "log_scale": ((4, 1000), torch.float32),
        "x": ((4, 1000, 9), torch.float32),
    }
    assert samples["log_scale"].std().item() == pytest.approx(3, rel=0.07)
    assert mcmc.get_samples()["x"].shape == (4000, 9)
    assert mcmc.get_samples(7)["x"].shape == (7, 9)
    found = mcmc.diagnostics()
    assert found["log_scale"]["n_eff"] > 2000 and found["x"]["r_hat"].shape == (9,)
    assert found["divergences"] == {f"chain {chain}": [] for chain in range(4)}
    assert 0.9 < found["acceptance rate"]["chain 3"] <= 1
    mcmc.summary()
    assert "Number of divergences: 0" in capsys.readouterr().out
    assert mcmc.draws.summary().notes


def test_pyros_seed_decides_the_draws_and_a_second_run_takes_new_arguments():
    kernel, results = NUTS(coin), []
    for heads in (3, 3, 9):
        pyro.set_rng_seed(1)
        results.append(run(kernel, flips(heads, 10 - heads), save_params=["p"]).get_samples()["p"])
        assert_beta(results[-1], heads, 10 - heads)
    assert torch.equal(results[0], results[1])


def test_a_run_can_be_pickled():
    mcmc = run(NUTS(coin), flips(3, 7))
    again = pickle.loads(pickle.dumps(mcmc))
    assert torch.equal(again.get_samples()["p"], mcmc.get_samples()["p"])
    assert again.diagnostics() == mcmc.diagnostics()


def test_arviz_reads_it_as_it_reads_pyros():
    data = arviz.from_pyro(run(NUTS(coin), flips(3, 7), num_chains=2), log_likelihood=False)
    assert data.posterior["p"].shape == (2, 1000)


def test_a_model_that_is_left_to_pyro_is_sampled_rightly():
    with pytest.warns(PplcWarning, match="Pyro computes its density"):
        mcmc = run(NUTS(coin), flips(3, 7), True, num_samples=300, warmup_steps=100)
    assert_beta(mcmc.get_samples()["p"], 3, 7, tolerance=0.03)


def test_a_potential_function_with_its_transforms():
    start, potential, transforms, _ = initialize_model(coin, (flips(3, 7),))
    mcmc = run(NUTS(potential_fn=potential), initial_params=start, transforms=transforms)
    assert_beta(mcmc.get_samples()["p"], 3, 7)


def test_given_starts_choose_the_mode():
    def two_modes():
        x = pyro.sample("x", dist.Normal(0.0, 10.0))
        pyro.sample("y", dist.Normal(x * x, 0.1), obs=torch.tensor(25.0))

    mcmc = run(NUTS(two_modes), num_chains=2, initial_params={"x": torch.tensor([-5.0, 5.0])})
    assert mcmc.get_samples(group_by_chain=True)["x"].mean(1).tolist() == pytest.approx(
        [-5, 5], abs=0.01
    )
    strategy = init_to_value(values={"x": torch.tensor(-5.0)})
    assert (
        run(NUTS(two_modes, init_strategy=strategy, full_mass=True), num_chains=8)
        .get_samples()["x"]
        .max()
        < 0
    )


def test_a_model_that_is_finite_only_near_its_start_is_compiled():
    def model():
        count = pyro.sample("count", dist.Uniform(0.0, 100.0))
        pyro.sample("wet", dist.Bernoulli(0.5))
        pyro.factor("possible", torch.where(count > 95, 0.0, -torch.inf))

    strategy = init_to_value(values={"count": torch.tensor(97.0)})
    count = run(NUTS(model, init_strategy=strategy)).get_samples()["count"]
    assert count.min() > 95 and count.mean().item() == pytest.approx(97.5, abs=0.5)
    assert pplc.pyro.compile(model).fallback is None


def test_a_model_without_continuous_latents_has_no_samples():
    assert run(NUTS(lambda: pyro.sample("z", dist.Bernoulli(0.5)))).get_samples() == {}


def test_ctrl_c_keeps_the_draws():
    kernel = NUTS(coin)
    run(kernel, flips(3, 7))
    threading.Timer(1.0, _thread.interrupt_main).start()
    with pytest.warns(PplcWarning, match="stopped"):
        mcmc = run(kernel, flips(3, 7), num_samples=10**8)
    assert_beta(mcmc.get_samples()["p"], 3, 7)


@pytest.mark.parametrize(
    "options",
    [
        {"adapt_step_size": False},
        {"adapt_mass_matrix": False},
        {"full_mass": [("p",)]},
        {"use_multinomial_sampling": False},
        {"transforms": {}},
    ],
)
def test_an_argument_that_cannot_be_honoured_is_an_error(options):
    with pytest.raises(ValueError, match=f"cannot honour .*{next(iter(options))}"):
        NUTS(coin, **options)


def test_a_hook_is_an_error_and_another_kernel_is_pyros():
    with pytest.raises(ValueError, match="hook_fn"):
        MCMC(NUTS(coin), 10, hook_fn=print)
    with pytest.warns(PplcWarning, match="Pyro runs this HMC"):
        assert isinstance(MCMC(HMC(coin), 10), pyro.infer.MCMC)
