import _thread
import ctypes
import subprocess
import sys
import threading
import time

import arviz
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pplc
from pplc import distributions as dist, guides

MEANS = {"Lund": -2.0, "Oslo": 0.0, "Turku": 3.0}


def towns(data):
    noise = pplc.sample("noise", dist.HalfNormal(1))
    with pplc.plate("towns", data["town_count"]):
        level = pplc.sample("level", dist.Normal(0, 5))
    with pplc.plate("rows", data["town"].shape[0]):
        pplc.sample("y", dist.Normal(level[data["town"]], noise), obs=data["y"], missing="skip")


@pytest.fixture(scope="module")
def table():
    town = np.repeat(list(MEANS), 40)
    y = np.random.default_rng(0).normal([MEANS[name] for name in town], 0.5)
    y[3] = np.nan
    return pd.DataFrame({"town": town, "y": y})


@pytest.fixture(scope="module")
def compiled(table):
    return pplc.compile(towns, table)


@pytest.fixture(scope="module")
def draws(compiled):
    return pplc.nuts(compiled, seed=1)


def test_a_fit_has_the_labels_of_its_table(table, draws):
    summary = draws.summary()
    assert summary.warnings == []
    assert draws["level"].shape == (4, 1000, 3)
    for town, mean in table.groupby("town")["y"].mean().items():
        assert summary[f"level[{town}]"].mean == pytest.approx(mean, abs=0.02)


def test_predictions_match_groups_by_label(draws):
    y = pplc.predict(towns, draws, {"town": ["Turku", "Bergen"]}).pooled("y")
    assert y[:, 0].mean() == pytest.approx(3, abs=0.3)
    assert_allclose(y.std(0), [0.5, 5], rtol=0.15)


def test_arviz_reads_the_draws_and_agrees_on_loo(table, draws):
    rows = table.dropna()
    tree = draws.to_arviz(pplc.predict(towns, draws, rows, log_likelihood=True))
    assert list(tree["posterior"]["level_dim_0"].values) == list(MEANS)
    assert tree["posterior_predictive"]["y"].shape == (4, 1000, 119)
    assert arviz.summary(tree).loc["level[Turku]", "mean"] == pytest.approx(3, abs=0.3)
    score = pplc.loo(towns, draws, table)
    assert score.pointwise.shape == (119,)
    assert arviz.loo(tree).iloc[0] == pytest.approx(score.elpd, abs=0.01)
    assert pplc.compare({"towns": score})["towns"].weight == 1


def test_draws_are_saved_and_resumed(compiled, draws, tmp_path):
    pplc.nuts(compiled, seed=1, draws=300).save(tmp_path / "fit")
    resumed = pplc.resume(compiled, pplc.load_draws(tmp_path / "fit"), draws=1000)
    assert_array_equal(resumed["level"], draws["level"])


def test_bind_takes_other_rows(table, compiled):
    half = table.iloc[::2]
    point = compiled.unconstrain({"noise": 0.5, "level": [0, 1, 2]})
    assert_allclose(compiled.constrain(point)["level"], point[compiled.layout["level"]])
    bound, fresh = (
        m.log_density_and_gradient(point) for m in (compiled.bind(half), pplc.compile(towns, half))
    )
    assert_allclose(bound[1], fresh[1])
    assert bound[0] > compiled.log_density_and_gradient(point)[0]


def test_svi_fits_an_automatic_guide(table):
    guide = guides.AutoNormal(towns, table)
    assert pplc.svi(towns, guide, table).converged
    assert_allclose(guide.median()["level"], list(MEANS.values()), atol=0.3)
    assert pplc.draw_from_guide(towns, guide, table).labels("level") == list(MEANS)
    with pytest.warns(pplc.PplcWarning, match="converge"):
        pplc.clear_param_store()
        pplc.svi(towns, guide, table, steps=3, learning_rate=0.001)


def test_a_scan_with_enumerated_states_is_a_hidden_markov_model():
    moves, y = np.array([[0.9, 0.1], [0.2, 0.8]]), np.array([0.1, 2.2, 1.7, -0.4])

    def chain(data):
        gap = pplc.sample("gap", dist.Normal(0, 3))

        def step(state, t):
            state = pplc.sample(
                "z", dist.Categorical(pplc.tensor(moves)[state]), infer={"enumerate": "parallel"}
            )
            pplc.sample("y", dist.Normal(gap * state, 1), obs=data["y"][t])
            return state, None

        pplc.scan(step, 0, data["y"].shape[0])

    weights = np.array([1.0, 0.0])
    for value in y:
        weights = (
            weights @ moves * np.exp(-0.5 * (value - np.array([0, 2])) ** 2) / np.sqrt(2 * np.pi)
        )
    expected = np.log(weights.sum()) + dist.Normal(0, 3).log_prob(2.0).item()
    assert_allclose(pplc.compile(chain, {"y": y}).log_density_and_gradient([2.0])[0], expected)


def test_ctrl_c_keeps_the_draws_while_python_runs_on(compiled, capsys):
    # The timer could not fire if the sampler held the GIL.
    threading.Timer(1.0, _thread.interrupt_main).start()
    with pytest.warns(pplc.PplcWarning, match="stopped"):
        stopped = pplc.nuts(compiled, draws=10**6, thin=1000, chains=1, progress=True)
    assert stopped.stopped
    assert len(stopped) == stopped["noise"].size > 0
    assert "\rnuts [" in capsys.readouterr().err


def test_progress_is_shown_in_a_notebook_and_not_in_a_pipe(monkeypatch, capsys):
    def slow():
        time.sleep(0.25)
        pplc.sample("x", dist.Normal(0, 1))

    pplc.predict(slow)
    assert capsys.readouterr().err == ""
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    pplc.predict(slow)
    assert "100%" in capsys.readouterr().err


def test_the_tools_run_the_models_text(tmp_path):
    def tool(name, *words):
        code = f"import sys, pplc._tools; sys.exit(pplc._tools.{name}())"
        return subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)

    path = tmp_path / "model.mlir"
    path.write_text(pplc.compile(lambda: pplc.sample("x", dist.Normal(7, 0.001))).to_mlir())
    assert "ppl.model" in tool("ppl_opt", path).stdout
    assert "7.0000" in tool("ppl_run", "sample", path).stdout
    assert tool("ppl_run", "--no-such-flag").returncode == 2


def test_an_export_is_a_library(compiled, tmp_path):
    compiled.export(tmp_path / "towns.so")
    assert ctypes.c_int.in_dll(ctypes.CDLL(tmp_path / "towns.so"), "bs_major_version").value == 2


def test_the_package_needs_only_numpy():
    code = "import sys, pplc; print(*{'torch', 'pyro', 'pandas', 'polars', 'xarray'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
